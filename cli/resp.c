/*
 * The parser never resynchronizes: after a framing error it cannot tell commands from the bytes of
 * a value. For the same reason it accepts no inline commands between arrays.
 */
#include "resp.h"

#include <hbrest/cache.h>

#include <stdlib.h>

enum {
    MAX_NAME_BYTES = 64, /* HBR_MAX_COMMAND does not count the command's name. */
    MAX_DATA_BYTES = HBR_MAX_COMMAND + MAX_NAME_BYTES,
    INITIAL_CAPACITY = 4096
};

static const char BAD_LINE_ENDING[] = "a line of Redis's protocol must end with CRLF";

/* Consumes one byte of a count or a length. Returns true at the CR that ends it. */
static bool parse_number_byte(cli_resp_parser *parser, char byte, size_t *number)
{
    const bool had_digit = parser->has_digit;
    parser->has_digit = byte >= '0' && byte <= '9';
    if (parser->has_digit)
        *number = *number * 10 + (size_t)(byte - '0');
    else if (!had_digit || (byte != '\r' && byte != '\n'))
        parser->error = "a whole number of 0 or more must follow '*' and '$'";
    else if (byte == '\n')
        parser->error = BAD_LINE_ENDING;
    return !parser->has_digit;
}

static void begin_command(cli_resp_parser *parser, char byte)
{
    if (byte == '\r' || byte == '\n')
        return;
    parser->command_line = parser->line_count + 1;
    parser->args.count = parser->size = 0;
    parser->state = CLI_RESP_EXPECT_COUNT;
    if (byte == '$')
        parser->error = "the previous command has more arguments than its count after '*'";
    else if (byte != '*')
        parser->error = "expected '*' and an argument count; plain commands cannot follow "
                        "commands in Redis's protocol";
}

/* Allocates an argument's memory when its length is known. */
static void begin_argument(cli_resp_parser *parser)
{
    const size_t required = parser->size + parser->remaining_bytes;
    if (required >= parser->capacity) {
        const size_t capacity = required + parser->size / 2 + INITIAL_CAPACITY;
        char *data = realloc(parser->data, capacity);
        if (!data) {
            parser->error = "out of memory";
            return;
        }
        parser->data = data;
        parser->capacity = capacity;
    }
    parser->error = cli_argv_add(&parser->args, hbr_mem(NULL, parser->remaining_bytes));
    parser->state = parser->remaining_bytes ? CLI_RESP_EXPECT_DATA : CLI_RESP_EXPECT_DATA_CR;
}

static void copy_data(cli_resp_parser *parser, hbr_bytes *input)
{
    const size_t size =
        input->size < parser->remaining_bytes ? input->size : parser->remaining_bytes;
    memcpy(parser->data + parser->size, input->data, size);
    for (size_t i = 0; i < size; i++)
        parser->line_count += input->data[i] == '\n';
    *input = hbr_mem(input->data + size, input->size - size);
    parser->size += size;
    parser->remaining_bytes -= size;
    if (!parser->remaining_bytes)
        parser->state = CLI_RESP_EXPECT_DATA_CR;
}

static void expect_next_argument(cli_resp_parser *parser)
{
    parser->state = parser->remaining_args ? CLI_RESP_EXPECT_BULK : CLI_RESP_EXPECT_ARRAY;
}

static void require_byte(cli_resp_parser *parser, char actual, char expected, const char *error)
{
    if (actual != expected)
        parser->error = error;
}

/* Consumes one byte that is not part of an argument. Returns true if it completes a command. */
static bool parse_framing_byte(cli_resp_parser *parser, char byte)
{
    static const char bad_length[] =
        "CRLF does not follow an argument; its length after '$' must be its size in bytes";
    switch (parser->state) {
    case CLI_RESP_EXPECT_ARRAY:
        begin_command(parser, byte);
        break;
    case CLI_RESP_EXPECT_COUNT:
        if (parse_number_byte(parser, byte, &parser->remaining_args))
            parser->state = CLI_RESP_EXPECT_COUNT_LF;
        else if (parser->remaining_args > CLI_MAX_ARGS)
            parser->error = CLI_TOO_MANY_ARGS_ERROR;
        break;
    case CLI_RESP_EXPECT_COUNT_LF:
        require_byte(parser, byte, '\n', BAD_LINE_ENDING);
        expect_next_argument(parser);
        break;
    case CLI_RESP_EXPECT_BULK:
        require_byte(parser, byte, '$',
                     "expected '$' and a length; the command has fewer arguments than its count "
                     "after '*'");
        parser->state = CLI_RESP_EXPECT_LENGTH;
        break;
    case CLI_RESP_EXPECT_LENGTH:
        if (parse_number_byte(parser, byte, &parser->remaining_bytes))
            parser->state = CLI_RESP_EXPECT_LENGTH_LF;
        else if (parser->size + parser->remaining_bytes > MAX_DATA_BYTES)
            parser->error = "the command is longer than the limit of 64 MiB";
        break;
    case CLI_RESP_EXPECT_LENGTH_LF:
        require_byte(parser, byte, '\n', BAD_LINE_ENDING);
        if (!parser->error)
            begin_argument(parser);
        break;
    case CLI_RESP_EXPECT_DATA: /* See copy_data. */
    case CLI_RESP_EXPECT_DATA_CR:
        require_byte(parser, byte, '\r', bad_length);
        parser->state = CLI_RESP_EXPECT_DATA_LF;
        break;
    case CLI_RESP_EXPECT_DATA_LF:
        require_byte(parser, byte, '\n', bad_length);
        parser->remaining_args--;
        expect_next_argument(parser);
        return !parser->remaining_args;
    }
    return false;
}

/* `data` may move until the command is complete, so the arguments get their pointers last. */
static void set_argument_pointers(cli_resp_parser *parser)
{
    const char *next = parser->data;
    for (size_t i = 0; i < parser->args.count; i++) {
        parser->args.items[i].data = next;
        next += parser->args.items[i].size;
    }
}

cli_resp_status cli_resp_parse(cli_resp_parser *parser, hbr_bytes *input)
{
    while (input->size && !parser->error) {
        if (parser->state == CLI_RESP_EXPECT_DATA) {
            copy_data(parser, input);
            continue;
        }
        const char byte = input->data[0];
        const bool complete = parse_framing_byte(parser, byte);
        if (parser->error)
            break;
        *input = hbr_mem(input->data + 1, input->size - 1);
        parser->line_count += byte == '\n';
        if (complete) {
            set_argument_pointers(parser);
            return CLI_RESP_COMMAND;
        }
    }
    return parser->error ? CLI_RESP_ERROR : CLI_RESP_INCOMPLETE;
}

bool cli_resp_finish(cli_resp_parser *parser)
{
    if (!parser->error && parser->state != CLI_RESP_EXPECT_ARRAY)
        parser->error = "the input ends inside a command in Redis's protocol";
    return !parser->error;
}

void cli_resp_release(cli_resp_parser *parser)
{
    cli_argv_release(&parser->args);
    free(parser->data);
}
