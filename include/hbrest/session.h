/*
 * Sessions. A session is to a cache what a connection is to Redis: it has its own command order,
 * its own MULTI and its own WATCH. A server creates one for each of its clients. The calls of
 * cache.h use an implicit session for each thread, which is freed when the thread exits.
 *
 * A session's commands start in the order of submission, and those on one key take effect in that
 * order. Replies on different keys arrive in any order. A command that scans the table, a WATCH and
 * the command that ends the watch start after the session's earlier commands have finished, and its
 * later commands wait for them. No command waits for another session's scan or batch.
 *
 * WATCH takes one key, which must be the key of the next transaction. EXEC replies nil, and applies
 * nothing, if that key has been written or has expired since. EXEC, DISCARD and UNWATCH end the
 * watch. If WATCH failed, or named a second key, the next EXEC fails instead of running unguarded.
 * A transaction under a watch never ends as HBR_NOT_APPLIED, because repeating it alone would run
 * it unguarded: it is HBR_REFUSED, with the failure's cause, and may be retried from WATCH.
 * A batch shares its session's watch, so a transaction in a batch and an atomic batch are guarded.
 *
 * One thread at a time may use a session. In the child of a fork it remains usable: its pending
 * commands and its open transaction stay with the parent, and its watch counts as failed.
 */
#ifndef HBREST_SESSION_H
#define HBREST_SESSION_H

#include <hbrest/cache.h>

HBR_BEGIN_DECLS

typedef struct hbr_session hbr_session;

/*
 * Creates a session on `cache`, for the caller to free. It does no I/O and opens no connection.
 * Returns NULL if `cache` is NULL or memory is exhausted. The calls below treat a NULL session, and
 * one whose cache has been closed, as the calls of cache.h treat a NULL cache.
 */
HBR_API hbr_session *hbr_session_new(hbr_cache *cache);

/*
 * Frees `session`, discards its open transaction and ends its watch; does nothing for NULL. It does
 * not wait for pending commands: they continue, and their callbacks run, unless hbr_cache_cancel
 * ends them first. It may be called inside a callback, and before or after hbr_cache_close.
 */
HBR_API void hbr_session_free(hbr_session *session);

/* Runs one command in `session` and returns its reply, as hbr_cache_command does. */
HBR_API hbr_reply *hbr_session_command(hbr_session *session, const char *table, const char *format,
                                       ...);

/* The same with a va_list. */
HBR_API hbr_reply *hbr_session_vcommand(hbr_session *session, const char *table, const char *format,
                                        va_list args);

/* The same with the command's name and arguments in `argv`. */
HBR_API hbr_reply *hbr_session_command_argv(hbr_session *session, const char *table, size_t argc,
                                            const hbr_bytes *argv);

/*
 * Starts one command in `session` without waiting, as hbr_cache_submit does. `done` runs inside
 * hbr_cache_dispatch or hbr_cache_close. A command that is not accepted may be submitted again; if
 * it is a WATCH, EXEC fails until it has been.
 */
HBR_API hbr_status hbr_session_submit(hbr_session *session, const char *table, hbr_reply_fn *done,
                                      void *arg, const char *format, ...);

/* The same with a va_list. */
HBR_API hbr_status hbr_session_vsubmit(hbr_session *session, const char *table, hbr_reply_fn *done,
                                       void *arg, const char *format, va_list args);

/* The same with the command's name and arguments in `argv`. */
HBR_API hbr_status hbr_session_submit_argv(hbr_session *session, const char *table,
                                           hbr_reply_fn *done, void *arg, size_t argc,
                                           const hbr_bytes *argv);

/* Runs `batch` in `session` and returns its reply, as hbr_cache_run does. */
HBR_API hbr_reply *hbr_session_run(hbr_session *session, const hbr_batch *batch);

/* The same without waiting, as hbr_cache_submit_batch does. */
HBR_API hbr_status hbr_session_submit_batch(hbr_session *session, const hbr_batch *batch,
                                            hbr_reply_fn *done, void *arg);

HBR_END_DECLS

#endif
