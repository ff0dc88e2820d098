/* Splitting a line into arguments with redis-cli's quoting. */
#include "argv.h"

#include "escape.h"
#include "lines.h"

#include <stdlib.h>

/* Unquoting only shortens, so `out` never passes `in`. */
typedef struct split_cursor {
    const char *in, *end;
    char *out;
} split_cursor;

static bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* A vertical tab or form feed is skipped between arguments, but does not terminate one. */
static bool ends_unquoted_text(char byte)
{
    return (unsigned char)byte <= '\'' && (byte == ' ' || byte == '\t' || byte == '\n' ||
                                           byte == '\r' || byte == '"' || byte == '\'');
}

/*
 * Consumes an escape sequence, which has at least one byte after the backslash. Returns its value.
 */
static char parse_escape(split_cursor *cursor)
{
    static const char letters[] = {'n', 'r', 't', 'b', 'a'};
    static const char bytes[] = {'\n', '\r', '\t', '\b', '\a'};
    const int byte = cli_parse_hex_escape(cursor->in, (size_t)(cursor->end - cursor->in));
    if (byte >= 0) {
        cursor->in += 4;
        return (char)byte;
    }
    const char letter = cursor->in[1];
    const char *match = memchr(letters, letter, sizeof letters);
    cursor->in += 2;
    return (char)(match ? bytes[match - letters] : letter);
}

static const char *parse_quoted(split_cursor *cursor)
{
    const char quote = *cursor->in++;
    while (cursor->in < cursor->end && *cursor->in != quote) {
        const bool escape = *cursor->in == '\\' && cursor->in + 1 < cursor->end;
        if (escape && (quote == '"' || cursor->in[1] == quote))
            *cursor->out++ = parse_escape(cursor);
        else
            *cursor->out++ = *cursor->in++;
    }
    if (cursor->in == cursor->end)
        return "a quote is not closed";
    cursor->in++;
    return cursor->in == cursor->end || is_space(*cursor->in)
               ? NULL
               : "a space must follow a closing quote";
}

const char *cli_argv_add(cli_argv *argv, hbr_bytes argument)
{
    if (argv->count == CLI_MAX_ARGS)
        return CLI_TOO_MANY_ARGS_ERROR;
    if (argv->count == argv->capacity) {
        const size_t capacity = argv->capacity ? 2 * argv->capacity : 16;
        hbr_bytes *grown = realloc(argv->items, capacity * sizeof *grown);
        if (!grown)
            return "out of memory";
        argv->items = grown;
        argv->capacity = capacity;
    }
    argv->items[argv->count++] = argument;
    return NULL;
}

const char *cli_argv_split(cli_argv *argv, char *text, size_t size)
{
    split_cursor cursor = {text, text + size, text};
    argv->count = 0;
    for (;;) {
        /*
         * redis-cli treats a carriage return as a space, which would run two lines as one command.
         */
        bool has_carriage_return = false;
        for (; cursor.in < cursor.end && is_space(*cursor.in); cursor.in++)
            has_carriage_return = has_carriage_return || *cursor.in == '\r';
        if (cursor.in == cursor.end)
            return NULL;
        if (has_carriage_return && argv->count)
            return CLI_EMBEDDED_CR_ERROR;
        const char *start = cursor.in;
        while (cursor.in < cursor.end && !ends_unquoted_text(*cursor.in))
            cursor.in++;
        cursor.out = text + (cursor.in - text);
        const char *error =
            cursor.in < cursor.end && !is_space(*cursor.in) ? parse_quoted(&cursor) : NULL;
        if (!error)
            error = cli_argv_add(argv, hbr_mem(start, (size_t)(cursor.out - start)));
        if (error)
            return error;
    }
}

void cli_argv_release(cli_argv *argv)
{
    free(argv->items);
}
