#include "cache/migrate/key_copy.h"

#include "cache/command/errors.h"
#include "cache/command/number.h"
#include "cache/redis/backend.h"

#include <stdio.h>

enum {
    MAX_CLOCK_ERROR_MS = 500, /* By which a TTL equal to the table's maximum may seem longer. */
    MAX_RESTORE_ARGS = 2000,  /* A script in Redis can pass only 8000 to one command. */
    STRING_OVERHEAD_BYTES = 32
};

/*
 * The indexes of a read's replies. The short form ends with EXPIRE_AT. After FIRST_DUMP the long
 * form has one dump for each type with columns, and on Redis the type check.
 */
enum {
    VALUE,
    EXPIRE_AT,
    LENGTH,
    FIRST_DUMP
};
static const size_t SHORT_FORM_COUNT = EXPIRE_AT + 1;

/* The commands of one job, in the copy's arena. */
typedef struct command_list {
    hbr_key_copy *copy;
    hbr_command *commands;
    size_t count;
    hbr_reply *refusal;
} command_list;

bool hbr_fingerprint_equal(const hbr_fingerprint *a, const hbr_fingerprint *b)
{
    return a->type == b->type && a->is_unsupported == b->is_unsupported &&
           a->expire_at == b->expire_at && a->digest == b->digest;
}

int64_t hbr_convert_expire_at(int64_t expire_at, const hbr_table_limits *from,
                              const hbr_table_limits *to)
{
    const int64_t offset_us = to->clock_offset_us - from->clock_offset_us;
    const int64_t offset_ms = (offset_us + (offset_us < 0 ? -HBR_MS : HBR_MS) / 2) / HBR_MS;
    int64_t converted = 0;
    if (expire_at == HBR_NO_EXPIRY)
        return expire_at;
    if (__builtin_add_overflow(expire_at, offset_ms, &converted))
        return HBR_NO_EXPIRY - 1;
    return hbr_max(1, hbr_min(converted, HBR_NO_EXPIRY - 1));
}

static hbr_key_copy *get_copy(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_key_copy, task);
}

static void free_value(hbr_task *task)
{
    hbr_key_copy *copy = get_copy(task);
    hbr_reply_free(copy->reply);
    copy->content = copy->reply = NULL;
    hbr_arena_release(&copy->arena);
}

/* Finishes with the status of `reply`, and frees it. NULL means that memory ran out. */
static void finish_with_reply(hbr_key_copy *copy, hbr_reply *reply)
{
    hbr_error error = {0};
    reply = hbr_reply_or_no_memory(reply);
    hbr_reply_get_error(reply, &error);
    hbr_reply_free(reply);
    hbr_task_finish_as(&copy->task, &error);
}

static command_list begin_commands(hbr_key_copy *copy, size_t max_count)
{
    hbr_arena_release(&copy->arena);
    hbr_arena_init_with_buffer(&copy->arena, copy->initial_memory, sizeof copy->initial_memory);
    return (command_list){
        .copy = copy, .commands = hbr_arena_alloc(&copy->arena, max_count * sizeof(hbr_command))};
}

/* Adds the command `name` on the key with `count` further `args`, and checks the cache's limits. */
static void add_command(command_list *list, const char *name, const hbr_bytes *args, size_t count)
{
    hbr_bytes *argv = hbr_arena_alloc(&list->copy->arena, (2 + count) * sizeof *argv);
    if (list->copy->arena.failed || list->refusal)
        return;
    argv[0] = hbr_str(name);
    argv[1] = list->copy->key;
    if (count)
        memcpy(argv + 2, args, count * sizeof *argv);
    list->refusal = hbr_command_parse(&list->commands[list->count++], 2 + count, argv);
}

/* Adds the check for an unsupported key, if the backend can have one. */
static void add_type_check(command_list *list)
{
    const hbr_command_spec *spec = hbr_redis_get_type_check(list->copy->table.backend);
    if (spec && !list->copy->arena.failed && !list->refusal)
        list->commands[list->count++] = (hbr_command){spec, &list->copy->key, 1};
}

/* Spawns `job` with the list's commands, or finishes the task if they could not be built. */
static void run_commands(const command_list *list, hbr_job job, hbr_task_done_fn *done)
{
    hbr_key_copy *copy = list->copy;
    job.commands = list->commands;
    job.count = list->count;
    job.is_atomic = list->count > 1;
    if (list->refusal || copy->arena.failed)
        finish_with_reply(copy, list->refusal);
    else
        hbr_child_job_spawn(&copy->task, &copy->child, copy->table, job, done, copy);
}

static void run_key_command(hbr_key_copy *copy, const char *name, hbr_task_done_fn *done)
{
    command_list list = begin_commands(copy, 1);
    add_command(&list, name, NULL, 0);
    run_commands(&list, (hbr_job){0}, done);
}

/* If the job failed, or one of its commands other than with WRONGTYPE, fails the task too. */
static bool propagate_failure(hbr_key_copy *copy)
{
    hbr_job *job = &copy->child.job;
    hbr_reply *failure = hbr_reply_status(job->reply) ? hbr_job_take_reply(job) : NULL;
    for (size_t i = 0; !failure && i < hbr_reply_count(job->reply); i++) {
        const hbr_reply *part = hbr_reply_at(job->reply, i);
        if (hbr_reply_status(part) &&
            !hbr_bytes_starts_with(hbr_reply_get_bytes(part), hbr_str("WRONGTYPE")))
            failure = hbr_reply_take(job->reply, i);
    }
    if (failure)
        finish_with_reply(copy, failure);
    return failure != NULL;
}

static bool get_limits(const hbr_key_copy *copy, hbr_table_limits *limits)
{
    return copy->table.backend->ops->get_limits(copy->table.backend, copy->table.name, limits);
}

static void set_unsupported(hbr_key_copy *copy, const hbr_reply *type_name)
{
    copy->state.is_unsupported = true;
    (void)snprintf(copy->unsupported_type, sizeof copy->unsupported_type, "%s",
                   hbr_reply_text(type_name));
}

static void add_to_digest(hbr_key_copy *copy, const hbr_reply *string)
{
    copy->state.digest =
        hbr_mix_bits(copy->state.digest ^ hbr_hash_bytes(hbr_reply_get_bytes(string)));
    copy->size += hbr_reply_size(string) + STRING_OVERHEAD_BYTES;
}

/* The reads for the key's own type are those that did not fail with WRONGTYPE. */
static void compute_fingerprint(hbr_key_copy *copy)
{
    const int64_t expire_at = hbr_reply_integer(hbr_reply_at(copy->reply, EXPIRE_AT));
    const hbr_reply *last = hbr_reply_at(copy->reply, hbr_reply_count(copy->reply) - 1);
    copy->state = (hbr_fingerprint){.expire_at = expire_at < 0 ? HBR_NO_EXPIRY : expire_at};
    copy->size = copy->key.size;
    if (expire_at == -2)
        return;
    if (hbr_reply_type(last) == HBR_REPLY_STRING) {
        set_unsupported(copy, last);
        return;
    }
    for (size_t type = 0, dump_index = FIRST_DUMP; type < HBR_KEY_TYPE_COUNT; type++) {
        const bool has_value = hbr_types[type].has_value;
        if (!hbr_types[type].dump_command)
            continue;
        const hbr_reply *content = hbr_reply_at(copy->reply, has_value ? VALUE : dump_index++);
        if (has_value ? hbr_reply_status(content) : !hbr_reply_count(content))
            continue;
        copy->state.type = (hbr_key_type)type;
        copy->content = content;
        if (has_value)
            add_to_digest(copy, content);
        for (size_t i = 0; i < hbr_reply_count(content); i++)
            add_to_digest(copy, hbr_reply_at(content, i));
        return;
    }
}

static hbr_task_done_fn handle_read;

/* The value is read with GETRANGE, so that one far above the limit cannot exhaust memory. */
static void send_read(hbr_key_copy *copy, bool is_long_form)
{
    _Static_assert(HBR_MAX_VALUE == 8388608, "the range must end one byte past the limit");
    static const hbr_bytes range[] = {HBR_LITERAL("0"), HBR_LITERAL("8388608")};
    free_value(&copy->task);
    command_list list = begin_commands(copy, is_long_form ? (size_t)FIRST_DUMP + HBR_KEY_TYPE_COUNT
                                                          : SHORT_FORM_COUNT);
    add_command(&list, "GETRANGE", range, HBR_COUNT(range));
    add_command(&list, "PEXPIRETIME", NULL, 0);
    if (is_long_form) {
        add_command(&list, "STRLEN", NULL, 0);
        for (size_t type = 0; type < HBR_KEY_TYPE_COUNT; type++) {
            if (hbr_types[type].dump_command && !hbr_types[type].has_value)
                add_command(&list, hbr_types[type].dump_command, NULL, 0);
        }
        add_type_check(&list);
    }
    run_commands(&list, (hbr_job){0}, handle_read);
}

static void handle_read(hbr_task *job, void *arg)
{
    (void)job;
    hbr_key_copy *copy = arg;
    if (propagate_failure(copy))
        return;
    copy->reply = hbr_job_take_reply(&copy->child.job);
    const hbr_reply *value = hbr_reply_at(copy->reply, VALUE);
    const bool is_too_large = hbr_reply_size(value) > HBR_MAX_VALUE;
    if (hbr_reply_count(copy->reply) == SHORT_FORM_COUNT &&
        (is_too_large || hbr_reply_status(value))) {
        send_read(copy, true);
    } else if (is_too_large) {
        const int64_t size = hbr_reply_integer(hbr_reply_at(copy->reply, LENGTH));
        finish_with_reply(copy,
                          hbr_reply_new_too_large_error("value", (uint64_t)size, HBR_MAX_VALUE));
    } else {
        compute_fingerprint(copy);
        copy->max_size = (size_t)hbr_max((int64_t)copy->max_size, (int64_t)copy->size);
        copy->may_have_columns = hbr_types[copy->state.type].has_columns;
        finish_with_reply(copy, get_limits(copy, &copy->limits) ? hbr_reply_new_ok() : NULL);
    }
}

static void start_read(hbr_task *task)
{
    send_read(get_copy(task), get_copy(task)->may_have_columns);
}

static void handle_type(hbr_task *job, void *arg)
{
    (void)job;
    hbr_key_copy *copy = arg;
    if (propagate_failure(copy))
        return;
    copy->state = (hbr_fingerprint){.type = HBR_KEY_NONE};
    if (!hbr_type_find(hbr_reply_get_bytes(copy->child.job.reply), &copy->state.type))
        set_unsupported(copy, copy->child.job.reply);
    hbr_task_finish(&copy->task, HBR_OK);
}

static void start_read_type(hbr_task *task)
{
    run_key_command(get_copy(task), "TYPE", handle_type);
}

static void add_value_write(command_list *list, int64_t expire_at)
{
    hbr_key_copy *copy = list->copy;
    hbr_bytes args[] = {hbr_reply_get_bytes(copy->content), HBR_LITERAL("PXAT"), {0}};
    if (expire_at != HBR_NO_EXPIRY)
        args[2] = hbr_number_format(&copy->arena, expire_at);
    add_command(list, hbr_types[copy->state.type].restore_command, args,
                expire_at == HBR_NO_EXPIRY ? 1 : 3);
}

/* For an absent key this adds only the DEL. */
static void add_element_writes(command_list *list, size_t count, int64_t expire_at)
{
    hbr_key_copy *copy = list->copy;
    const hbr_type *type = &hbr_types[copy->state.type];
    const size_t size = copy->size - count * STRING_OVERHEAD_BYTES;
    if (size > HBR_MAX_COMMAND)
        list->refusal = hbr_reply_new_too_large_error(type->name, size, HBR_MAX_COMMAND);
    add_command(list, "DEL", NULL, 0);
    hbr_bytes args[MAX_RESTORE_ARGS];
    for (size_t i = 0, arg_count = 0; i < count; i++) {
        args[arg_count++] = hbr_reply_get_bytes(hbr_reply_at(copy->content, i));
        if (arg_count == MAX_RESTORE_ARGS - MAX_RESTORE_ARGS % type->element_width ||
            i + 1 == count) {
            add_command(list, type->restore_command, args, arg_count);
            arg_count = 0;
        }
    }
    if (expire_at != HBR_NO_EXPIRY) {
        const hbr_bytes time = hbr_number_format(&copy->arena, expire_at);
        add_command(list, "PEXPIREAT", &time, 1);
    }
}

static void handle_write(hbr_task *job, void *arg)
{
    (void)job;
    hbr_key_copy *copy = arg;
    const hbr_reply *reply = copy->child.job.reply;
    copy->is_kept = hbr_reply_type(reply) == HBR_REPLY_NIL;
    if (hbr_reply_type(reply) == HBR_REPLY_STRING)
        set_unsupported(copy, reply);
    if (!propagate_failure(copy))
        hbr_task_finish(&copy->task, HBR_OK);
    free_value(&copy->task);
}

static void send_write(hbr_key_copy *copy, const hbr_table_limits *limits)
{
    const hbr_eval_env env = {(hbr_now() + limits->clock_offset_us) / HBR_MS, limits->max_ttl_ms};
    int64_t expire_at = hbr_convert_expire_at(copy->state.expire_at, &copy->limits, limits);
    const int64_t excess_ms =
        env.max_ttl_ms && expire_at != HBR_NO_EXPIRY ? expire_at - env.now_ms - env.max_ttl_ms : 0;
    if (excess_ms > 0 && excess_ms <= MAX_CLOCK_ERROR_MS)
        expire_at -= excess_ms;
    const bool has_value = hbr_types[copy->state.type].has_value;
    const size_t count = copy->content ? hbr_reply_count(copy->content) : 0;
    /* The type check, DEL, PEXPIREAT, and restores that are each at least half full but one. */
    command_list list = begin_commands(copy, 4 + count / (MAX_RESTORE_ARGS / 2));
    if (copy->mode == HBR_WRITE_REPLACE)
        add_type_check(&list);
    if (has_value)
        add_value_write(&list, expire_at);
    else
        add_element_writes(&list, count, expire_at);
    /* The table itself would write the elements, and refuse only the PEXPIREAT. */
    if (excess_ms > MAX_CLOCK_ERROR_MS && !list.refusal)
        list.refusal = hbr_reply_new_max_ttl_error(&env);
    const bool checks_type = copy->mode == HBR_WRITE_DRY_RUN_REPLACE;
    if ((copy->mode == HBR_WRITE_DRY_RUN || checks_type) && !list.refusal) {
        list.count = 0;
        if (checks_type)
            add_type_check(&list);
        if (!list.count && !copy->arena.failed) {
            hbr_task_finish(&copy->task, HBR_OK);
            return;
        }
    }
    const hbr_job job = {.if_never_written = copy->mode == HBR_WRITE_IF_NEW,
                         .writes_deleted_header = !has_value};
    run_commands(&list, job, handle_write);
}

static void handle_probe(hbr_task *job, void *arg)
{
    (void)job;
    hbr_key_copy *copy = arg;
    hbr_table_limits limits;
    if (propagate_failure(copy))
        return;
    if (get_limits(copy, &limits))
        send_write(copy, &limits);
    else
        finish_with_reply(copy, NULL);
}

/* A backend knows a table's limits only after a first job on it. */
static void start_write(hbr_task *task)
{
    hbr_key_copy *copy = get_copy(task);
    hbr_table_limits limits;
    if (get_limits(copy, &limits))
        send_write(copy, &limits);
    else
        run_key_command(copy, "EXISTS", handle_probe);
}

void hbr_key_copy_read(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                       hbr_task_done_fn *done, void *arg)
{
    static const hbr_task_ops ops = {.start = start_read, .free = free_value};
    copy->task.ops = &ops;
    copy->table = table;
    hbr_task_spawn(parent, &copy->task, done, arg);
}

void hbr_key_copy_read_type(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                            hbr_task_done_fn *done, void *arg)
{
    static const hbr_task_ops ops = {.start = start_read_type, .free = free_value};
    copy->task.ops = &ops;
    copy->table = table;
    hbr_task_spawn(parent, &copy->task, done, arg);
}

void hbr_key_copy_write(hbr_key_copy *copy, hbr_task *parent, hbr_table_ref table,
                        hbr_write_mode mode, hbr_task_done_fn *done, void *arg)
{
    static const hbr_task_ops ops = {.start = start_write, .free = free_value};
    copy->task.ops = &ops;
    copy->table = table;
    copy->mode = mode;
    hbr_task_spawn(parent, &copy->task, done, arg);
}
