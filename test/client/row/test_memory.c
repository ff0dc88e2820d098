/* Fails each allocation of each operation, one at a time. The program is linked with --wrap. */
#include "fixture.h"

#include <stdatomic.h>

/* The allocation that brings this to 0 fails. Below that, none does. */
static atomic_long countdown;

static bool should_fail(void)
{
    return --countdown == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    return should_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return should_fail() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return should_fail() ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum {
    DELETE_ROW_IF = KIND_COUNT,
    DELETE_COLUMNS_IF,
    DELETE_THEN_PUT,
    ALL_KIND_COUNT
};

static hbr_op *new_test_op(int kind, hbr_bytes row)
{
    if (kind < KIND_COUNT)
        return new_op(kind, table, row, kind < PUT || kind == DELETE ? "f:a" : "f:b");
    if (kind == DELETE_THEN_PUT) {
        hbr_op *batch = hbr_op_batch();
        hbr_op_batch_take(batch, with_up_to(hbr_op_delete(table, row), HBR_LATEST - 2));
        hbr_op_batch_take(batch, new_cell_put(row, "f:a", "2"));
        return batch;
    }
    hbr_op *delete = with_condition(hbr_op_delete(table, row), "f:a", "1");
    return kind == DELETE_ROW_IF ? delete : with_column(with_column(delete, "f:a"), "g:a");
}

/* Returns whether the operation reached the allocation with that `number`. */
static bool run_with_failing_allocation(int kind, hbr_bytes row, long number)
{
    ASSERT_SUCCESS(new_cell_put(row, "f:a", "1"));
    countdown = number;
    hbr_op *op = new_test_op(kind, row);
    const hbr_status status = hbr_client_run(client, op);
    const bool reached = atomic_exchange(&countdown, 0) <= 0;
    TEST_REQUIRE(status == HBR_OK || (reached && hbr_op_error(op)->cause == HBR_CAUSE_MEMORY),
                 "kind %d, allocation %ld: %s", kind, number, hbr_op_error(op)->message);
    hbr_op_free(op);
    if (status == HBR_NOT_APPLIED && kind >= PUT)
        ASSERT_READ(hbr_op_get(table, row), "f:a=1");
    return reached;
}

START_TEST(test_allocation_failure_reports_correct_outcome)
{
    long number = 1;
    while (run_with_failing_allocation(_i, new_key(_i == GET || _i == DELETE), number))
        number++;
    ck_assert_int_gt(number, 3);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    tcase_add_loop_test(add_row_case(suite, "allocations"),
                        test_allocation_failure_reports_correct_outcome, 0, ALL_KIND_COUNT);
    return suite;
}
