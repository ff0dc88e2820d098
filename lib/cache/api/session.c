/* Sessions, explicit and implicit, and the public functions that run one command in a session. */
#include "cache/api/api.h"

#include "util/error.h"

#include <sched.h>
#include <stdlib.h>

/*
 * Every session on the heap that has an owner and an open cache. The lock is taken only to create
 * or free a session and to close a cache, and nobody waits for a loop while holding it.
 */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static hbr_list registry;
static pthread_key_t thread_exit_key;
static bool are_handlers_installed;

/* This thread's implicit sessions, one for each cache on which it has needed one. */
static _Thread_local hbr_session *thread_sessions;

/* This thread sent a WATCH, and there was no memory for the session that would record it. */
static _Thread_local bool has_lost_watch;

static void lock_registry(void)
{
    pthread_mutex_lock(&registry_lock);
}

static void unlock_registry(void)
{
    pthread_mutex_unlock(&registry_lock);
}

/* Abandons the parent's memory, which another thread may have been changing. */
static void handle_fork_in_child(void)
{
    HBR_LIST_EACH (link, &registry) {
        hbr_session *session = HBR_CONTAINER_OF(link, hbr_session, link);
        session->state =
            (hbr_session_state){.has_failed_watch = hbr_session_state_has_watch(&session->state)};
        session->queue = (hbr_command_queue){0};
        session->ref_count = session->ref_count != 0;
        session->is_freeing_watch = false;
    }
    unlock_registry();
}

/* Frees this thread's implicit sessions: all of them, or those whose cache is closed. */
static void free_thread_sessions(bool only_closed)
{
    for (hbr_session **next = &thread_sessions; *next;) {
        hbr_session *session = *next;
        if (only_closed && session->cache) {
            next = &session->next_in_thread;
        } else {
            *next = session->next_in_thread;
            hbr_session_free(session);
        }
    }
}

static void handle_thread_exit(void *unused)
{
    (void)unused;
    free_thread_sessions(false);
}

/* It runs after the loop has installed its fork handlers, so a fork locks the registry first. */
static void install_handlers(void)
{
    are_handlers_installed =
        pthread_key_create(&thread_exit_key, handle_thread_exit) == 0 &&
        pthread_atfork(lock_registry, unlock_registry, handle_fork_in_child) == 0;
}

/* After dlclose, an exiting thread must not call into the library. */
__attribute__((destructor)) static void delete_thread_exit_key(void)
{
    if (are_handlers_installed)
        pthread_key_delete(thread_exit_key);
}

/* Returns false if the registry is unusable, and then it is empty. */
static bool init_registry(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    return are_handlers_installed;
}

hbr_session *hbr_session_new(hbr_cache *cache)
{
    hbr_session *session = cache && init_registry() ? malloc(sizeof *session) : NULL;
    if (!session)
        return NULL;
    *session = (hbr_session){.cache = cache, .ref_count = 1};
    lock_registry();
    hbr_list_append(&registry, &session->link);
    unlock_registry();
    return session;
}

static void free_watch(void *queue)
{
    hbr_command_queue_free_watch(queue);
}

void hbr_session_free(hbr_session *session)
{
    if (!session)
        return;
    lock_registry();
    const hbr_cache *cache = session->cache;
    hbr_list_remove(&session->link);
    hbr_session_state_release(&session->state);
    bool is_unused = --session->ref_count == 0;
    if (is_unused && session->queue.watch.handle) {
        /* If the cache is closing, it waits for `is_freeing_watch` and then frees the session. */
        hbr_list_append(&registry, &session->link);
        session->is_freeing_watch = true;
        unlock_registry();
        is_unused = hbr_run_on_loop(cache->loop, free_watch, &session->queue);
        lock_registry();
        session->is_freeing_watch = false;
        if (is_unused)
            hbr_list_remove(&session->link);
    }
    unlock_registry();
    if (is_unused)
        free(session);
}

/* Frees a session that its owner freed while `loop_call` was pending, if that was its last call. */
static void unref_session(hbr_call *loop_call)
{
    hbr_command_queue *queue = HBR_CONTAINER_OF(loop_call, hbr_cache_call, call)->queue;
    hbr_session *session = HBR_CONTAINER_OF(queue, hbr_session, queue);
    if (--session->ref_count == 0) {
        hbr_command_queue_free_watch(queue);
        free(session);
    }
}

static bool is_any_freeing_watch(const hbr_cache *cache)
{
    HBR_LIST_EACH (link, &registry) {
        const hbr_session *session = HBR_CONTAINER_OF(link, hbr_session, link);
        if (session->cache == cache && session->is_freeing_watch)
            return true;
    }
    return false;
}

void hbr_sessions_detach(const hbr_cache *cache)
{
    if (!init_registry())
        return;
    lock_registry();
    /* The loop has stopped, so such a thread is about to return from it. */
    while (is_any_freeing_watch(cache)) {
        unlock_registry();
        sched_yield();
        lock_registry();
    }
    HBR_LIST_EACH (link, &registry) {
        hbr_session *session = HBR_CONTAINER_OF(link, hbr_session, link);
        if (session->cache != cache)
            continue;
        hbr_list_remove(link);
        hbr_session_state_release(&session->state);
        hbr_command_queue_free_watch(&session->queue);
        if (session->ref_count)
            session->cache = NULL;
        else
            free(session);
    }
    unlock_registry();
    free_thread_sessions(true);
}

hbr_session *hbr_session_get_implicit(hbr_cache *cache, hbr_session *temporary)
{
    for (hbr_session *session = thread_sessions; cache && session;
         session = session->next_in_thread) {
        if (session->cache == cache)
            return session;
    }
    *temporary = (hbr_session){.cache = cache, .state.has_unsent_watch = has_lost_watch};
    return temporary;
}

/* Returns `session`, or for a temporary one its copy on the heap; NULL if memory ran out. */
static hbr_session *persist_session(hbr_session *session)
{
    if (session->ref_count)
        return session;
    free_thread_sessions(true);
    hbr_session *copy = hbr_session_new(session->cache);
    if (!copy || pthread_setspecific(thread_exit_key, &thread_sessions) != 0) {
        hbr_session_free(copy);
        has_lost_watch = hbr_session_state_has_watch(&session->state);
        return NULL;
    }
    has_lost_watch = false;
    copy->state = session->state;
    copy->next_in_thread = thread_sessions;
    thread_sessions = copy;
    return copy;
}

hbr_reply *hbr_session_run_call(hbr_session *session, hbr_cache_call *call,
                                const hbr_savepoint *savepoint)
{
    hbr_session_state *state = &session->state;
    /* A temporary session is enough for a call that leaves no state in it or in its queue. */
    if (state->transaction || state->watch_id || hbr_session_state_has_watch(state) ||
        has_lost_watch)
        session = persist_session(session);
    if (!session) {
        hbr_savepoint_restore(savepoint, state);
        hbr_reply_free(call->reply);
        return hbr_reply_new_failure(&hbr_error_no_memory);
    }
    free(hbr_savepoint_get_obsolete(savepoint, state));
    return call->step_count ? hbr_cache_call_run(call, session->cache, &session->queue)
                            : call->reply;
}

hbr_status hbr_session_reject_call(hbr_session *session, hbr_reply *reply,
                                   const hbr_savepoint *savepoint)
{
    hbr_savepoint_restore(savepoint, &session->state);
    hbr_reply_free(reply);
    /* The next EXEC must find that a WATCH was not sent. */
    if (savepoint->has_watch_command)
        persist_session(session);
    return HBR_NOT_APPLIED;
}

hbr_status hbr_session_submit_call(hbr_session *session, hbr_cache_call *call,
                                   const hbr_savepoint *savepoint)
{
    hbr_session *persistent = persist_session(session);
    if (!persistent)
        return hbr_session_reject_call(session, call->reply, savepoint);
    /* Once the call is accepted, its callback may free the session on another thread. */
    void *obsolete = hbr_savepoint_get_obsolete(savepoint, &persistent->state);
    call->call.handle_end = unref_session;
    persistent->ref_count++;
    if (hbr_cache_call_submit(call, persistent->cache, &persistent->queue)) {
        free(obsolete);
        return HBR_OK;
    }
    persistent->ref_count--;
    return hbr_session_reject_call(persistent, call->reply, savepoint);
}

/* A call of one command. An asynchronous one is followed by copies of its arguments and table. */
typedef struct single_call {
    hbr_cache_call call;
    hbr_step step;
    hbr_job job;
} single_call;

/* `single->step` is set already. `reply` is NULL if that step provides it. */
static void init_single_call(single_call *single, const char *table, hbr_reply *reply)
{
    single->call = (hbr_cache_call){.table = table,
                                    .steps = &single->step,
                                    .step_count = single->step.kind != HBR_STEP_NONE,
                                    .jobs = &single->job,
                                    .max_jobs = 1,
                                    .reply = reply};
}

/* Runs `input` in the order of `session`, against `state`: the session's own, or an empty one. */
static hbr_reply *run_command(hbr_session *session, hbr_session_state *state, const char *table,
                              const hbr_command_input *input)
{
    single_call single;
    hbr_savepoint savepoint;
    table = table ? table : "";
    hbr_savepoint_init(&savepoint, &session->state);
    init_single_call(&single, table, hbr_session_state_accept(state, table, input, &single.step));
    hbr_reply *reply = hbr_session_run_call(session, &single.call, &savepoint);
    hbr_transaction_free(single.step.transaction);
    return reply;
}

static void free_single_call(hbr_cache_call *call)
{
    single_call *single = HBR_CONTAINER_OF(call, single_call, call);
    hbr_transaction_free(single->step.transaction);
    free(single);
}

/* Returns a call that owns its arguments, or NULL if memory ran out. */
static single_call *new_single_call(const char *table, const hbr_step *step, hbr_reply *reply)
{
    const hbr_argv args = {step->command.args, reply ? 0 : step->command.count};
    const size_t args_size = hbr_argv_get_size(args), table_size = strlen(table) + 1;
    single_call *single = malloc(sizeof *single + args_size + table_size);
    if (!single)
        return NULL;
    single->step = *step;
    single->step.command.args = hbr_argv_copy(single + 1, args);
    init_single_call(single, memcpy((char *)(single + 1) + args_size, table, table_size), reply);
    single->call.free = free_single_call;
    single->call.call.bytes = step->transaction ? step->transaction->bytes : args_size;
    return single;
}

static hbr_status submit_command(hbr_session *session, const char *table, hbr_reply_fn *done,
                                 void *arg, const hbr_command_input *input)
{
    if (!hbr_session_is_open(session))
        return HBR_NOT_APPLIED;
    hbr_step step;
    hbr_savepoint savepoint;
    table = table ? table : "";
    hbr_savepoint_init(&savepoint, &session->state);
    hbr_reply *reply = hbr_session_state_accept(&session->state, table, input, &step);
    savepoint.has_watch_command = step.kind != HBR_STEP_COMMAND && hbr_argv_is_watch(input->argv);
    const bool lacks_memory = input->error && input->error->cause == HBR_CAUSE_MEMORY;
    single_call *single = lacks_memory ? NULL : new_single_call(table, &step, reply);
    if (!single)
        return hbr_session_reject_call(session, reply, &savepoint);
    single->call.done = done;
    single->call.arg = arg;
    const hbr_status status = hbr_session_submit_call(session, &single->call, &savepoint);
    if (status)
        free(single);
    return status;
}

hbr_reply *hbr_cache_run_standalone(hbr_cache *cache, const char *table, hbr_argv argv)
{
    hbr_session temporary;
    return cache ? run_command(hbr_session_get_implicit(cache, &temporary), &(hbr_session_state){0},
                               table, &(hbr_command_input){argv, NULL})
                 : hbr_reply_new_not_open();
}

hbr_reply *hbr_session_command_argv(hbr_session *session, const char *table, size_t argc,
                                    const hbr_bytes *argv)
{
    if (!hbr_session_is_open(session))
        return hbr_reply_new_not_open();
    return run_command(session, &session->state, table, &(hbr_command_input){{argv, argc}, NULL});
}

hbr_reply *hbr_session_vcommand(hbr_session *session, const char *table, const char *format,
                                va_list args)
{
    if (!hbr_session_is_open(session))
        return hbr_reply_new_not_open();
    hbr_formatted_command formatted;
    hbr_formatted_command_init(&formatted, format, args);
    hbr_reply *reply = run_command(session, &session->state, table, &formatted.input);
    hbr_arena_release(&formatted.arena);
    return reply;
}

hbr_reply *hbr_session_command(hbr_session *session, const char *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_reply *reply = hbr_session_vcommand(session, table, format, args);
    va_end(args);
    return reply;
}

hbr_status hbr_session_submit_argv(hbr_session *session, const char *table, hbr_reply_fn *done,
                                   void *arg, size_t argc, const hbr_bytes *argv)
{
    return submit_command(session, table, done, arg, &(hbr_command_input){{argv, argc}, NULL});
}

hbr_status hbr_session_vsubmit(hbr_session *session, const char *table, hbr_reply_fn *done,
                               void *arg, const char *format, va_list args)
{
    hbr_formatted_command formatted;
    hbr_formatted_command_init(&formatted, format, args);
    const hbr_status status = submit_command(session, table, done, arg, &formatted.input);
    hbr_arena_release(&formatted.arena);
    return status;
}

hbr_status hbr_session_submit(hbr_session *session, const char *table, hbr_reply_fn *done,
                              void *arg, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const hbr_status status = hbr_session_vsubmit(session, table, done, arg, format, args);
    va_end(args);
    return status;
}

hbr_reply *hbr_cache_command_argv(hbr_cache *cache, const char *table, size_t argc,
                                  const hbr_bytes *argv)
{
    hbr_session temporary;
    return hbr_session_command_argv(hbr_session_get_implicit(cache, &temporary), table, argc, argv);
}

hbr_reply *hbr_cache_vcommand(hbr_cache *cache, const char *table, const char *format, va_list args)
{
    hbr_session temporary;
    return hbr_session_vcommand(hbr_session_get_implicit(cache, &temporary), table, format, args);
}

hbr_reply *hbr_cache_command(hbr_cache *cache, const char *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_reply *reply = hbr_cache_vcommand(cache, table, format, args);
    va_end(args);
    return reply;
}

hbr_status hbr_cache_submit_argv(hbr_cache *cache, const char *table, hbr_reply_fn *done, void *arg,
                                 size_t argc, const hbr_bytes *argv)
{
    hbr_session temporary;
    return hbr_session_submit_argv(hbr_session_get_implicit(cache, &temporary), table, done, arg,
                                   argc, argv);
}

hbr_status hbr_cache_vsubmit(hbr_cache *cache, const char *table, hbr_reply_fn *done, void *arg,
                             const char *format, va_list args)
{
    hbr_session temporary;
    return hbr_session_vsubmit(hbr_session_get_implicit(cache, &temporary), table, done, arg,
                               format, args);
}

hbr_status hbr_cache_submit(hbr_cache *cache, const char *table, hbr_reply_fn *done, void *arg,
                            const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const hbr_status status = hbr_cache_vsubmit(cache, table, done, arg, format, args);
    va_end(args);
    return status;
}
