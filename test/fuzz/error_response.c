/*
 * Classification of error responses. The input is a status code, a space, a byte of request flags,
 * and the body.
 */
#include "targets.h"

#include "client/core/response.h"

#include <stdlib.h>

static bool is_from_gateway(hbr_bytes body)
{
    const hbr_bytes first = fuzz_take_until(&body, '\r');
    return hbr_bytes_equal_ignore_case(first, "Not found") ||
           hbr_bytes_equal_ignore_case(first, "Forbidden") ||
           hbr_bytes_equal_ignore_case(first, "Bad request") ||
           hbr_bytes_equal_ignore_case(first, "Unavailable");
}

/* A proxy's error page says nothing about HBase, and may echo credentials. */
static void require_page_is_ignored(hbr_http_request request, const hbr_error *error)
{
    /* The one exception: nginx's message for a missing client certificate is recognised. */
    if (request.response.code == 400 &&
        hbr_bytes_contain(hbr_buffer_get_bytes(&request.response.body), "SSL certificate"))
        return;
    hbr_error error_without_body;
    request.response.body = (hbr_buffer){0};
    FUZZ_REQUIRE(hbr_classify_response(&request, "t", &error_without_body) == error->status);
    FUZZ_REQUIRE(strcmp(error_without_body.message, error->message) == 0);
    if (hbr_http_request_is_write(&request) && request.response.code >= 500)
        FUZZ_REQUIRE(error->status == HBR_UNKNOWN);
}

static void check_classification(const hbr_http_request *request)
{
    const hbr_http_response *response = &request->response;
    hbr_error error;
    FUZZ_REQUIRE(hbr_classify_response(request, "t", &error) == error.status);
    fuzz_require_failure(&error);
    if (request->is_outcome_unknown)
        FUZZ_REQUIRE(error.status == HBR_UNKNOWN);
    if (!hbr_http_request_is_write(request))
        FUZZ_REQUIRE(error.status != HBR_UNKNOWN);
    if (!is_from_gateway(hbr_buffer_get_bytes(&response->body)))
        require_page_is_ignored(*request, &error);

    hbr_rowset *rows = hbr_response_parse_rows(request, "t", &error);
    if (rows)
        FUZZ_REQUIRE(response->code == 200 &&
                     (response->media == HBR_MEDIA_JSON || response->media == HBR_MEDIA_PROTOBUF));
    else
        fuzz_require_failure(&error);
    hbr_rowset_unref(rows);

    if (hbr_response_is_bare_404(response, "No rows found."))
        FUZZ_REQUIRE(response->code == 404 && response->body.size == strlen("No rows found.\r\n"));
    if (hbr_response_count_failed_rows(response))
        FUZZ_REQUIRE(hbr_bytes_contain(hbr_buffer_get_bytes(&response->body), "Failed "));
}

void fuzz_error_response(hbr_bytes input)
{
    char name[] = "http://gateway";
    hbr_gateway gateway = {.name = name};
    char *code = fuzz_copy(fuzz_take_until(&input, ' '));
    const unsigned kind = fuzz_take_byte(&input);
    hbr_options options = {.conflict_window = HBR_SECOND};
    hbr_loop loop = {.options = &options};
    hbr_http http = {.loop = &loop};
    hbr_http_request request = {
        .http = &http, .gateway = &gateway, .idempotency = (hbr_idempotency)(kind % 4)};
    request.is_outcome_unknown = hbr_http_request_is_write(&request) && (kind & 4);
    request.response = (hbr_http_response){
        .code = (long)(strtoul(code, NULL, 10) % 1000),
        .elapsed_us = kind & 128 ? HBR_SECOND : 0,
        .media = (hbr_media)(kind / 8 % (HBR_MEDIA_OTHER + 1)),
        .body = {.data = input.size ? fuzz_copy(input) : NULL, .size = input.size},
    };
    check_classification(&request);
    free(request.response.body.data);
    free(code);
}
