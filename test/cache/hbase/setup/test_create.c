/* Creating cache tables. */
#include "client/admin/fixture.h"

#include "support/cache_table.h"

#include <pthread.h>
#include <stdatomic.h>

static void assert_create_result(int line, const char *url, int64_t max_ttl, unsigned flags,
                                 hbr_status status, hbr_cause cause, const char *message_part)
{
    hbr_cache *cache = open_cache(url);
    hbr_error error;
    assert_call_result(line, hbr_cache_create(cache, table, max_ttl, flags, &error), &error, status,
                       cause, message_part);
    hbr_cache_close(cache);
}

#define URL (proxy ? fault_server_get_url(proxy) : test_get_gateway_url())
#define ASSERT_CREATED(max_ttl, flags) \
    assert_create_result(__LINE__, URL, max_ttl, flags, HBR_OK, HBR_CAUSE_NONE, NULL)
#define ASSERT_CREATE_REFUSED(max_ttl, flags, cause, message_part) \
    assert_create_result(__LINE__, URL, max_ttl, flags, HBR_REFUSED, cause, message_part)

START_TEST(test_create_adds_namespace_and_is_idempotent)
{
    char *name_space = test_make_unique_name("admin");
    free(table);
    table = test_format("%s:cache", name_space);
    ASSERT_CREATED(100, HBR_TABLE_STRICT);
    SETTINGS("d", true, 100, true);
    ASSERT_ATTRIBUTE("d", "TTL", "2000");
    ASSERT_ATTRIBUTE("d", "BLOCKSIZE", "8192");
    ASSERT_ATTRIBUTE("hbr", "TTL", "2147483647");
    hbr_cache *cache = open_cache(test_get_gateway_url());
    ASSERT_TABLE_REPLY(cache, "OK", "SET k v");

    use_proxy(forbid_writes, NULL, NULL);
    ASSERT_CREATED(100, HBR_TABLE_STRICT);
    ASSERT_CREATE_REFUSED(100, 0, HBR_CAUSE_EXISTS, "strict, a maximum TTL of 100 s");
    ASSERT_CREATE_REFUSED(0, HBR_TABLE_STRICT, HBR_CAUSE_EXISTS, "other settings");
    ASSERT_TABLE_REPLY(cache, "v", "GET k");

    /* The handle must not keep the old table's maximum. */
    use_client(test_get_gateway_url(), NULL);
    ASSERT_SUCCESS(hbr_op_table_drop(table));
    ck_assert_int_eq(hbr_cache_create(cache, table, 0, 0, NULL), HBR_OK);
    ASSERT_TABLE_REPLY(cache, "OK", "SET k v");
    ASSERT_TABLE_REPLY(cache, "-1", "TTL k");
    hbr_cache_close(cache);
    free(name_space);
}
END_TEST

START_TEST(test_create_refuses_invalid_arguments)
{
    use_proxy(forbid_writes, NULL, NULL);
    use_new_name();
    ASSERT_CREATE_REFUSED(-1, 0, HBR_CAUSE_ARGUMENT, "maximum TTL");
    ASSERT_CREATE_REFUSED(1000000001, 0, HBR_CAUSE_ARGUMENT, "maximum TTL");
    ASSERT_CREATE_REFUSED(0, HBR_TABLE_DRY_RUN, HBR_CAUSE_ARGUMENT, "flag");
    table[1] = '/';
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_ARGUMENT, "not a table name");
    ck_assert_int_eq(hbr_cache_create(NULL, "t", 0, 0, NULL), HBR_REFUSED);
}
END_TEST

START_TEST(test_create_refuses_non_cache_table)
{
    use_proxy(forbid_writes, NULL, NULL);
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_EXISTS, "cache adopt");
    use_new_table("{\"ColumnSchema\":[{\"name\":\"d\"},{\"name\":\"hbr\"},{\"name\":\"x\"}]}");
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_EXISTS, "not a cache");

    use_new_table("{\"ColumnSchema\":[{\"name\":\"d\"},{\"name\":\"hbr\"}]}");
    ASSERT_CREATE_REFUSED(5, 0, HBR_CAUSE_EXISTS, "another maximum TTL");
    use_client(test_get_gateway_url(), NULL);
    ASSERT_SUCCESS(new_cell_put(S("row"), "hbr:a", "1"));
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_EXISTS, "not a cache");
    ASSERT_SUCCESS(hbr_op_delete(table, S("row")));
    ASSERT_SUCCESS(new_cell_put(S("other"), "d:a", "1"));
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_EXISTS, "not a cache");
    ASSERT_SUCCESS(new_cell_put(S("_hbr"), "hbr:settings", "{\"format\":2}"));
    ASSERT_CREATE_REFUSED(0, 0, HBR_CAUSE_FORMAT, "format 2");
}
END_TEST

START_TEST(test_create_records_refused_timestamps)
{
    use_new_table("{\"MUTABILITY\":\"MUTABLE_LATEST\",\"ColumnSchema\":[{\"name\":\"d\"},"
                  "{\"name\":\"hbr\"}]}");
    ASSERT_CREATED(0, 0);
    SETTINGS("d", true, 0, false);
    ASSERT_CREATED(0, 0);
    ASSERT_CREATED(0, HBR_TABLE_STRICT);

    free(table);
    table = test_create_cache_table("admin", TEST_NO_TIMESTAMPS);
    SETTINGS("d", true, 0, false);
}
END_TEST

/* Drops the create's reply (scenario 0), the settings request (1) or its reply (2). */
static void drop_one_message(const struct fault_request *request, struct fault_plan *plan,
                             void *context)
{
    static atomic_int write_count;
    const int scenario = *(const int *)context;
    if (request->method[0] == 'P' && write_count++ == (scenario ? 2 : 0))
        plan->action = scenario == 1 ? FAULT_DROP_REQUEST : FAULT_DROP_REPLY;
}

START_TEST(test_create_resumes_after_interruption)
{
    use_new_name();
    use_proxy(drop_one_message, &_i, NULL);
    assert_create_result(__LINE__, URL, 60, 0, HBR_UNKNOWN, HBR_CAUSE_NONE, NULL);
    ASSERT_CREATED(60, 0);
    SETTINGS("d", false, 60, true);
}
END_TEST

typedef struct concurrent_client {
    pthread_t thread;
    int max_ttl;
    hbr_status status;
    hbr_error error;
} concurrent_client;

static void *create_concurrently(void *arg)
{
    concurrent_client *creator = arg;
    hbr_cache *cache = open_cache(test_get_gateway_url());
    creator->status = hbr_cache_create(cache, table, creator->max_ttl, 0, &creator->error);
    if (creator->status == HBR_OK)
        ASSERT_TABLE_REPLY(cache, "OK", "SET k v");
    hbr_cache_close(cache);
    return NULL;
}

/* Simulates a concurrent create that acts as an alter and so disables the new table. */
static void respond_disabled_once(const struct fault_request *request, struct fault_plan *plan,
                                  void *done)
{
    if (strstr(request->target, "check=put") && !atomic_exchange((atomic_bool *)done, true))
        fault_set_response(plan, 503, "Content-Type: text/plain\r\n",
                           "Unavailable\r\nTableNotEnabledException\r\n");
}

START_TEST(test_create_retries_while_table_is_disabled)
{
    static atomic_bool done;
    use_new_name();
    use_proxy(respond_disabled_once, &done, NULL);
    ASSERT_CREATED(0, 0);
    ck_assert(done);
    SETTINGS("d", false, 0, true);
}
END_TEST

START_TEST(test_concurrent_creates_agree_on_settings)
{
    char *name_space = test_make_unique_name("admin");
    free(table);
    table = test_format("%s:cache", name_space);
    concurrent_client clients[6];
    for (size_t i = 0; i < HBR_COUNT(clients); i++) {
        clients[i].max_ttl = i % 2 ? 100 : 200;
        ck_assert_int_eq(pthread_create(&clients[i].thread, NULL, create_concurrently, &clients[i]),
                         0);
    }
    for (size_t i = 0; i < HBR_COUNT(clients); i++)
        pthread_join(clients[i].thread, NULL);
    const int stored_max_ttl = clients[clients[0].status != HBR_OK].max_ttl;
    for (size_t i = 0; i < HBR_COUNT(clients); i++) {
        const bool should_succeed = clients[i].max_ttl == stored_max_ttl;
        assert_call_result(__LINE__, clients[i].status, &clients[i].error,
                           should_succeed ? HBR_OK : HBR_REFUSED, HBR_CAUSE_EXISTS,
                           should_succeed ? NULL : "maximum TTL");
    }
    SETTINGS("d", false, stored_max_ttl, true);
    ASSERT_ATTRIBUTE("d", "TTL", stored_max_ttl == 100 ? "2000" : "2200");
    free(name_space);
}
END_TEST

static void create_table_first(const struct fault_request *request, struct fault_plan *plan,
                               void *context)
{
    (void)plan, (void)context;
    static atomic_bool done;
    if (is_schema_write(request) && !atomic_exchange(&done, true))
        assert_create_result(__LINE__, test_get_gateway_url(), 0, 0, HBR_OK, HBR_CAUSE_NONE, NULL);
}

START_TEST(test_late_create_restores_existing_ttl)
{
    use_new_name();
    use_proxy(create_table_first, NULL, NULL);
    ASSERT_CREATE_REFUSED(5, 0, HBR_CAUSE_EXISTS, "no maximum TTL");
    ASSERT_ATTRIBUTE("d", "TTL", "2147483647");
    SETTINGS("d", false, 0, true);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache create");
    TCase *tests = add_row_case(suite, "create");
    tcase_add_test(tests, test_create_adds_namespace_and_is_idempotent);
    tcase_add_test(tests, test_create_refuses_invalid_arguments);
    tcase_add_test(tests, test_create_refuses_non_cache_table);
    tcase_add_test(tests, test_create_records_refused_timestamps);
    tcase_add_loop_test(tests, test_create_resumes_after_interruption, 0, 3);
    tcase_add_test(tests, test_create_retries_while_table_is_disabled);
    tcase_add_test(tests, test_concurrent_creates_agree_on_settings);
    tcase_add_test(tests, test_late_create_restores_existing_ttl);
    return suite;
}
