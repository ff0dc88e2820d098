/* Interpreting the gateway's responses. */
#ifndef HBR_CLIENT_CORE_RESPONSE_H
#define HBR_CLIENT_CORE_RESPONSE_H

#include "http/http.h"
#include "wire/cellset.h"

/* Whether `response` is the gateway's acknowledgement: it has `code` and no body. */
bool hbr_response_is_ack(const hbr_http_response *response, long code);

/* Whether `response` is a 404 whose body is only `text`, such as "No rows found.". */
bool hbr_response_is_bare_404(const hbr_http_response *response, const char *text);

/* Returns the rows of a 200 in JSON or protobuf. Otherwise sets `error` and returns NULL. */
hbr_rowset *hbr_response_parse_rows(const hbr_http_request *request, const char *table,
                                    hbr_error *error);

/*
 * Converts an unexpected response into `error`. For a write the status is HBR_UNKNOWN unless the
 * response proves that nothing was applied. `table` may be NULL.
 */
hbr_status hbr_classify_response(const hbr_http_request *request, const char *table,
                                 hbr_error *error);

/* The number of failed rows that the response to a put reports, or 0 if it reports none. */
size_t hbr_response_count_failed_rows(const hbr_http_response *response);

/* The errors that come from either a response or a diagnosis. */
hbr_status hbr_fail_no_table(hbr_error *error, const char *table);
hbr_status hbr_fail_no_family(hbr_error *error, const char *table, hbr_bytes family);
hbr_status hbr_fail_disabled(hbr_error *error, const char *table);

#endif
