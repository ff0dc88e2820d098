/* The parser of Redis's protocol. */
#include "../../cli/resp.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"
#include "util/buffer.h"

enum {
    COMMAND_COUNT = 5,
    MAX_ARGS = 4,
    MAX_ARG_BYTES = 24
};

struct command {
    char data[MAX_ARGS][MAX_ARG_BYTES];
    size_t sizes[MAX_ARGS];
    size_t arg_count;
    size_t end_offset; /* In the encoded stream. */
};

/* The arguments consist mostly of the protocol's own framing bytes. */
static void generate_command(struct command *command, hbr_buffer *stream,
                             struct test_random *random)
{
    static const char alphabet[] = "\r\n\r\n*$01 \xFF";
    command->arg_count = 1 + test_random_below(random, MAX_ARGS);
    hbr_buffer_printf(stream, "*%zu\r\n", command->arg_count);
    for (size_t i = 0; i < command->arg_count; i++) {
        command->sizes[i] = test_random_below(random, MAX_ARG_BYTES);
        for (size_t j = 0; j < command->sizes[i]; j++)
            command->data[i][j] = alphabet[test_random_below(random, sizeof alphabet)];
        hbr_buffer_printf(stream, "$%zu\r\n", command->sizes[i]);
        hbr_buffer_add(stream, hbr_mem(command->data[i], command->sizes[i]));
        hbr_buffer_add_text(stream, "\r\n");
    }
    command->end_offset = stream->size;
}

static void assert_command_equal(const cli_argv *actual, const struct command *expected)
{
    TEST_REQUIRE(actual->count == expected->arg_count, "parsed %zu arguments", actual->count);
    for (size_t i = 0; i < actual->count; i++)
        TEST_REQUIRE(
            hbr_bytes_equal(actual->items[i], hbr_mem(expected->data[i], expected->sizes[i])),
            "argument %zu differs", i);
}

static void check_prefix(hbr_bytes prefix, const struct command *commands,
                         struct test_random *random)
{
    cli_resp_parser parser = {0};
    size_t count = 0;
    for (size_t offset = 0; offset < prefix.size;) {
        hbr_bytes chunk =
            hbr_mem(prefix.data + offset, 1 + test_random_below(random, prefix.size - offset));
        offset += chunk.size;
        while (cli_resp_parse(&parser, &chunk) == CLI_RESP_COMMAND)
            assert_command_equal(&parser.args, &commands[count++]);
        TEST_REQUIRE(!parser.error, "offset %zu: %s", offset, parser.error);
    }
    const size_t parsed_size = count ? commands[count - 1].end_offset : 0;
    TEST_REQUIRE(parsed_size <= prefix.size &&
                     (count == COMMAND_COUNT || commands[count].end_offset > prefix.size),
                 "parsed %zu commands in %zu bytes", count, prefix.size);
    TEST_REQUIRE(cli_resp_finish(&parser) == (parsed_size == prefix.size),
                 "wrong truncation check at %zu bytes", prefix.size);
    cli_resp_release(&parser);
}

START_TEST(test_prefix_yields_only_complete_commands)
{
    struct test_random random = test_random_create((uint64_t)_i);
    struct command commands[COMMAND_COUNT];
    hbr_buffer stream = {0};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        generate_command(&commands[i], &stream, &random);
    for (size_t size = 0; size <= stream.size; size++)
        check_prefix(hbr_mem(stream.data, size), commands, &random);
    hbr_buffer_release(&stream);
}
END_TEST

START_TEST(test_malformed_input_is_permanent_error)
{
    static const char *const cases[][2] = {
        {"*\r\n", "whole number"},
        {"*-1\r\n", "whole number"},
        {"*1\r\n$-1\r\n", "whole number"},
        {"*1 \r\n", "whole number"},
        {"*1\n", "end with CRLF"},
        {"*1\r\n$1\rx", "end with CRLF"},
        {"*1\r\n:1\r\n", "expected '$'"},
        {"*2\r\n$1\r\na\r\n*1\r\n", "fewer arguments"},
        {"*1\r\n$1\r\n\xC3\xA9\r\n", "size in bytes"},
        {"*1\r\n$2\r\na\r\n", "size in bytes"},
        {"*4194305\r\n", "more arguments than the limit"},
        {"*1\r\n$99999999999999999999999\r\n", "limit of 64 MiB"},
        {"DEL k\r\n", "expected '*'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cli_resp_parser parser = {0};
        hbr_bytes input = hbr_str(cases[i][0]), valid = hbr_str("*1\r\n$4\r\nPING\r\n");
        ck_assert_int_eq(cli_resp_parse(&parser, &input), CLI_RESP_ERROR);
        ck_assert_msg(strstr(parser.error, cases[i][1]), "case %zu: %s", i, parser.error);
        ck_assert_int_eq(cli_resp_parse(&parser, &valid), CLI_RESP_ERROR);
        cli_resp_release(&parser);
    }
}
END_TEST

START_TEST(test_memory_does_not_grow_with_command_count)
{
    cli_resp_parser parser = {0};
    size_t initial_capacity = 0;
    for (uint64_t i = 0; i < 10000; i++) {
        hbr_bytes input = hbr_str("*2\r\n$3\r\nGET\r\n$3\r\na\nb\r\n");
        TEST_REQUIRE(cli_resp_parse(&parser, &input) == CLI_RESP_COMMAND, "%s", parser.error);
        TEST_REQUIRE(parser.command_line == 1 + 6 * i, "wrong line number");
        initial_capacity = i ? initial_capacity : parser.capacity + parser.args.capacity;
    }
    ck_assert_uint_eq(parser.capacity + parser.args.capacity, initial_capacity);
    cli_resp_release(&parser);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cli resp");
    TCase *tests = tcase_create("parser");
    tcase_add_loop_test(tests, test_prefix_yields_only_complete_commands, 0, 10);
    tcase_add_test(tests, test_malformed_input_is_permanent_error);
    tcase_add_test(tests, test_memory_does_not_grow_with_command_count);
    suite_add_tcase(suite, tests);
    return suite;
}
