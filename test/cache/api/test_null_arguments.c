/* Every public function accepts NULL for its handles, callbacks, names, arrays and results. */
#include "support/cache_table.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"
#include "support/require.h"
#include "support/text.h"

#include <hbrest/hbrest.h>

#include <glob.h>

#define ASSERT_OK(status) ck_assert_int_eq(status, HBR_OK)
#define ASSERT_REFUSED(status) ck_assert_int_eq(status, HBR_REFUSED)
#define ASSERT_NOT_APPLIED(status) ck_assert_int_eq(status, HBR_NOT_APPLIED)
#define ASSERT_OP(op, expected) ck_assert_int_eq(run_and_free(op), expected)
#define ASSERT_REPLY(reply, expected) ck_assert_int_eq(get_status_and_free(reply), expected)

static const hbr_bytes KEY = {"k", 1}, COLUMN = {"d:q", 3}, EMPTY = {NULL, 0};
static char *table;
static hbr_client *client;
static hbr_cache *cache;

static void create_table(void)
{
    table = test_create_cache_table("null", TEST_PLAIN);
}

static void open_handles(void)
{
    hbr_options *options = hbr_options_new();
    ASSERT_OK(hbr_options_set(options, "timeout", "60", NULL));
    ASSERT_OK(hbr_client_open(&client, test_get_gateway_url(), options, NULL));
    ASSERT_OK(hbr_cache_open(&cache, test_get_gateway_url(), options, NULL));
    hbr_options_free(options);
}

static void close_handles(void)
{
    hbr_client_close(client);
    hbr_cache_close(cache);
}

static hbr_status run_and_free(hbr_op *op)
{
    const hbr_status status = hbr_client_run(client, op);
    hbr_op_free(op);
    return status;
}

static hbr_status get_status_and_free(hbr_reply *reply)
{
    const hbr_status status = hbr_reply_status(reply);
    hbr_reply_free(reply);
    return status;
}

static void fail_on_completion(hbr_op *op, void *arg)
{
    (void)op, (void)arg;
    ck_abort_msg("a refused operation's callback ran");
}

START_TEST(test_client_handle_accepts_null)
{
    hbr_client *unopened = client;
    ASSERT_REFUSED(hbr_client_open(NULL, test_get_gateway_url(), NULL, NULL));
    ASSERT_REFUSED(hbr_client_open(&unopened, NULL, NULL, NULL));
    ck_assert_ptr_null(unopened);
    hbr_op *op = hbr_op_get(table, KEY);
    ASSERT_REFUSED(hbr_client_run(NULL, op));
    ck_assert_int_eq(hbr_op_error(op)->cause, HBR_CAUSE_ARGUMENT);
    ASSERT_REFUSED(hbr_client_submit(NULL, op, fail_on_completion, NULL));
    ASSERT_REFUSED(hbr_client_submit(client, op, NULL, NULL));
    ASSERT_NOT_APPLIED(hbr_client_run(client, NULL));
    ASSERT_NOT_APPLIED(hbr_client_submit(client, NULL, fail_on_completion, NULL));
    ck_assert_int_eq(hbr_client_fd(NULL), -1);
    ck_assert_uint_eq(hbr_client_dispatch(NULL, -1), 0);
    ck_assert_ptr_null(hbr_client_statistics(NULL));
    hbr_client_cancel(NULL, NULL);
    hbr_client_cancel_all(NULL);
    hbr_client_close(NULL);
    hbr_op_free(op);
}
END_TEST

START_TEST(test_operation_constructors_accept_null)
{
    hbr_op *const invalid[] = {
        hbr_op_get(NULL, KEY),
        hbr_op_put(NULL, KEY),
        hbr_op_delete(NULL, KEY),
        hbr_op_delete_version(NULL, KEY, COLUMN, 1),
        hbr_op_replace(NULL, KEY, COLUMN, EMPTY),
        hbr_op_append(NULL, KEY, COLUMN, EMPTY),
        hbr_op_increment(NULL, KEY, COLUMN, 1),
        hbr_op_multiget(NULL, &KEY, 1),
        hbr_op_multiget(table, NULL, 1),
        hbr_op_table_create(NULL),
        hbr_op_table_alter(NULL),
        hbr_op_table_drop(NULL),
        hbr_op_table_exists(NULL),
        hbr_op_table_describe(NULL),
        hbr_op_table_regions(NULL),
        hbr_op_table_check_search(NULL),
        hbr_op_namespace_create(NULL),
        hbr_op_namespace_alter(NULL),
        hbr_op_namespace_drop(NULL),
        hbr_op_namespace_describe(NULL),
    };
    for (size_t i = 0; i < sizeof invalid / sizeof(hbr_op *); i++)
        ck_assert_msg(run_and_free(invalid[i]) == HBR_REFUSED, "operation %zu was not refused", i);
    ASSERT_OP(hbr_op_table_list(NULL), HBR_OK);
    ASSERT_OP(hbr_op_multiget(table, NULL, 0), HBR_OK);
}
END_TEST

START_TEST(test_operation_setters_accept_null)
{
    hbr_op_column(NULL, COLUMN);
    hbr_op_cell(NULL, COLUMN, EMPTY);
    hbr_op_cell_at(NULL, COLUMN, EMPTY, 1);
    hbr_op_time_range(NULL, 0, 1);
    hbr_op_versions(NULL, 1);
    hbr_op_if_equals(NULL, COLUMN, EMPTY);
    hbr_op_if_absent(NULL, COLUMN);
    hbr_op_timeout(NULL, 1);
    hbr_op_up_to(NULL, 1);
    hbr_op_family(NULL, NULL);
    hbr_op_family_attribute(NULL, NULL, NULL, NULL);
    hbr_op_attribute(NULL, NULL, NULL);
    hbr_op_drop_family(NULL, NULL);
    hbr_op_batch_take(NULL, hbr_op_get(table, KEY));
    hbr_op_free(NULL);

    hbr_op *const alters[] = {hbr_op_table_alter(table), hbr_op_table_alter(table),
                              hbr_op_table_alter(table), hbr_op_table_alter(table)};
    hbr_op_family(alters[0], NULL);
    hbr_op_family_attribute(alters[1], "d", NULL, NULL);
    hbr_op_attribute(alters[2], NULL, NULL);
    hbr_op_drop_family(alters[3], NULL);
    for (size_t i = 0; i < sizeof alters / sizeof(hbr_op *); i++)
        ASSERT_OP(alters[i], HBR_REFUSED);
    hbr_op *batch = hbr_op_batch();
    hbr_op_batch_take(batch, NULL);
    ASSERT_OP(batch, HBR_NOT_APPLIED);
}
END_TEST

START_TEST(test_operation_results_accept_null)
{
    ASSERT_NOT_APPLIED(hbr_op_status(NULL));
    ASSERT_NOT_APPLIED(hbr_op_error(NULL)->status);
    ck_assert(!hbr_op_row(NULL) && !hbr_op_row_at(NULL, 0) && !hbr_op_counter(NULL));
    ck_assert(!hbr_op_batch_size(NULL) && !hbr_op_batch_at(NULL, 0) && !hbr_op_info(NULL));
    ck_assert_str_eq(hbr_row_key(NULL).data, "");
    ck_assert(!hbr_row_cells(NULL, NULL) && !hbr_row_find(NULL, COLUMN));
    ck_assert_str_eq(hbr_info_name(NULL).data, "");
    ck_assert(!hbr_info_attributes(NULL, NULL) && !hbr_info_get(NULL, NULL).data);
    ck_assert(!hbr_info_count(NULL) && !hbr_info_part(NULL, 0) && !hbr_info_find(NULL, NULL));

    hbr_op *describe = hbr_op_table_describe(table);
    ASSERT_OK(hbr_client_run(client, describe));
    const hbr_info *info = hbr_op_info(describe);
    ck_assert_ptr_nonnull(hbr_info_attributes(info, NULL));
    ck_assert(!hbr_info_get(info, NULL).data && !hbr_info_find(info, NULL));
    hbr_op_free(describe);
}
END_TEST

START_TEST(test_scan_handle_accepts_null)
{
    hbr_scan_range(NULL, EMPTY, EMPTY);
    hbr_scan_prefix(NULL, KEY);
    hbr_scan_column(NULL, COLUMN);
    hbr_scan_time_range(NULL, 0, 1);
    hbr_scan_versions(NULL, 1);
    hbr_scan_limit(NULL, 1);
    hbr_scan_reverse(NULL);
    hbr_scan_filter(NULL, hbr_filter_prefix(KEY));
    hbr_scan_batch(NULL, 1);
    hbr_scan_prefetch(NULL, 1);
    hbr_scan_bypass_cache(NULL);
    hbr_scan_timeout(NULL, 1);
    hbr_scan_free(NULL);
    ASSERT_NOT_APPLIED(hbr_scan_next(NULL, NULL));
    ASSERT_NOT_APPLIED(hbr_scan_submit(NULL, NULL, NULL));
    ASSERT_NOT_APPLIED(hbr_scan_error(NULL)->status);
    ck_assert_ptr_null(hbr_scan_take(NULL));
}
END_TEST

START_TEST(test_scan_arguments_accept_null)
{
    hbr_scan *const scans[] = {hbr_scan_new(NULL, table), hbr_scan_new(client, NULL),
                               hbr_scan_new(client, table), hbr_scan_new(client, table)};
    ASSERT_REFUSED(hbr_scan_next(scans[0], NULL));
    ASSERT_REFUSED(hbr_scan_next(scans[1], NULL));
    hbr_scan_filter(scans[2], NULL);
    ASSERT_NOT_APPLIED(hbr_scan_next(scans[2], NULL));
    ASSERT_REFUSED(hbr_scan_submit(scans[3], NULL, NULL));
    ASSERT_REFUSED(hbr_scan_error(scans[3])->status);
    ASSERT_OK(hbr_scan_next(scans[3], NULL)); /* The cache's metadata row. */
    for (size_t i = 0; i < sizeof scans / sizeof(hbr_scan *); i++)
        hbr_scan_free(scans[i]);
}
END_TEST

START_TEST(test_filters_accept_null)
{
    hbr_filter *const invalid[] = {
        hbr_filter_row_ranges(NULL, 1),
        hbr_filter_fuzzy_rows(NULL, 1),
        hbr_filter_column_prefixes(NULL, 1),
        hbr_filter_timestamps(NULL, 1),
        hbr_filter_all(NULL, 1),
        hbr_filter_all(NULL, 2),
        hbr_filter_any(NULL, 1),
        hbr_filter_any(NULL, 2),
        hbr_filter_and(NULL, hbr_filter_prefix(KEY)),
        hbr_filter_or(hbr_filter_prefix(KEY), NULL),
        hbr_filter_skip(NULL),
        hbr_filter_while(NULL),
        hbr_filter_parse(EMPTY),
    };
    for (size_t i = 0; i < sizeof invalid / sizeof(hbr_filter *); i++) {
        ck_assert_msg(hbr_filter_error(invalid[i]), "filter %zu has no error", i);
        hbr_filter_free(invalid[i]);
    }
    ASSERT_NOT_APPLIED(hbr_filter_error(NULL)->status);
    hbr_filter_free(NULL);
}
END_TEST

START_TEST(test_cache_handle_accepts_null)
{
    hbr_cache *unopened = cache;
    ASSERT_REFUSED(hbr_cache_open(NULL, test_get_gateway_url(), NULL, NULL));
    ASSERT_REFUSED(hbr_cache_open(&unopened, NULL, NULL, NULL));
    ck_assert_ptr_null(unopened);
    ck_assert_int_eq(hbr_cache_fd(NULL), -1);
    ck_assert_uint_eq(hbr_cache_dispatch(NULL, -1), 0);
    ck_assert_ptr_null(hbr_cache_statistics(NULL));
    hbr_cache_cancel(NULL, NULL);
    hbr_cache_cancel_all(NULL);
    hbr_cache_close(NULL);
}
END_TEST

static void call_with_va_list(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ASSERT_REPLY(hbr_cache_vcommand(NULL, NULL, format, args), HBR_REFUSED);
    va_end(args);
    va_start(args, format);
    ASSERT_NOT_APPLIED(hbr_cache_vsubmit(NULL, NULL, NULL, NULL, format, args));
    va_end(args);
    va_start(args, format);
    hbr_batch_vadd(NULL, format, args);
    va_end(args);
    va_start(args, format);
    ASSERT_REPLY(hbr_session_vcommand(NULL, NULL, format, args), HBR_REFUSED);
    va_end(args);
    va_start(args, format);
    ASSERT_NOT_APPLIED(hbr_session_vsubmit(NULL, NULL, NULL, NULL, format, args));
    va_end(args);
}

START_TEST(test_commands_accept_null)
{
    call_with_va_list(NULL);
    ASSERT_REPLY(hbr_cache_command(NULL, table, "PING"), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_command(cache, NULL, "GET k"), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_command(cache, table, NULL), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_command(cache, table, "GET %s", (const char *)NULL), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_command_argv(NULL, table, 1, &KEY), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_command_argv(cache, table, 1, NULL), HBR_REFUSED);
    ASSERT_NOT_APPLIED(hbr_cache_submit(NULL, table, NULL, NULL, "PING"));
    ASSERT_NOT_APPLIED(hbr_cache_submit_argv(NULL, table, NULL, NULL, 1, &KEY));
    ASSERT_OK(hbr_cache_submit(cache, NULL, NULL, NULL, "GET k"));
    ASSERT_OK(hbr_cache_submit_argv(cache, NULL, NULL, NULL, 1, NULL));
    ck_assert_ptr_null(hbr_command_find(EMPTY));
}
END_TEST

START_TEST(test_sessions_accept_null)
{
    ck_assert_ptr_null(hbr_session_new(NULL));
    hbr_session_free(NULL);
    ASSERT_REPLY(hbr_session_command(NULL, table, "PING"), HBR_REFUSED);
    ASSERT_REPLY(hbr_session_command_argv(NULL, table, 1, &KEY), HBR_REFUSED);
    ASSERT_REPLY(hbr_session_run(NULL, NULL), HBR_REFUSED);
    ASSERT_NOT_APPLIED(hbr_session_submit(NULL, table, NULL, NULL, "PING"));
    ASSERT_NOT_APPLIED(hbr_session_submit_argv(NULL, table, NULL, NULL, 1, &KEY));
    ASSERT_NOT_APPLIED(hbr_session_submit_batch(NULL, NULL, NULL, NULL));

    hbr_session *session = hbr_session_new(cache);
    ASSERT_REPLY(hbr_session_command(session, NULL, "WATCH k"), HBR_REFUSED);
    ASSERT_REPLY(hbr_session_command(session, table, NULL), HBR_REFUSED);
    ASSERT_REPLY(hbr_session_run(session, NULL), HBR_NOT_APPLIED);
    ASSERT_OK(hbr_session_submit_argv(session, NULL, NULL, NULL, 1, NULL));
    ASSERT_OK(hbr_session_submit_batch(session, NULL, NULL, NULL));
    hbr_session_free(session);
}
END_TEST

START_TEST(test_batches_accept_null)
{
    hbr_batch_add(NULL, NULL);
    hbr_batch_add_argv(NULL, 1, NULL);
    hbr_batch_timeout(NULL, 1);
    hbr_batch_free(NULL);
    ASSERT_REPLY(hbr_cache_run(cache, NULL), HBR_NOT_APPLIED);
    ASSERT_OK(hbr_cache_submit_batch(cache, NULL, NULL, NULL));
    hbr_batch *batch = hbr_batch_new(NULL, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, NULL);
    hbr_batch_add_argv(batch, 1, NULL);
    ASSERT_REPLY(hbr_cache_run(cache, batch), HBR_REFUSED);
    ASSERT_REPLY(hbr_cache_run(NULL, batch), HBR_REFUSED);
    ASSERT_NOT_APPLIED(hbr_cache_submit_batch(NULL, batch, NULL, NULL));
    hbr_batch_free(batch);
}
END_TEST

START_TEST(test_replies_accept_null)
{
    ck_assert_int_eq(hbr_reply_type(NULL), HBR_REPLY_ERROR);
    ASSERT_REFUSED(hbr_reply_status(NULL));
    ck_assert_int_eq(hbr_reply_cause(NULL), HBR_CAUSE_ARGUMENT);
    ck_assert_uint_eq(hbr_reply_size(NULL), strlen(hbr_reply_text(NULL)));
    ck_assert(!hbr_reply_integer(NULL) && !hbr_reply_count(NULL) && !hbr_reply_at(NULL, 0));
    ck_assert(!hbr_reply_condition_failed(NULL));
    hbr_reply_free(NULL);
}
END_TEST

static void assert_typed_calls(hbr_cache *handle, const char *name, hbr_status expected)
{
    const hbr_bytes hash = hbr_str("h"), lock = hbr_str("lock");
    hbr_lock_token token;
    ck_assert_int_eq(hbr_cache_set(handle, name, KEY, hbr_str("1"), HBR_NO_TTL, HBR_ALWAYS, NULL),
                     expected);
    ck_assert_int_eq(hbr_cache_get(handle, name, KEY, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_exists(handle, name, KEY, NULL), expected);
    ck_assert_int_eq(hbr_cache_expire(handle, name, KEY, HBR_NO_TTL, NULL), expected);
    ck_assert_int_eq(hbr_cache_ttl(handle, name, KEY, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_incrby(handle, name, KEY, 1, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_del(handle, name, KEY, NULL), expected);
    ck_assert_int_eq(hbr_cache_hset(handle, name, hash, KEY, hbr_str("1"), NULL), expected);
    ck_assert_int_eq(hbr_cache_hget(handle, name, hash, KEY, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_hincrby(handle, name, hash, KEY, 1, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_hgetall(handle, name, hash, NULL, NULL), expected);
    ck_assert_int_eq(hbr_cache_hdel(handle, name, hash, KEY, NULL), expected);
    ck_assert_int_eq(hbr_cache_lock_acquire(handle, name, lock, 600000, &token, NULL), expected);
    ck_assert_int_eq(hbr_cache_lock_extend(handle, name, lock, 600000, &token, NULL), expected);
    ck_assert_int_eq(hbr_cache_lock_release(handle, name, lock, &token, NULL), expected);
}

START_TEST(test_typed_calls_accept_null)
{
    assert_typed_calls(NULL, table, HBR_REFUSED);
    assert_typed_calls(cache, NULL, HBR_REFUSED);
    assert_typed_calls(cache, table, HBR_OK);
    ASSERT_REFUSED(hbr_cache_lock_acquire(cache, table, KEY, 1, NULL, NULL));
    ASSERT_REFUSED(hbr_cache_lock_extend(cache, table, KEY, 1, NULL, NULL));
    ASSERT_REFUSED(hbr_cache_lock_release(cache, table, KEY, NULL, NULL));
}
END_TEST

/* The loop index selects a NULL cache or a NULL table. */
START_TEST(test_table_maintenance_accepts_null)
{
    hbr_cache *handle = _i ? cache : NULL;
    const char *name = _i ? NULL : table;
    hbr_bytes keys[] = {KEY};
    size_t count = 1;
    ASSERT_REFUSED(hbr_cache_create(handle, name, 0, 0, NULL));
    ASSERT_REFUSED(hbr_cache_adopt(handle, name, "d", 0, NULL, NULL, NULL, NULL));
    ASSERT_REFUSED(hbr_cache_adopt(handle, table, NULL, 0, NULL, NULL, NULL, NULL));
    ASSERT_REPLY(hbr_cache_inspect(handle, name, KEY), HBR_REFUSED);
    ASSERT_REFUSED(hbr_cache_sweep(handle, name, 0, NULL, NULL, NULL, NULL));
    ASSERT_REFUSED(hbr_cache_filter_alive(handle, name, keys, &count, NULL));
    ASSERT_REFUSED(hbr_cache_filter_alive(handle, table, NULL, &count, NULL));
    ASSERT_REFUSED(hbr_cache_filter_alive(handle, table, keys, NULL, NULL));
}
END_TEST

START_TEST(test_migrations_accept_null)
{
    hbr_migration_prefix(NULL, KEY);
    hbr_migration_match(NULL, KEY);
    hbr_migration_rate(NULL, 1);
    hbr_migration_confirm_deletions(NULL, true);
    hbr_migration_tolerance(NULL, 1);
    hbr_migration_watch(NULL, NULL, NULL, NULL);
    hbr_migration_free(NULL);
    ASSERT_NOT_APPLIED(hbr_migration_import(NULL, 0, NULL));
    ASSERT_NOT_APPLIED(hbr_migration_export(NULL, 0, NULL));
    ASSERT_NOT_APPLIED(hbr_migration_verify(NULL, HBR_REPAIR_NOTHING, NULL));
    ck_assert_uint_eq(hbr_migration_result(NULL)->keys, 0);
    hbr_migration *migration = hbr_migration_new(NULL, NULL, NULL, NULL);
    ASSERT_REFUSED(hbr_migration_import(migration, 0, NULL));
    hbr_migration_free(migration);
}
END_TEST

START_TEST(test_options_and_statistics_accept_null)
{
    hbr_options *options = hbr_options_new();
    ASSERT_NOT_APPLIED(hbr_options_set(NULL, "timeout", "1", NULL));
    ASSERT_REFUSED(hbr_options_set(options, NULL, "1", NULL));
    ASSERT_REFUSED(hbr_options_set(options, "timeout", NULL, NULL));
    hbr_options_set_log(NULL, HBR_LOG_TRACE, NULL, NULL);
    hbr_options_set_token_source(NULL, NULL, NULL);
    hbr_options_free(NULL);

    hbr_client_close(client);
    hbr_options_set_log(options, HBR_LOG_TRACE, NULL, NULL);
    hbr_options_set_token_source(options, NULL, NULL);
    ASSERT_OK(hbr_options_set(options, "timeout", "60", NULL));
    ASSERT_OK(hbr_client_open(&client, test_get_gateway_url(), options, NULL));
    ASSERT_OP(hbr_op_table_exists(table), HBR_OK);
    hbr_options_free(options);

    hbr_statistics *statistics = hbr_client_statistics(client);
    ck_assert(!hbr_statistics_at(NULL, 0) && !hbr_statistics_find(NULL, "calls"));
    ck_assert_ptr_null(hbr_statistics_find(statistics, NULL));
    hbr_statistics_free(statistics);
    hbr_statistics_free(NULL);
}
END_TEST

/* `declaration` starts at HBR_API. A function without a pointer parameter needs no test. */
static void assert_function_called(const char *declaration, const char *source)
{
    const char *parameters = strchr(declaration, '(');
    if (parameters[strcspn(parameters, "*;")] == ';')
        return;
    const char *name = parameters;
    while (!strchr(" *\n", name[-1]))
        name--;
    char *call = test_format("%.*s(", (int)(parameters - name), name);
    ck_assert_msg(strstr(source, call), "add a call of %s) to " __FILE__, call);
    free(call);
}

START_TEST(test_suite_covers_every_public_function)
{
    char *path = test_get_source_path("test/cache/api/test_null_arguments.c");
    char *source = test_file_read(path, NULL);
    char *directory = test_get_source_path("include/hbrest");
    char *pattern = test_format("%s/*.h", directory);
    glob_t headers;
    ck_assert_int_eq(glob(pattern, 0, NULL, &headers), 0);
    size_t function_count = 0;
    for (size_t i = 0; i < headers.gl_pathc; i++) {
        char *header = test_file_read(headers.gl_pathv[i], NULL);
        for (const char *cursor = header; (cursor = strstr(cursor, "\nHBR_API "));
             cursor++, function_count++)
            assert_function_called(cursor, source);
        free(header);
    }
    ck_assert_uint_gt(function_count, 100);
    globfree(&headers);
    free(pattern);
    free(directory);
    free(source);
    free(path);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("null arguments");
    TCase *tests = tcase_create("calls");
    tcase_add_unchecked_fixture(tests, create_table, NULL);
    tcase_add_checked_fixture(tests, open_handles, close_handles);
    tcase_add_test(tests, test_client_handle_accepts_null);
    tcase_add_test(tests, test_operation_constructors_accept_null);
    tcase_add_test(tests, test_operation_setters_accept_null);
    tcase_add_test(tests, test_operation_results_accept_null);
    tcase_add_test(tests, test_scan_handle_accepts_null);
    tcase_add_test(tests, test_scan_arguments_accept_null);
    tcase_add_test(tests, test_filters_accept_null);
    tcase_add_test(tests, test_cache_handle_accepts_null);
    tcase_add_test(tests, test_commands_accept_null);
    tcase_add_test(tests, test_sessions_accept_null);
    tcase_add_test(tests, test_batches_accept_null);
    tcase_add_test(tests, test_replies_accept_null);
    tcase_add_test(tests, test_typed_calls_accept_null);
    tcase_add_loop_test(tests, test_table_maintenance_accepts_null, 0, 2);
    tcase_add_test(tests, test_migrations_accept_null);
    tcase_add_test(tests, test_options_and_statistics_accept_null);
    tcase_add_test(tests, test_suite_covers_every_public_function);
    suite_add_tcase(suite, tests);
    return suite;
}
