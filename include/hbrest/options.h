/* Options for a client or a cache. One thread at a time may change an options object. */
#ifndef HBREST_OPTIONS_H
#define HBREST_OPTIONS_H

#include <hbrest/common.h>

HBR_BEGIN_DECLS

typedef struct hbr_options hbr_options;

/* Creates the default options, for the caller to free; NULL if memory ran out. */
HBR_API hbr_options *hbr_options_new(void);

/* Frees `options`; does nothing for NULL. Opening a handle copies them. */
HBR_API void hbr_options_free(hbr_options *options);

/*
 * Sets the option `name` from `value`, which is copied. Names ignore letter case, and `-` equals
 * `_`.
 * Returns HBR_OK, HBR_REFUSED for an unknown name or a bad value, or HBR_NOT_APPLIED without
 * memory.
 */
HBR_API hbr_status hbr_options_set(hbr_options *options, const char *name, const char *value,
                                   hbr_error *error);

/* The description of one option. It is static, and later releases may add members at the end. */
typedef struct hbr_option_info {
    const char *name;
    const char *kind;     /* "seconds", "bytes", "count", "flag", "text" or "list" */
    const char *fallback; /* The default as text, or NULL for none. */
    const char *help;
    bool secret;
} hbr_option_info;

/* Describes the option at `index`, counting from 0; NULL past the last. Thread-safe. */
HBR_API const hbr_option_info *hbr_option_at(size_t index);

typedef enum hbr_log_level {
    HBR_LOG_WARNING = 1, /* A background task failed, or a gateway was marked down. */
    HBR_LOG_INFO,        /* A retry or a recovery. */
    HBR_LOG_TRACE        /* Each request and response. */
} hbr_log_level;

/*
 * Receives one `line`, which contains no credentials and is valid until the function returns. It
 * runs on the handle's thread or on a thread that is inside a blocking call, never on two at once,
 * and must not use the handle.
 */
typedef void hbr_log_fn(hbr_log_level level, const char *line, void *arg);

/*
 * Sends lines of `level` and of more severe levels to `log`. By default nothing is logged. `arg`
 * must outlive the handles.
 */
HBR_API void hbr_options_set_log(hbr_options *options, hbr_log_level level, hbr_log_fn *log,
                                 void *arg);

enum {
    HBR_MAX_TOKEN = 16 * 1024
};

/*
 * Copies the current bearer token, as a C string, into `token`, which has `size` bytes; returns
 * false if there is none, and then the last one stays in use. It is called at most once a second
 * while requests are being sent, and with `rejected` set after a 401. It runs where the log
 * callback does, must not use the handle, and blocks every call until it returns, so renew the
 * token on another thread.
 */
typedef bool hbr_token_fn(char *token, size_t size, bool rejected, void *arg);

/* Gets bearer tokens from `source`; NULL removes the source. `arg` must outlive the handles. */
HBR_API void hbr_options_set_token_source(hbr_options *options, hbr_token_fn *source, void *arg);

HBR_END_DECLS

#endif
