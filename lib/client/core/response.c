#include "client/core/response.h"

#include "wire/trace.h"

enum {
    MAX_QUOTE_BYTES = 240
};

static const char *get_printable_name(const char *table)
{
    return table ? table : "";
}

hbr_status hbr_fail_no_table(hbr_error *error, const char *table)
{
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_NO_TABLE,
                    "table '%s' does not exist; check the name, or create it",
                    get_printable_name(table));
}

hbr_status hbr_fail_no_family(hbr_error *error, const char *table, hbr_bytes family)
{
    return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_NO_FAMILY,
                    "table '%s' has no column family '%.*s'; check the name, or add it with "
                    "`hbrest table alter`",
                    get_printable_name(table), (int)family.size, family.data);
}

hbr_status hbr_fail_disabled(hbr_error *error, const char *table)
{
    return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_DISABLED,
                    "table '%s' is disabled; unless it is being altered, enable it in HBase shell",
                    get_printable_name(table));
}

bool hbr_response_is_ack(const hbr_http_response *response, long code)
{
    return response->code == code && !response->body.size && response->media != HBR_MEDIA_OTHER;
}

bool hbr_response_is_bare_404(const hbr_http_response *response, const char *text)
{
    const hbr_bytes body = hbr_buffer_get_bytes(&response->body);
    return response->code == 404 && response->media == HBR_MEDIA_TEXT &&
           hbr_bytes_starts_with(body, hbr_str(text)) &&
           hbr_bytes_equal(hbr_bytes_skip(body, strlen(text)), hbr_str("\r\n"));
}

size_t hbr_response_count_failed_rows(const hbr_http_response *response)
{
    const hbr_trace trace = hbr_trace_parse(hbr_buffer_get_bytes(&response->body));
    return hbr_trace_find_number(trace.first_line, "DetailsException: Failed ");
}

static int get_quote_size(hbr_bytes text)
{
    return (int)hbr_min((int64_t)text.size, MAX_QUOTE_BYTES);
}

static hbr_status fail_with_quote(hbr_error *error, hbr_status status, hbr_cause cause,
                                  const char *summary, hbr_bytes quote)
{
    return hbr_fail(error, status, cause, "%s: %.*s", summary, get_quote_size(quote), quote.data);
}

/* Classifies a trace whose exception maps to no specific hbr_cause. */
static hbr_status classify_other_exception(const hbr_http_request *request, const hbr_trace *trace,
                                           hbr_error *error)
{
    const bool is_refusal =
        request->response.code == 400 || trace->exception == HBR_EXCEPTION_DO_NOT_RETRY;
    /* The first line of a RetriesExhaustedException has no cause, only the attempt count. */
    const bool quotes_cause =
        trace->root_cause.size &&
        (is_refusal ? trace->is_wrapped : hbr_bytes_contain(trace->first_line, "exceptions:"));
    const hbr_bytes line = quotes_cause ? trace->root_cause : trace->first_line;
    if (!is_refusal)
        return hbr_fail(error, hbr_http_request_is_write(request) ? HBR_UNKNOWN : HBR_NOT_APPLIED,
                        HBR_CAUSE_SERVER, "HBase failed, as reported by %s: %.*s",
                        request->gateway->name, get_quote_size(line), line.data);
    if (hbr_bytes_contain(line, "KeyValue size too large") ||
        hbr_bytes_contain(line, "exceeds limit of"))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                        "a cell is larger than HBase's limit (10 MiB with its key, by default)");
    return fail_with_quote(error, HBR_REFUSED, HBR_CAUSE_SERVER, "HBase refused the request", line);
}

static hbr_status classify_trace(const hbr_http_request *request, const hbr_trace *trace,
                                 const char *table, hbr_error *error)
{
    if (request->response.code == 403)
        return fail_with_quote(
            error, HBR_REFUSED, HBR_CAUSE_DENIED, "access denied; ask for a grant",
            trace->root_cause.size && !hbr_bytes_contain(trace->first_line, "AccessDenied")
                ? trace->root_cause
                : trace->first_line);
    if (hbr_bytes_contain(hbr_buffer_get_bytes(&request->response.body),
                          "User defined timestamp is not allowed"))
        return hbr_fail(error, HBR_IMMUTABLE, HBR_CAUSE_UNSUPPORTED,
                        "table '%s' refuses timestamps from clients because of its MUTABILITY "
                        "attribute; leave them out, or set MUTABILITY to MUTABLE_ALL",
                        get_printable_name(table));
    switch (trace->exception) {
    case HBR_EXCEPTION_NO_TABLE:
        return hbr_fail_no_table(error, table);
    case HBR_EXCEPTION_NO_FAMILY:
        return hbr_fail_no_family(error, table,
                                  hbr_trace_find_field(trace->message, "Column family ", ' '));
    case HBR_EXCEPTION_DISABLED:
        return hbr_fail_disabled(error, table);
    case HBR_EXCEPTION_QUOTA:
        return fail_with_quote(error, HBR_REFUSED, HBR_CAUSE_QUOTA,
                               "an HBase quota is exceeded; free space or raise the quota",
                               trace->message);
    case HBR_EXCEPTION_THROTTLED:
        return fail_with_quote(error, HBR_NOT_APPLIED, HBR_CAUSE_THROTTLED,
                               "HBase throttled the request; send fewer or raise the quota",
                               trace->message);
    case HBR_EXCEPTION_REQUEST_TOO_BIG:
        return fail_with_quote(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                               "the request is larger than hbase.ipc.max.request.size",
                               trace->message);
    case HBR_EXCEPTION_ROW_TOO_BIG:
        return fail_with_quote(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                               "the row is larger than hbase.table.max.rowsize", trace->message);
    default:
        return classify_other_exception(request, trace, error);
    }
}

/*
 * The gateway retries a write if HBase's response is lost, and may report only the last attempt. A
 * quota or the row size limit can refuse that attempt after the first was applied. A response
 * within conflict_window cannot follow a retry.
 */
static bool may_follow_applied_attempt(const hbr_http_request *request, const hbr_trace *trace)
{
    if (!hbr_http_request_is_write(request))
        return false;
    if (trace->attempts != HBR_ATTEMPTS_UNLISTED)
        return trace->attempts == HBR_ATTEMPTS_UNCERTAIN;
    const bool depends_on_time = trace->exception == HBR_EXCEPTION_QUOTA ||
                                 trace->exception == HBR_EXCEPTION_THROTTLED ||
                                 trace->exception == HBR_EXCEPTION_ROW_TOO_BIG;
    return (depends_on_time || (trace->is_wrapped && request->response.code == 503)) &&
           request->response.elapsed_us >= request->http->loop->options->conflict_window;
}

/* Never quotes the body, since a proxy's error page may echo credentials. */
static hbr_status classify_status_code(const hbr_http_request *request, hbr_error *error)
{
    const long code = request->response.code;
    const char *name = request->gateway->name;
    const hbr_status failure_status =
        hbr_http_request_is_write(request) ? HBR_UNKNOWN : HBR_NOT_APPLIED;
    switch (code) {
    case 400:
        if (hbr_bytes_contain(hbr_buffer_get_bytes(&request->response.body), "SSL certificate"))
            return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH,
                            "%s requires a valid client certificate (HTTP 400)", name);
        return hbr_fail(
            error, HBR_REFUSED, HBR_CAUSE_SERVER, "%s refused the request (HTTP 400)%s", name,
            hbr_http_request_is_write(request) ? "; if it has a CSRF filter, check csrf_header"
                                               : "");
    case 401:
    case 407:
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_AUTH,
                        "%s%s wants credentials, or other ones (HTTP %ld)",
                        code == 407 ? "the proxy for " : "", name, code);
    case 403:
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_DENIED,
                        "%s forbids the request (HTTP 403): it is read-only, or access is denied",
                        name);
    case 413:
    case 414:
    case 431:
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                        "%s refused the request as too large (HTTP %ld)%s", name, code,
                        code == 413 ? "" : "; lower max_url");
    case 429:
        return hbr_fail(error, HBR_NOT_APPLIED, HBR_CAUSE_SERVER, "%s is busy (HTTP 429)", name);
    default:
        if (code >= 500)
            return hbr_fail(error, failure_status, HBR_CAUSE_SERVER, "%s failed with HTTP %ld",
                            name, code);
        return hbr_fail(error, code < 300 ? failure_status : HBR_NOT_APPLIED, HBR_CAUSE_PROTOCOL,
                        "the reply from %s (HTTP %ld) is not an HBase REST gateway's; check the "
                        "URL and any proxy or login in front of it",
                        name, code);
    }
}

hbr_status hbr_classify_response(const hbr_http_request *request, const char *table,
                                 hbr_error *error)
{
    const hbr_trace trace = hbr_trace_parse(hbr_buffer_get_bytes(&request->response.body));
    const bool has_trace = request->response.code >= 400 && trace.first_line.size;
    if (has_trace)
        classify_trace(request, &trace, table, error);
    else
        classify_status_code(request, error);
    if (request->is_outcome_unknown || (has_trace && may_follow_applied_attempt(request, &trace)))
        error->status = HBR_UNKNOWN;
    return error->status;
}

hbr_rowset *hbr_response_parse_rows(const hbr_http_request *request, const char *table,
                                    hbr_error *error)
{
    const hbr_http_response *response = &request->response;
    hbr_cause cause = HBR_CAUSE_PROTOCOL;
    hbr_rowset *rows = NULL;
    if (response->code == 200 && response->media == HBR_MEDIA_JSON)
        rows = hbr_cellset_read_json(hbr_buffer_get_bytes(&response->body), &cause);
    else if (response->code == 200 && response->media == HBR_MEDIA_PROTOBUF)
        rows = hbr_cellset_read_protobuf(hbr_buffer_get_bytes(&response->body), &cause);
    if (rows)
        return rows;
    const hbr_status status = hbr_classify_response(request, table, error);
    if (cause == HBR_CAUSE_MEMORY)
        hbr_fail(error, status, cause, "out of memory");
    else if (cause == HBR_CAUSE_LIMIT)
        hbr_fail(error, status, cause, "the reply from %s nests deeper than %d levels",
                 request->gateway->name, HBR_MAX_NESTING_DEPTH);
    return NULL;
}
