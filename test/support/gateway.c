/* Plain requests to the gateway, for setting up and for checking what the library stored. */
#include "gateway.h"

#include "http_peer.h"
#include "net.h"
#include "require.h"
#include "text.h"

enum {
    HTTP_OK = 200,
    HTTP_CREATED = 201
};

const char *test_get_gateway_url(void)
{
    const char *url = getenv("HBREST_URL");
    TEST_REQUIRE(url && *url, "HBREST_URL is not set; use: scripts/hbase run PROGRAM");
    return url;
}

/* Sends `request` on a new connection to `port` and reads the response. */
static void send_request(uint16_t port, const char *request, struct http_message *response)
{
    const int fd = test_connect(port);
    TEST_REQUIRE(fd >= 0, "the gateway on port %d refused the connection", port);
    test_reset_on_close(fd);
    struct http_peer gateway;
    http_peer_open(&gateway, fd, -1);
    /*
     * The gateway may respond before it has read the whole request, so a failed send is no error.
     */
    (void)http_peer_send(&gateway, request, strlen(request));
    TEST_REQUIRE(http_peer_read_reply(&gateway, strncmp(request, "HEAD ", 5) == 0, response),
                 "incomplete response to: %.500s", request);
    http_peer_close(&gateway);
}

/* Like test_send_gateway_request(), with a `body` of any `content_type`. */
static int send_body(const char *method, const char *target, const char *content_type,
                     const char *body, char **response_body)
{
    const uint16_t port = test_parse_port(test_get_gateway_url());
    char *entity = body ? test_format("Content-Type: %s\r\nContent-Length: %zu\r\n\r\n%s",
                                      content_type, strlen(body), body)
                        : test_format("\r\n");
    char *request =
        test_format("%s %s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nAccept: application/json\r\n%s",
                    method, target, port, entity);
    struct http_message response;
    send_request(port, request, &response);

    const int status = (int)strtol(response.raw + strcspn(response.raw, " "), NULL, 10);
    if (response_body) {
        *response_body = response.body;
        response.body = NULL;
    }
    http_message_free(&response);
    free(request);
    free(entity);
    return status;
}

int test_send_gateway_request(const char *method, const char *target, const char *json,
                              char **response_body)
{
    return send_body(method, target, "application/json", json, response_body);
}

void test_gateway_put_cell(const char *table, const char *row, const char *column,
                           const char *value)
{
    char *target = test_format("/%s/%s/%s", table, row, column);
    const int status = send_body("PUT", target, "application/octet-stream", value, NULL);
    TEST_REQUIRE(status == HTTP_OK, "PUT %s returned status %d", target, status);
    free(target);
}

char *test_create_table_from_schema(const char *prefix, const char *schema)
{
    char *name = test_make_unique_name(prefix);
    char *target = test_format("/%s/schema", name);
    const int status = test_send_gateway_request("PUT", target, schema, NULL);
    TEST_REQUIRE(status == HTTP_CREATED, "creating table %s gave status %d", name, status);
    free(target);
    return name;
}

char *test_create_table(const char *prefix, const char *family, unsigned versions)
{
    char *schema =
        test_format("{\"ColumnSchema\":[{\"name\":\"%s\",\"VERSIONS\":\"%u\"}]}", family, versions);
    char *name = test_create_table_from_schema(prefix, schema);
    free(schema);
    return name;
}
