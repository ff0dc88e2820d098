/* The table of options, and setting them from text. */
#include "util/options.h"

#include "util/buffer.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/list.h"

#include <stdlib.h>

typedef enum option_kind {
    KIND_seconds,
    KIND_bytes,
    KIND_count,
    KIND_flag,
    KIND_text,
    KIND_list
} option_kind;

typedef struct option {
    hbr_option_info info;
    option_kind kind;
    size_t offset;
    int64_t min, max;
} option;

#define ENTRY(name, type, fallback, secret, min, max, help) \
    {{#name, #type, fallback, help, secret}, KIND_##type, offsetof(hbr_options, name), min, max}
#define NUMBER(name, type, fallback, min, max, help) \
    ENTRY(name, type, fallback, false, min, max, help)
#define FLAG(name, fallback, help) ENTRY(name, flag, fallback, false, 0, 1, help)
#define TEXT(name, help) ENTRY(name, text, NULL, false, 0, 0, help)
#define SECRET(name, type, help) ENTRY(name, type, NULL, true, 0, 0, help)

#define DAY (86400 * HBR_SECOND)
#define GIB (INT64_C(1) << 30)

static const option OPTIONS[] = {
    NUMBER(timeout, seconds, "5", HBR_MS, DAY, "The timeout of each call."),
    NUMBER(admin_timeout, seconds, "120", HBR_MS, DAY,
           "The timeout of a call that creates, alters or drops a table or a namespace."),
    NUMBER(connect_timeout, seconds, "2", HBR_MS, DAY,
           "How long a connection, with its TLS handshake, may take to open."),
    NUMBER(conflict_window, seconds, "0.1", 0, DAY,
           "The gateway's delay before it retries a request (hbase.client.pause). A failed "
           "condition that took longer may stem from the write's own first attempt."),
    NUMBER(max_pending, count, "16384", 1, GIB,
           "The maximum number of asynchronous calls that await their callbacks."),
    NUMBER(max_pending_bytes, bytes, "64M", 1, 1024 * GIB,
           "The maximum size of those calls' arguments. A single call is always accepted."),
    NUMBER(max_connections, count, "32", 1, 4096,
           "The maximum number of requests in flight to each gateway."),
    NUMBER(max_idle, seconds, "20", 0, DAY,
           "How long an idle connection is kept. Stay below the idle time of the gateway (30) and "
           "of any proxy; below 1, no connection is used twice."),
    NUMBER(max_url, bytes, "60000", 1024, 1000000,
           "The maximum length of a path and query. Lower it for a proxy with a smaller limit."),
    NUMBER(max_reply, bytes, "256M", 1024, GIB, "The maximum size of a response body."),
    FLAG(sweep, "yes", "Whether a cache sweeps the HBase tables that it uses, in the background."),
    NUMBER(sweep_interval, seconds, "10m", 10 * HBR_MS, 365 * DAY,
           "The delay between one pass of the background sweep over a table and the next."),
    NUMBER(sweep_grace, seconds, "30m", 0, 3650 * DAY,
           "How long the sweep leaves an expired or deleted key. No request should outlive it."),
    NUMBER(sweep_share, count, "3", 1, 100,
           "The percentage of the time for which the background sweep may keep HBase busy."),
    TEXT(cacert, "A PEM file of authorities to trust instead of the system's."),
    TEXT(capath, "A directory of such authorities, prepared with openssl rehash."),
    TEXT(pinnedpubkey, "The public key that a gateway must have: a file, or sha256//BASE64."),
    FLAG(insecure, "no", "Accept any TLS certificate, and so anybody who poses as the gateway."),
    TEXT(cert, "A file with the client's certificate."),
    TEXT(cert_type, "That file's format: PEM, which is the default, DER or P12."),
    TEXT(key, "A PEM file with that certificate's private key."),
    SECRET(pass, text, "The pass phrase of that key, or of a P12 file."),
    SECRET(user, text, "USER:PASSWORD for Basic authentication, or USER alone."),
    SECRET(password, text, "The password of a user who was given alone."),
    FLAG(netrc, "no", "Unless a user is given, take user and password from ~/.netrc."),
    TEXT(netrc_file, "Like netrc, but from this file."),
    SECRET(oauth2_bearer, text, "A bearer token."),
    TEXT(oauth2_bearer_file, "A file with a bearer token, read again as the token changes."),
    FLAG(negotiate, "no", "Log in with Kerberos (SPNEGO), from the process's ticket cache."),
    TEXT(do_as, "The user to act as. A gateway that would ignore this is refused."),
    ENTRY(csrf_header, text, "X-XSRF-HEADER", false, 0, 0,
          "The name of the header that the gateway's CSRF filter asks for."),
    SECRET(header, list, "One more header for each request, as 'Name: value'."),
    FLAG(compressed, "no", "Ask for replies in gzip, which saves bandwidth and costs time."),
    SECRET(proxy, text,
           "The URL of an HTTP proxy. Proxy variables in the environment are ignored."),
    SECRET(proxy_user, text, "USER:PASSWORD for the proxy."),
    TEXT(proxy_cacert, "A PEM file of authorities to trust for an https:// proxy."),
    SECRET(redis_password, text, "The password for a Redis URL that holds none."),
    SECRET(mirror, text,
           "The URL of a second store, which receives the effect of each of a cache's writes."),
    NUMBER(mirror_backlog, bytes, "64M", 1, 1024 * GIB,
           "The maximum memory for keys that await the mirror. Further writes count as missed."),
};

void hbr_secret_free(char *text)
{
    if (text)
        explicit_bzero(text, strlen(text));
    free(text);
}

static void *get_member(hbr_options *options, const option *entry)
{
    return (char *)options + entry->offset;
}

static bool is_text_option(const option *entry)
{
    return entry->kind == KIND_text || entry->kind == KIND_list;
}

static int64_t get_unit(option_kind type, hbr_bytes suffix)
{
    static const struct {
        option_kind kind;
        const char *suffix;
        int64_t unit;
    } units[] = {
        {KIND_seconds, "", HBR_SECOND},
        {KIND_seconds, "s", HBR_SECOND},
        {KIND_seconds, "ms", HBR_MS},
        {KIND_seconds, "m", 60 * HBR_SECOND},
        {KIND_seconds, "h", 3600 * HBR_SECOND},
        {KIND_bytes, "", 1},
        {KIND_bytes, "k", 1 << 10},
        {KIND_bytes, "m", 1 << 20},
        {KIND_bytes, "g", GIB},
        {KIND_count, "", 1},
    };
    for (size_t i = 0; i < HBR_COUNT(units); i++) {
        if (units[i].kind == type && hbr_bytes_equal_ignore_case(suffix, units[i].suffix))
            return units[i].unit;
    }
    return 0;
}

/* Parses a number with its unit, or returns -1. strtod would depend on the program's locale. */
static int64_t parse_number(option_kind type, hbr_bytes text)
{
    double number = 0, scale = 1;
    bool has_point = false, has_digits = false;
    for (; text.size; text = hbr_bytes_skip(text, 1)) {
        const char next = text.data[0];
        if (next == '.' && !has_point && type != KIND_count) {
            has_point = true;
        } else if (next >= '0' && next <= '9') {
            number = number * 10 + (next - '0');
            scale *= has_point ? 10 : 1;
            has_digits = true;
        } else {
            break;
        }
    }
    const int64_t unit = get_unit(type, hbr_bytes_trim(text));
    number = number * (double)unit / scale + 0.5;
    return has_digits && unit && number < 1e18 ? (int64_t)number : -1;
}

static int64_t parse_flag(hbr_bytes text)
{
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    for (size_t i = 0; i < HBR_COUNT(words); i++) {
        if (hbr_bytes_equal_ignore_case(text, words[i]))
            return (int64_t)(i % 2);
    }
    return -1;
}

static hbr_status set_number(hbr_options *options, const option *entry, hbr_bytes text,
                             hbr_error *error)
{
    if (entry->kind == KIND_flag) {
        const int64_t flag = parse_flag(text);
        if (flag < 0)
            return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                            "option %s takes yes or no, not '%.*s'", entry->info.name,
                            (int)text.size, text.data);
        *(bool *)get_member(options, entry) = flag;
        return HBR_OK;
    }
    const int64_t number = parse_number(entry->kind, text);
    const double unit = (double)get_unit(entry->kind, hbr_str(""));
    if (number < entry->min || number > entry->max)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "option %s takes %s from %.13g to %.13g, not '%.*s'", entry->info.name,
                        entry->kind == KIND_count ? "a count" : entry->info.kind,
                        (double)entry->min / unit, (double)entry->max / unit, (int)text.size,
                        text.data);
    *(int64_t *)get_member(options, entry) = number;
    return HBR_OK;
}

/* Empty text unsets the option; other text replaces it, or is added to a list. */
static hbr_status set_text(hbr_options *options, const option *entry, hbr_bytes text,
                           hbr_error *error)
{
    char **slot = (char **)get_member(options, entry);
    hbr_buffer joined = {0};
    if (hbr_bytes_contain(text, "\n") || hbr_bytes_contain(text, "\r"))
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT,
                        "option %s must not hold a line break", entry->info.name);
    if (text.size) {
        if (entry->kind == KIND_list && *slot)
            hbr_buffer_printf(&joined, "%s\n", *slot);
        hbr_buffer_add(&joined, text);
        if (!hbr_buffer_get_text(&joined)) {
            hbr_buffer_release(&joined);
            return hbr_fail_memory(error);
        }
    }
    hbr_secret_free(*slot);
    *slot = joined.data;
    return HBR_OK;
}

static const option *find_option(const char *name)
{
    char normalized[32];
    const size_t size = strnlen(name, sizeof normalized);
    for (size_t i = 0; i < size; i++)
        normalized[i] = (char)(name[i] == '-' ? '_' : name[i]);
    for (size_t i = 0; i < HBR_COUNT(OPTIONS); i++) {
        if (hbr_bytes_equal_ignore_case(hbr_mem(normalized, size), OPTIONS[i].info.name))
            return &OPTIONS[i];
    }
    return NULL;
}

hbr_status hbr_options_set(hbr_options *options, const char *name, const char *value,
                           hbr_error *error)
{
    if (!options)
        return hbr_fail_memory(error);
    const option *entry = name ? find_option(name) : NULL;
    if (!entry)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "unknown option '%s'",
                        name ? name : "");
    /* A value read from a configuration file often still has its line ending. */
    hbr_bytes text = hbr_str(value ? value : "");
    while (text.size && strchr("\r\n", text.data[text.size - 1]))
        text.size--;
    return is_text_option(entry) ? set_text(options, entry, text, error)
                                 : set_number(options, entry, hbr_bytes_trim(text), error);
}

hbr_options *hbr_options_new(void)
{
    hbr_options *options = calloc(1, sizeof *options);
    for (size_t i = 0; options && i < HBR_COUNT(OPTIONS); i++) {
        const hbr_option_info *info = &OPTIONS[i].info;
        if (info->fallback && hbr_options_set(options, info->name, info->fallback, NULL)) {
            hbr_options_free(options);
            return NULL;
        }
    }
    return options;
}

hbr_options *hbr_options_copy(const hbr_options *options)
{
    if (!options)
        return hbr_options_new();
    hbr_options *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *options;
    bool is_complete = true;
    for (size_t i = 0; i < HBR_COUNT(OPTIONS); i++) {
        char **slot = is_text_option(&OPTIONS[i]) ? (char **)get_member(copy, &OPTIONS[i]) : NULL;
        if (slot && *slot) {
            *slot = strdup(*slot);
            is_complete = is_complete && *slot;
        }
    }
    if (is_complete)
        return copy;
    hbr_options_free(copy);
    return NULL;
}

void hbr_options_free(hbr_options *options)
{
    for (size_t i = 0; options && i < HBR_COUNT(OPTIONS); i++) {
        if (is_text_option(&OPTIONS[i]))
            hbr_secret_free(*(char **)get_member(options, &OPTIONS[i]));
    }
    free(options);
}

const hbr_option_info *hbr_option_at(size_t index)
{
    return index < HBR_COUNT(OPTIONS) ? &OPTIONS[index].info : NULL;
}

void hbr_options_set_log(hbr_options *options, hbr_log_level level, hbr_log_fn *log, void *arg)
{
    if (!options)
        return;
    options->log_level = level;
    options->log = log;
    options->log_arg = arg;
}

void hbr_options_set_token_source(hbr_options *options, hbr_token_fn *source, void *arg)
{
    if (!options)
        return;
    options->token_source = source;
    options->token_arg = arg;
}

void hbr_log(const hbr_options *options, hbr_log_level level, const char *format, ...)
{
    if (!hbr_is_log_enabled(options, level))
        return;
    hbr_error line;
    va_list args;
    va_start(args, format);
    hbr_vfail(&line, HBR_OK, HBR_CAUSE_NONE, format, args);
    va_end(args);
    options->log(level, line.message, options->log_arg);
}
