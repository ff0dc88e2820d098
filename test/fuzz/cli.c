/* The CLI's parsers of input lines and of the command line. No command is run. */
#include "targets.h"

#include "../../cli/argv.h"
#include "../../cli/escape.h"
#include "../../cli/lines.h"
#include "../../cli/parse.h"
#include "util/buffer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_ARGUMENTS = 16
};

/* After quoting every byte as \xNN, splitting returns the same arguments. */
static void require_argv_round_trip(const cli_argv *argv)
{
    static const char digits[] = "0123456789abcdef";
    hbr_buffer quoted = {0};
    for (size_t i = 0; i < argv->count; i++) {
        hbr_buffer_add_text(&quoted, "\"");
        for (hbr_bytes remaining = argv->items[i]; remaining.size;) {
            const unsigned byte = fuzz_take_byte(&remaining);
            const char escape[] = {'\\', 'x', digits[byte / 16], digits[byte % 16]};
            hbr_buffer_add(&quoted, hbr_mem(escape, sizeof escape));
        }
        hbr_buffer_add_text(&quoted, "\" ");
    }
    cli_argv round_tripped = {0};
    FUZZ_REQUIRE(!cli_argv_split(&round_tripped, quoted.data, quoted.size));
    FUZZ_REQUIRE(round_tripped.count == argv->count);
    for (size_t i = 0; i < argv->count; i++)
        FUZZ_REQUIRE(hbr_bytes_equal(round_tripped.items[i], argv->items[i]));
    cli_argv_release(&round_tripped);
    hbr_buffer_release(&quoted);
}

static void check_split(hbr_bytes line)
{
    char *text = fuzz_copy(line);
    cli_argv argv = {0};
    if (!cli_argv_split(&argv, text, line.size) && argv.count)
        require_argv_round_trip(&argv);
    cli_argv_release(&argv);
    free(text);
}

static void require_escape_round_trip(hbr_bytes bytes)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    cli_print_escaped(out, bytes);
    fclose(out);
    FUZZ_REQUIRE(cli_is_utf8(bytes) == hbr_bytes_are_utf8(bytes));
    FUZZ_REQUIRE(hbr_bytes_are_utf8(hbr_mem(text, size)) && !strpbrk(text, "\r\n\t\x1B"));
    FUZZ_REQUIRE(cli_unescape(text, &size) && hbr_bytes_equal(hbr_mem(text, size), bytes));
    free(text);
}

/* Returns the lines that the CLI reads from `file`, each followed by a line feed. */
static hbr_buffer read_lines(hbr_bytes file)
{
    hbr_buffer found = {0};
    cli_lines lines = {.fd = memfd_create("lines", MFD_CLOEXEC)};
    FUZZ_REQUIRE(!file.size || pwrite(lines.fd, file.data, file.size, 0) == (ssize_t)file.size);
    cli_line line;
    for (cli_lines_state state; (state = cli_lines_next(&lines, &line)) < CLI_LINES_END;) {
        if (state == CLI_LINES_WAIT) {
            cli_lines_fill(&lines);
            continue;
        }
        FUZZ_REQUIRE(state == CLI_LINES_LINE && line.size && !line.text[line.size]);
        hbr_buffer_add(&found, hbr_mem(line.text, line.size));
        hbr_buffer_add_text(&found, "\n");
    }
    close(lines.fd);
    cli_lines_release(&lines);
    return found;
}

/* A file has the same lines with a byte-order mark, CRLF and empty lines. */
void fuzz_line(hbr_bytes input)
{
    hbr_buffer variant = {0};
    hbr_buffer_add_text(&variant, CLI_BYTE_ORDER_MARK);
    for (hbr_bytes remaining = input; remaining.size;) {
        const hbr_bytes line = fuzz_take_until(&remaining, '\n');
        check_split(line);
        hbr_buffer_add(&variant, line);
        hbr_buffer_add_text(&variant, "\r\n\r\n");
    }
    hbr_buffer clean = read_lines(input), other = read_lines(hbr_buffer_get_bytes(&variant));
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_buffer_get_bytes(&clean), hbr_buffer_get_bytes(&other)));
    require_escape_round_trip(input);
    hbr_buffer_release(&other);
    hbr_buffer_release(&clean);
    hbr_buffer_release(&variant);
}

/* `visible_argv` is the argv that `ps` would show after parsing. */
static void require_parsed(const cli_invocation *invocation, char *const *visible_argv,
                           size_t count)
{
    FUZZ_REQUIRE(invocation->url &&
                 invocation->arg_count + invocation->parsed_option_count <= count);
    for (size_t i = 0; i < invocation->arg_count; i++)
        FUZZ_REQUIRE(invocation->args[i].data[invocation->args[i].size] == '\0');
    size_t secret = 0, masked_size = 0;
    for (size_t i = 0; i < invocation->parsed_option_count; i++) {
        const cli_parsed_option *parsed_option = &invocation->parsed_options[i];
        FUZZ_REQUIRE(parsed_option->name &&
                     parsed_option->values[0].data[parsed_option->values[0].size] == '\0');
        if (parsed_option->setting && parsed_option->setting->secret && !parsed_option->from_file)
            secret += parsed_option->values[0].size;
    }
    for (size_t i = 0; i < count; i++) {
        for (const char *next = visible_argv[i]; *next; next++)
            masked_size += *next == '*';
    }
    FUZZ_REQUIRE(masked_size >= secret);
}

/* The input has an argument on each line. */
void fuzz_arguments(hbr_bytes input)
{
    char *argv[MAX_ARGUMENTS + 1] = {fuzz_copy(hbr_str("hbrest"))};
    int argc = 1;
    while (input.size && argc < MAX_ARGUMENTS)
        argv[argc++] = fuzz_copy(fuzz_take_until(&input, '\n'));
    cli_invocation invocation = {0};
    const cli_exit status = cli_parse_command_line(&invocation, argc, argv);
    FUZZ_REQUIRE(status == CLI_DONE || status == CLI_USAGE);
    if (status == CLI_DONE)
        require_parsed(&invocation, argv + 1, (size_t)argc - 1);
    cli_release_invocation(&invocation);
    while (argc)
        free(argv[--argc]);
}
