#include "cache/command/key_iterator.h"

enum {
    MAX_RESTARTS = 3
};

static hbr_key_iterator *get_iterator(hbr_task *task)
{
    return HBR_CONTAINER_OF(task, hbr_key_iterator, task);
}

static hbr_bytes get_cursor(const hbr_key_iterator *iterator)
{
    return iterator->page ? hbr_reply_get_bytes(hbr_reply_at(iterator->page, 0)) : hbr_str("0");
}

static bool has_keys(const hbr_key_iterator *iterator)
{
    return iterator->page && iterator->key_index < hbr_reply_count(hbr_reply_at(iterator->page, 1));
}

bool hbr_key_iterator_has_ended(const hbr_key_iterator *iterator)
{
    return iterator->page && !has_keys(iterator) &&
           hbr_bytes_equal_ignore_case(get_cursor(iterator), "0");
}

static void set_page(hbr_key_iterator *iterator, hbr_reply *page)
{
    hbr_reply_free(iterator->page);
    iterator->page = page;
    iterator->key_index = 0;
    iterator->failure_count = 0;
}

static hbr_task_fn start_scan;

static void handle_page(hbr_task *scan, void *arg)
{
    (void)scan;
    hbr_key_iterator *iterator = arg;
    hbr_task *task = &iterator->task;
    const uint64_t connection_count = iterator->connection_count ? *iterator->connection_count : 0;
    hbr_error error;
    if (hbr_reply_get_error(iterator->scan.job.reply, &error)) {
        if (error.status == HBR_REFUSED || !iterator->retry_policy ||
            !hbr_task_retry(task, iterator->retry_policy, &iterator->failure_count, start_scan))
            hbr_task_fail(task, &error);
    } else if (!iterator->page || iterator->page_connection_count == connection_count) {
        set_page(iterator, hbr_job_take_reply(&iterator->scan.job));
        iterator->page_connection_count = connection_count;
        hbr_task_report_progress(task);
        hbr_task_finish(task, HBR_OK);
    } else if (iterator->restart_count++ < MAX_RESTARTS) {
        set_page(iterator, NULL);
        start_scan(task);
    } else {
        hbr_fail(&error, HBR_NOT_APPLIED, HBR_CAUSE_NETWORK,
                 "the connection to Redis was lost %d times during one SCAN of its keys",
                 MAX_RESTARTS + 1);
        hbr_task_fail(task, &error);
    }
}

static void start_scan(hbr_task *task)
{
    hbr_key_iterator *iterator = get_iterator(task);
    const hbr_bytes argv[] = {hbr_str("SCAN"),  get_cursor(iterator),
                              hbr_str("MATCH"), iterator->pattern,
                              hbr_str("COUNT"), hbr_str(iterator->page_size)};
    memcpy(iterator->argv, argv, sizeof iterator->argv);
    hbr_reply *invalid = hbr_command_parse(&iterator->command, HBR_COUNT(argv), iterator->argv);
    hbr_error error;
    if (invalid) {
        hbr_reply_get_error(invalid, &error);
        hbr_reply_free(invalid);
        hbr_task_fail(task, &error);
        return;
    }
    hbr_child_job_spawn(task, &iterator->scan, iterator->table,
                        (hbr_job){.commands = &iterator->command, .count = 1}, handle_page,
                        iterator);
}

static void free_page(hbr_task *task)
{
    set_page(get_iterator(task), NULL);
    get_iterator(task)->restart_count = 0;
}

void hbr_key_iterator_fetch(hbr_key_iterator *iterator, hbr_task *parent, hbr_task_done_fn *done,
                            void *arg)
{
    static const hbr_task_ops ops = {.start = start_scan, .free = free_page};
    if (hbr_task_is_pending(&iterator->task) || has_keys(iterator) ||
        hbr_key_iterator_has_ended(iterator))
        return;
    iterator->task.ops = &ops;
    hbr_task_spawn(parent, &iterator->task, done, arg);
}

bool hbr_key_iterator_next(hbr_key_iterator *iterator, hbr_bytes *key)
{
    if (!has_keys(iterator))
        return false;
    const hbr_reply *keys = hbr_reply_at(iterator->page, 1);
    *key = hbr_reply_get_bytes(hbr_reply_at(keys, iterator->key_index++));
    return true;
}

void hbr_key_iterator_reset(hbr_key_iterator *iterator)
{
    if (iterator->task.ops)
        hbr_task_free(&iterator->task);
}
