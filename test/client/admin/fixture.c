#include "fixture.h"

#include "util/buffer.h"

void use_new_name(void)
{
    free(table);
    table = test_make_unique_name("admin");
}

void use_new_table(const char *schema)
{
    free(table);
    table = test_create_table_from_schema("admin", schema);
}

hbr_op *with_family(hbr_op *op, const char *family)
{
    hbr_op_family(op, family);
    return op;
}

hbr_op *with_attribute(hbr_op *op, const char *family, const char *name, const char *value)
{
    if (family)
        hbr_op_family_attribute(op, family, name, value);
    else
        hbr_op_attribute(op, name, value);
    return op;
}

hbr_op *without_family(hbr_op *op, const char *family)
{
    hbr_op_drop_family(op, family);
    return op;
}

hbr_op *run_successfully(hbr_op *op)
{
    hbr_client_run(client, op);
    ASSERT_OUTCOME(op, HBR_OK);
    return op;
}

char *get_schema_json(void)
{
    char *target = test_format("/%s/schema", table);
    char *schema = NULL;
    ck_assert_int_eq(test_send_gateway_request("GET", target, NULL, &schema), 200);
    free(target);
    return schema;
}

void assert_schema_equals(char *expected)
{
    char *actual = get_schema_json();
    ck_assert_str_eq(actual, expected);
    free(actual);
    free(expected);
}

void assert_table_attribute(int line, const char *family, const char *name, const char *value)
{
    hbr_op *op = run_successfully(hbr_op_table_describe(table));
    const hbr_info *info = hbr_op_info(op);
    const char *found = hbr_info_get(family ? hbr_info_find(info, family) : info, name).data;
    TEST_REQUIRE(found && value ? strcmp(found, value) == 0 : found == value,
                 "line %d: %s is %s, not %s", line, name, found ? found : "absent",
                 value ? value : "absent");
    hbr_op_free(op);
}

void forbid_writes(const struct fault_request *request, struct fault_plan *plan, void *context)
{
    (void)plan, (void)context;
    TEST_REQUIRE(strcmp(request->method, "GET") == 0 || strstr(request->target, "/scanner"),
                 "%s %s was sent", request->method, request->target);
}

bool is_schema_write(const struct fault_request *request)
{
    return request->method[0] == 'P' && strstr(request->target, "/schema");
}

hbr_cache *open_cache(const char *url)
{
    hbr_options *options = hbr_options_new();
    hbr_cache *cache = NULL;
    ck_assert_int_eq(hbr_options_set(options, "timeout", "60", NULL), HBR_OK);
    ck_assert_int_eq(hbr_options_set(options, "sweep", "no", NULL), HBR_OK);
    ck_assert_int_eq(hbr_cache_open(&cache, url, options, NULL), HBR_OK);
    hbr_options_free(options);
    return cache;
}

static void add_reply(hbr_buffer *text, const hbr_reply *reply)
{
    if (hbr_reply_type(reply) == HBR_REPLY_INTEGER)
        hbr_buffer_add_integer(text, hbr_reply_integer(reply));
    else
        hbr_buffer_add(text, hbr_mem(hbr_reply_text(reply), hbr_reply_size(reply)));
}

void assert_cache_reply(int line, hbr_reply *reply, const char *text)
{
    hbr_buffer actual = {0};
    add_reply(&actual, reply);
    for (size_t i = 0; i < hbr_reply_count(reply); i++) {
        hbr_buffer_add_text(&actual, i ? " " : "");
        add_reply(&actual, hbr_reply_at(reply, i));
    }
    TEST_REQUIRE(strcmp(hbr_buffer_get_text(&actual), text) == 0,
                 "line %d: expected '%s', got '%s'", line, text, actual.data);
    hbr_buffer_release(&actual);
    hbr_reply_free(reply);
}

void assert_call_result(int line, hbr_status actual, const hbr_error *error, hbr_status status,
                        hbr_cause cause, const char *message_part)
{
    TEST_REQUIRE(
        actual == status && (!message_part || (error->status == status && error->cause == cause &&
                                               strstr(error->message, message_part))),
        "line %d: expected %s, cause %d, '%s'; got %s, cause %d, '%s'", line,
        hbr_status_name(status), (int)cause, message_part ? message_part : "",
        hbr_status_name(actual), actual ? (int)error->cause : 0, actual ? error->message : "");
}

void assert_table_settings(int line, const char *family, bool strict, int max_ttl, bool timestamps)
{
    char *cell =
        test_format("hbr:settings={\"format\":1,\"family\":\"%s\",\"strict\":%s,"
                    "\"max_ttl\":%d,\"client_timestamps\":%s}",
                    family, strict ? "true" : "false", max_ttl, timestamps ? "true" : "false");
    assert_read(line, with_column(hbr_op_get(table, S("_hbr")), "hbr:settings"), cell);
    free(cell);
}
