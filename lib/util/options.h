/* The values of the options. options.c describes each once; durations are in microseconds. */
#ifndef HBR_UTIL_OPTIONS_H
#define HBR_UTIL_OPTIONS_H

#include <hbrest/options.h>

/* Text is NULL when unset. A list holds its items one to a line. */
struct hbr_options {
    int64_t timeout;
    int64_t admin_timeout;
    int64_t connect_timeout;
    int64_t conflict_window;
    int64_t max_pending;
    int64_t max_pending_bytes;
    int64_t max_connections;
    int64_t max_idle;
    int64_t max_url;
    int64_t max_reply;
    bool sweep;
    int64_t sweep_interval;
    int64_t sweep_grace;
    int64_t sweep_share;
    char *cacert, *capath, *pinnedpubkey;
    bool insecure;
    char *cert, *cert_type, *key, *pass;
    char *user, *password, *netrc_file;
    bool netrc;
    char *oauth2_bearer, *oauth2_bearer_file;
    bool negotiate;
    char *do_as, *csrf_header, *header;
    char *proxy, *proxy_user, *proxy_cacert;
    bool compressed;
    char *redis_password;
    char *mirror;
    int64_t mirror_backlog;

    hbr_log_level log_level;
    hbr_log_fn *log;
    void *log_arg;
    hbr_token_fn *token_source;
    void *token_arg;
};

/* Returns a deep copy of `options`, or the defaults for NULL. Returns NULL if out of memory. */
hbr_options *hbr_options_copy(const hbr_options *options);

/* Wipes and frees text, or does nothing for NULL. */
void hbr_secret_free(char *text);

static inline bool hbr_uses_token(const hbr_options *options)
{
    return options->oauth2_bearer || options->oauth2_bearer_file || options->token_source;
}

static inline bool hbr_is_log_enabled(const hbr_options *options, hbr_log_level level)
{
    return options->log && level <= options->log_level;
}

/* Passes a line to the log callback, if `level` is enabled. Loop owner only. */
void hbr_log(const hbr_options *options, hbr_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
