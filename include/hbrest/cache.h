/*
 * The cache: Redis's commands on named tables of strings and hashes.
 *
 * A cache may be shared between threads and serves any number of tables. Each thread has an
 * implicit session (see session.h): its commands on one key take effect in the order of submission,
 * and its MULTI and WATCH apply to that thread only.
 *
 * A command's failure is an error reply: HBR_REFUSED, HBR_NOT_APPLIED or, if it writes,
 * HBR_UNKNOWN. No function keeps a pointer to its strings or bytes.
 */
#ifndef HBREST_CACHE_H
#define HBREST_CACHE_H

#include <hbrest/options.h>
#include <hbrest/reply.h>

#include <stdarg.h>

HBR_BEGIN_DECLS

typedef struct hbr_cache hbr_cache;
typedef struct hbr_batch hbr_batch;

/*
 * The maximum size in bytes of a key, a hash field, a value, and a command or transaction. In a
 * transaction or an atomic batch each command counts as 128 extra bytes, and its name and each
 * argument as sizeof(hbr_bytes) extra bytes.
 */
enum {
    HBR_MAX_KEY = 16 * 1024,
    HBR_MAX_FIELD = 4 * 1024,
    HBR_MAX_VALUE = 8 * 1024 * 1024,
    HBR_MAX_COMMAND = 64 * 1024 * 1024
};

/*
 * Opens a cache on http(s):// gateway URLs separated by commas, or on one redis(s):// URL;
 * `options` may be NULL. It connects only when first used. The caller closes `*cache`, which is
 * NULL after a failure.
 * Returns HBR_OK, HBR_REFUSED for a bad URL or options, or HBR_NOT_APPLIED without memory.
 */
HBR_API hbr_status hbr_cache_open(hbr_cache **cache, const char *url, const hbr_options *options,
                                  hbr_error *error);

/*
 * Waits for every accepted command, runs the remaining callbacks on this thread and frees the
 * cache, or does nothing for NULL. Inside a callback it takes effect when dispatching ends.
 * No other thread may start a call on the cache or its sessions afterwards.
 */
HBR_API void hbr_cache_close(hbr_cache *cache);

/*
 * Runs one command and returns its reply, which the caller frees. The reply is never NULL: a
 * failure is an error reply, and hbr_reply_status says whether it may be retried. As in hiredis,
 * spaces in `format` separate arguments, %s takes a string, %b a pointer and a size_t, and printf's
 * number conversions work. The bytes that a conversion inserts never separate arguments.
 */
HBR_API hbr_reply *hbr_cache_command(hbr_cache *cache, const char *table, const char *format, ...);

/* The same with a va_list. */
HBR_API hbr_reply *hbr_cache_vcommand(hbr_cache *cache, const char *table, const char *format,
                                      va_list args);

/* The same with the command's name and arguments in `argv`. */
HBR_API hbr_reply *hbr_cache_command_argv(hbr_cache *cache, const char *table, size_t argc,
                                          const hbr_bytes *argv);

/* Receives a reply, which it must free, inside hbr_cache_dispatch or hbr_cache_close. */
typedef void hbr_reply_fn(hbr_reply *reply, void *arg);

/*
 * Starts a command without waiting; its arguments are copied. On HBR_OK `done` is called exactly
 * once, also for a command that is not valid. On HBR_NOT_APPLIED (the queue is full, the cache is
 * closing or NULL, or memory ran out) it is never called. A NULL `done` discards the reply. Replies
 * on different keys come in any order.
 */
HBR_API hbr_status hbr_cache_submit(hbr_cache *cache, const char *table, hbr_reply_fn *done,
                                    void *arg, const char *format, ...);

/* The same with a va_list. */
HBR_API hbr_status hbr_cache_vsubmit(hbr_cache *cache, const char *table, hbr_reply_fn *done,
                                     void *arg, const char *format, va_list args);

/* The same with the command's name and arguments in `argv`. */
HBR_API hbr_status hbr_cache_submit_argv(hbr_cache *cache, const char *table, hbr_reply_fn *done,
                                         void *arg, size_t argc, const hbr_bytes *argv);

/* A descriptor that is readable while callbacks are ready. Poll it; do not read or close it. */
HBR_API int hbr_cache_fd(const hbr_cache *cache);

/*
 * Runs the callbacks that are ready on this thread, and returns their number. If there are none it
 * first waits up to `wait_ms`, or if that is negative until one is ready or nothing is pending.
 */
HBR_API size_t hbr_cache_dispatch(hbr_cache *cache, int wait_ms);

/*
 * Cancels the pending commands, of any session, that were submitted with `arg`. They end as
 * HBR_NOT_APPLIED or, once a write has been sent, HBR_UNKNOWN. Their callbacks still run.
 * Thread-safe.
 */
HBR_API void hbr_cache_cancel(hbr_cache *cache, const void *arg);

/* The same for every pending command, blocking ones on other threads included. */
HBR_API void hbr_cache_cancel_all(hbr_cache *cache);

typedef enum hbr_batch_mode {
    HBR_BATCH_PIPELINE, /* The replies are those of running the commands one by one. */
    HBR_BATCH_ATOMIC    /* As between MULTI and EXEC: all on one key, and all or nothing. */
} hbr_batch_mode;

/*
 * Creates an empty batch of commands for `table`, which the caller frees. One thread at a time may
 * use it. Calls on a batch need no error checks: an invalid argument, or the NULL that is returned
 * when memory is exhausted, is reported in the reply.
 */
HBR_API hbr_batch *hbr_batch_new(const char *table, hbr_batch_mode mode);

/* Adds a command, in the format of hbr_cache_command. Its arguments are copied. */
HBR_API void hbr_batch_add(hbr_batch *batch, const char *format, ...);

/* The same with a va_list. */
HBR_API void hbr_batch_vadd(hbr_batch *batch, const char *format, va_list args);

/* The same with the command's name and arguments in `argv`. */
HBR_API void hbr_batch_add_argv(hbr_batch *batch, size_t argc, const hbr_bytes *argv);

/*
 * Sets one timeout for the whole batch. By default the cache's `timeout` option applies, and
 * restarts after each 1,000 commands that succeed.
 */
HBR_API void hbr_batch_timeout(hbr_batch *batch, int64_t milliseconds);

/* Frees a batch; does nothing for NULL. */
HBR_API void hbr_batch_free(hbr_batch *batch);

/*
 * Runs `batch`, which the caller still owns and may run again. The reply, for the caller to free,
 * is an array with an element for each command, or an error if the batch failed as a whole. A batch
 * never joins an open MULTI. Outside one it shares the session's WATCH, which a batch that is
 * refused as a whole does not end.
 */
HBR_API hbr_reply *hbr_cache_run(hbr_cache *cache, const hbr_batch *batch);

/* The same without waiting, under the rules of hbr_cache_submit. The batch may be freed at once. */
HBR_API hbr_status hbr_cache_submit_batch(hbr_cache *cache, const hbr_batch *batch,
                                          hbr_reply_fn *done, void *arg);

/* The description of one command. It is static, and later releases may add members at the end. */
typedef struct hbr_command_info {
    const char *name;  /* In upper case. */
    const char *group; /* "string", "hash", "key", "table" or "transaction" */
    const char *usage; /* The arguments, as in "key value [NX|XX]". */
    const char *help;
    bool writes;
    bool whole_table; /* It scans the table, after its session's earlier commands. */
} hbr_command_info;

/* Describes the command at `index`, counting from 0; NULL past the last. Thread-safe. */
HBR_API const hbr_command_info *hbr_command_at(size_t index);

/* Describes the command `name`, in any letter case; NULL if there is none. Thread-safe. */
HBR_API const hbr_command_info *hbr_command_find(hbr_bytes name);

HBR_END_DECLS

#endif
