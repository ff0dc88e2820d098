/* Timeouts and cancellation of batches and of calls that share a request. */
#include "fixture.h"

#include "client/core/op.h"
#include "loop/admission.h"

#include <stdatomic.h>
#include <stdio.h>

static atomic_uint hanging_count;

static void hang_deletes(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    (void)context;
    if (strcmp(request->method, "DELETE") == 0) {
        plan->action = FAULT_HANG;
        hanging_count++;
    }
}

START_TEST(test_cancelled_batch_reports_each_member)
{
    const hbr_bytes a = new_key(0), b = new_key(0);
    use_proxy(hang_deletes, NULL, NULL);
    hbr_op *batch = BATCH(new_cell_put(a, "f:a", "1"), hbr_op_delete(table, a),
                          new_cell_put(a, "f:a", "2"), hbr_op_delete(table, b));
    submit_detached(batch);
    while (hanging_count < 2)
        hbr_client_dispatch(client, 5);
    cancel_and_wait(batch);
    ASSERT_OUTCOME(batch, HBR_UNKNOWN);
    const hbr_status expected[] = {HBR_OK, HBR_UNKNOWN, HBR_NOT_APPLIED, HBR_UNKNOWN};
    for (size_t i = 0; i < HBR_COUNT(expected); i++)
        ASSERT_OUTCOME(hbr_op_batch_at(batch, i), expected[i]);
    hbr_op_free(batch);
}
END_TEST

static struct {
    size_t item_count;
    int64_t deadline;
} progress;

static void copy_progress(void *arg)
{
    const hbr_op *op = arg;
    progress.item_count = op->progress_count;
    progress.deadline = hbr_task_get_deadline(&op->task);
}

/* The hanging delete keeps the batch running, so that its deadline can be read. */
START_TEST(test_progress_renews_only_default_timeout)
{
    use_proxy(hang_deletes, NULL, NULL);
    hbr_op *batch = BATCH(hbr_op_delete(table, new_key(0)));
    for (int i = 0; i < 1000; i++)
        hbr_op_batch_take(batch, new_cell_put(new_key(0), "f:a", "1"));
    submit_detached(_i ? with_timeout(batch, 60000) : batch);
    const int64_t max_initial_deadline = hbr_now() + 60 * HBR_SECOND;
    while (progress.item_count < 1000 && !hbr_client_dispatch(client, 5))
        hbr_run_on_loop(client->loop, copy_progress, batch);
    ck_assert((progress.deadline > max_initial_deadline) == !_i);
    cancel_and_wait(batch);
    hbr_op_free(batch);
}
END_TEST

enum {
    OP_COUNT = 40
};

static hbr_bytes format_key(const char *prefix, size_t index)
{
    static char key[32];
    (void)snprintf(key, sizeof key, "%s%zu", prefix, index);
    return S(key);
}

static void delay_table_requests(const struct fault_request *request, struct fault_plan *plan,
                                 void *context)
{
    (void)context;
    if (strstr(request->target, table))
        plan->delay_ms = 150;
}

static hbr_op *new_mergeable_op(int kind, size_t index)
{
    if (kind == 2)
        return hbr_op_increment(table, S("late"), S("f:n"), 1);
    return kind ? hbr_op_get(table, S("late"))
                : new_cell_put(format_key("late", index), "f:a", "1");
}

START_TEST(test_timeout_fails_no_merged_call)
{
    hbr_op *ops[OP_COUNT];
    ASSERT_SUCCESS(new_cell_put(S("late"), "f:a", "1"));
    use_proxy(delay_table_requests, NULL, NULL);
    for (size_t i = 0; i < OP_COUNT; i++)
        ops[i] = with_timeout(new_mergeable_op(_i, i), i % 2 ? 60000 : 100);
    run_together(ops, OP_COUNT);
    for (size_t i = 0; i < OP_COUNT; i++) {
        if (i % 2)
            ASSERT_OUTCOME(ops[i], HBR_OK);
        else
            ck_assert_int_eq(hbr_op_error(ops[i])->cause, HBR_CAUSE_TIMEOUT);
        if (_i == 0 && hbr_op_status(ops[i]) == HBR_NOT_APPLIED)
            ASSERT_READ(hbr_op_get(table, format_key("late", i)), "");
        hbr_op_free(ops[i]);
    }
}
END_TEST

enum {
    SHORT_TIMEOUT_MS = 4000
};

static void delay_first_get(const struct fault_request *request, struct fault_plan *plan,
                            void *context)
{
    static atomic_uint get_count;
    (void)context;
    if (strstr(request->target, "/multiget") && !get_count++)
        plan->delay_ms = SHORT_TIMEOUT_MS / 2;
}

static void record_slow_write(void *loop)
{
    hbr_admission_record_write(loop, SHORT_TIMEOUT_MS * HBR_MS, true);
}

/* After the first get, too little of SHORT_TIMEOUT_MS remains for a write. */
static void use_slow_gateway(void)
{
    use_proxy(delay_first_get, NULL, NULL);
    hbr_run_on_loop(client->loop, record_slow_write, client->loop);
}

START_TEST(test_batch_withholds_write_near_deadline)
{
    const hbr_bytes row = new_key(0);
    use_slow_gateway();
    hbr_op *batch = BATCH(hbr_op_get(table, row), hbr_op_append(table, row, S("f:a"), S("1")));
    ASSERT_FAILURE(with_timeout(batch, SHORT_TIMEOUT_MS), HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
                   "too little time");
    ASSERT_READ(hbr_op_get(table, row), "");
}
END_TEST

START_TEST(test_shared_write_omits_increment_near_deadline)
{
    const hbr_bytes row = new_key(0);
    use_slow_gateway();
    hbr_op *const ops[] = {
        with_timeout(hbr_op_increment(table, row, S("f:n"), 10), SHORT_TIMEOUT_MS),
        hbr_op_increment(table, row, S("f:n"), 1),
    };
    run_together(ops, HBR_COUNT(ops));
    ASSERT_ERROR(ops[0], HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT, "too little time");
    ASSERT_OUTCOME(ops[1], HBR_OK);
    ck_assert_int_eq(hbr_op_counter(ops[1]), 1);
    hbr_op_free(ops[0]);
    hbr_op_free(ops[1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("timeouts");
    TCase *batches = add_row_case(suite, "batches");
    tcase_add_test(batches, test_cancelled_batch_reports_each_member);
    tcase_add_loop_test(batches, test_progress_renews_only_default_timeout, 0, 2);
    tcase_add_test(batches, test_batch_withholds_write_near_deadline);
    TCase *merging = add_row_case(suite, "merging");
    tcase_add_loop_test(merging, test_timeout_fails_no_merged_call, 0, 3);
    tcase_add_test(merging, test_shared_write_omits_increment_near_deadline);
    return suite;
}
