/* Requests to the real gateway, sent without libhbrest. Thread-safe. */
#ifndef TEST_SUPPORT_GATEWAY_H
#define TEST_SUPPORT_GATEWAY_H

/* Returns HBREST_URL, and fails the test if it is not set. */
const char *test_get_gateway_url(void);

/*
 * Sends one request and returns the HTTP status. `target` starts with a slash and is sent verbatim.
 * `json` is the body, or NULL. Unless `response_body` is NULL, the caller frees `*response_body`.
 */
int test_send_gateway_request(const char *method, const char *target, const char *json,
                              char **response_body);

/* Stores the string `value` in one cell. `row` and `column` go into the URL verbatim. */
void test_gateway_put_cell(const char *table, const char *row, const char *column,
                           const char *value);

/*
 * Creates a table with one `family` that keeps `versions` versions. Returns its name, which starts
 * with `prefix` and is unique. The caller frees the name, and need not drop the table.
 */
char *test_create_table(const char *prefix, const char *family, unsigned versions);

/*
 * Like test_create_table(), from `schema` in the gateway's JSON. With "MUTABILITY":"MUTABLE_LATEST"
 * the table rejects client timestamps.
 */
char *test_create_table_from_schema(const char *prefix, const char *schema);

#endif
