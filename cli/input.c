/* Detecting the format of the input, and passing its bytes to the parser for that format. */
#include "input.h"

/* Whether `text` starts with `prefix` and a digit. */
static bool has_numbered_prefix(const char *text, const char *prefix)
{
    const size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 && text[size] >= '0' && text[size] <= '9';
}

static cli_input_status fail_read(cli_input_record *record, uint64_t line, const char *error)
{
    *record = (cli_input_record){.line = line, .error = error};
    return CLI_INPUT_ERROR;
}

static cli_input_status read_resp(cli_input *input, cli_input_record *record)
{
    cli_resp_parser *parser = &input->resp;
    if (input->lines.failed)
        return fail_read(record, 0, input->lines.error);
    hbr_bytes unread = cli_lines_get_unread(&input->lines);
    const size_t size = unread.size;
    const cli_resp_status status = cli_resp_parse(parser, &unread);
    cli_lines_consume(&input->lines, size - unread.size);
    if (status == CLI_RESP_COMMAND) {
        *record = (cli_input_record){&parser->args, parser->size, parser->command_line,
                                     parser->line_count, NULL};
        return CLI_INPUT_COMMAND;
    }
    if (status == CLI_RESP_INCOMPLETE && !input->lines.ended)
        return CLI_INPUT_WAIT;
    return cli_resp_finish(parser) ? CLI_INPUT_END
                                   : fail_read(record, parser->command_line, parser->error);
}

/* Gives the parser the array header that was read as a line, without its line ending. */
static cli_input_status begin_resp(cli_input *input, cli_line header, cli_input_record *record)
{
    hbr_bytes parts[] = {hbr_mem(header.text, header.size), hbr_str("\r\n")};
    input->is_resp = true;
    input->resp.line_count = input->lines.number - 1;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        (void)cli_resp_parse(&input->resp, &parts[i]);
    return read_resp(input, record);
}

static cli_input_status parse_line(cli_input *input, cli_line line, cli_input_record *record)
{
    const uint64_t number = input->lines.number;
    if (has_numbered_prefix(line.text, "*"))
        return begin_resp(input, line, record);
    if (has_numbered_prefix(line.text + strspn(line.text, " \t"), "$"))
        return fail_read(record, number,
                         "this is an argument in Redis's protocol, but no line with '*' and an "
                         "argument count starts its command");
    if (has_numbered_prefix(line.text, "REDIS"))
        return fail_read(record, number,
                         "this is an RDB file; load it into Redis and use 'hbrest cache import'");
    const char *error = cli_argv_split(&input->argv, line.text, line.size);
    *record = (cli_input_record){&input->argv, line.size, number, number, NULL};
    return error ? fail_read(record, number, error) : CLI_INPUT_COMMAND;
}

cli_input_status cli_input_read(cli_input *input, cli_input_record *record)
{
    if (input->is_resp)
        return read_resp(input, record);
    cli_line line = {0};
    switch (cli_lines_next(&input->lines, &line)) {
    case CLI_LINES_LINE:
        return parse_line(input, line, record);
    case CLI_LINES_TOO_LONG:
        return fail_read(record, input->lines.number, input->lines.error);
    case CLI_LINES_FAILED:
        return fail_read(record, 0, input->lines.error);
    case CLI_LINES_WAIT:
        return CLI_INPUT_WAIT;
    case CLI_LINES_END:
        break;
    }
    return CLI_INPUT_END;
}

void cli_input_release(cli_input *input)
{
    cli_lines_release(&input->lines);
    cli_argv_release(&input->argv);
    cli_resp_release(&input->resp);
}
