/* Format strings: spaces separate arguments, and what a conversion inserts is always data. */
#include "cache/api/format.h"

#include "cache/command/number.h"
#include "util/error.h"

#include <hbrest/cache.h>

#include <stdio.h>

enum {
    MAX_CONVERSION_BYTES = 32,
    MAX_WIDTH_DIGITS = 3,
    MAX_NUMBER_BYTES = 1400 /* The largest double at the largest precision. */
};

typedef struct format_parser {
    const char *cursor;
    va_list args;
    hbr_arena *arena;
    hbr_error *error;
} format_parser;

/* A number's conversion, as in %-8.3lld. */
typedef struct conversion {
    char prefix[MAX_CONVERSION_BYTES + 3]; /* Up to the length modifier. */
    hbr_bytes length;
    char specifier;
} conversion;

static hbr_status refuse_format(const format_parser *parser, const char *reason)
{
    return hbr_fail(parser->error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "%s in the format at '%.12s'",
                    reason, parser->cursor);
}

/* Returns the conversion's size, or 0 if it is too long or too wide. */
static size_t parse_conversion(conversion *spec, const char *start)
{
    static const char digits[] = "0123456789";
    const char *cursor = start + 1;
    cursor += strspn(cursor, "#0-+ ");
    const size_t width = strspn(cursor, digits);
    cursor += width;
    const size_t precision = *cursor == '.' ? strspn(++cursor, digits) : 0;
    cursor += precision;
    const size_t size = (size_t)(cursor - start);
    if (width > MAX_WIDTH_DIGITS || precision > MAX_WIDTH_DIGITS || size > MAX_CONVERSION_BYTES)
        return 0;
    *spec = (conversion){.length = hbr_mem(cursor, strspn(cursor, "hlzjt"))};
    memcpy(spec->prefix, start, size);
    spec->specifier = cursor[spec->length.size];
    return spec->specifier ? size + spec->length.size + 1 : 0;
}

static bool has_length(const conversion *spec, const char *length)
{
    return hbr_bytes_equal(spec->length, hbr_str(length));
}

/* Reads an integer of the type that `spec` names, with sign extension if `is_signed`. */
static bool read_integer(format_parser *parser, const conversion *spec, bool is_signed,
                         uintmax_t *number)
{
#define READ_ARG(passed, signed_type, unsigned_type)                            \
    (is_signed ? (uintmax_t)(intmax_t)(signed_type)va_arg(parser->args, passed) \
               : (uintmax_t)(unsigned_type)va_arg(parser->args, passed))
    if (has_length(spec, ""))
        *number = READ_ARG(int, int, unsigned);
    else if (has_length(spec, "hh"))
        *number = READ_ARG(int, signed char, unsigned char);
    else if (has_length(spec, "h"))
        *number = READ_ARG(int, short, unsigned short);
    else if (has_length(spec, "l"))
        *number = READ_ARG(long, long, unsigned long);
    else if (has_length(spec, "ll"))
        *number = READ_ARG(long long, long long, unsigned long long);
    else if (has_length(spec, "j"))
        *number = READ_ARG(intmax_t, intmax_t, uintmax_t);
    else if (has_length(spec, "z") || has_length(spec, "t"))
        *number = READ_ARG(ptrdiff_t, ptrdiff_t, size_t);
    else
        return false;
    return true;
#undef READ_ARG
}

/* parse_conversion has validated the prefix, and the caller the specifier. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Uses a decimal point in every locale. */
static int print_double(char *text, const char *prefix, double number)
{
    const locale_t previous_locale = hbr_c_locale_enter();
    const int size = snprintf(text, MAX_NUMBER_BYTES, prefix, number);
    hbr_c_locale_leave(previous_locale);
    return size;
}

/* Returns the text's size, or -1 for a conversion that is not a number's. */
static int print_number(format_parser *parser, conversion *spec, char *text)
{
    char *end = spec->prefix + strlen(spec->prefix);
    if (strchr("eEfFgGaA", spec->specifier) && (has_length(spec, "") || has_length(spec, "l"))) {
        end[0] = spec->specifier;
        return print_double(text, spec->prefix, va_arg(parser->args, double));
    }
    const bool is_signed = spec->specifier == 'd' || spec->specifier == 'i';
    uintmax_t number;
    if (!strchr("diouxX", spec->specifier) || !read_integer(parser, spec, is_signed, &number))
        return -1;
    end[0] = 'j';
    end[1] = spec->specifier;
    return is_signed ? snprintf(text, MAX_NUMBER_BYTES, spec->prefix, (intmax_t)number)
                     : snprintf(text, MAX_NUMBER_BYTES, spec->prefix, number);
}

#pragma GCC diagnostic pop

static hbr_status parse_number(format_parser *parser, hbr_bytes *piece)
{
    conversion spec;
    char text[MAX_NUMBER_BYTES];
    const size_t used = parse_conversion(&spec, parser->cursor);
    const int size = used ? print_number(parser, &spec, text) : -1;
    if (size < 0 || size >= MAX_NUMBER_BYTES)
        return refuse_format(parser, "bad conversion");
    *piece = hbr_arena_copy(parser->arena, hbr_mem(text, (size_t)size));
    parser->cursor += used;
    return HBR_OK;
}

/* Reads plain text or one conversion. As in hiredis, a % that ends the format is plain text. */
static hbr_status parse_piece(format_parser *parser, hbr_bytes *piece)
{
    if (parser->cursor[0] != '%' || !parser->cursor[1]) {
        *piece = hbr_mem(parser->cursor, 1 + strcspn(parser->cursor + 1, " %"));
        parser->cursor += piece->size;
        return HBR_OK;
    }
    switch (parser->cursor[1]) {
    case '%':
        *piece = hbr_mem(parser->cursor, 1);
        break;
    case 's':
        piece->data = va_arg(parser->args, const char *);
        piece->size = piece->data ? strlen(piece->data) : 1;
        break;
    case 'b':
        piece->data = va_arg(parser->args, const char *);
        piece->size = va_arg(parser->args, size_t);
        break;
    default:
        return parse_number(parser, piece);
    }
    if (!piece->data && piece->size)
        return refuse_format(parser, "NULL for the conversion");
    parser->cursor += 2;
    return HBR_OK;
}

static hbr_status join_pieces(const format_parser *parser, hbr_argv pieces, hbr_bytes *argument)
{
    const size_t size = hbr_argv_get_size(pieces) - pieces.count * sizeof(hbr_bytes);
    if (size > HBR_MAX_COMMAND)
        return hbr_fail(parser->error, HBR_REFUSED, HBR_CAUSE_LIMIT,
                        "the command is larger than the limit of %d bytes", HBR_MAX_COMMAND);
    char *joined = hbr_arena_alloc(parser->arena, size);
    if (!joined)
        return hbr_fail_memory(parser->error);
    *argument = hbr_mem(joined, size);
    for (size_t i = 0; i < pieces.count; i++) {
        if (pieces.items[i].size)
            joined = mempcpy(joined, pieces.items[i].data, pieces.items[i].size);
    }
    return HBR_OK;
}

/* Stores the argument in `pieces[0]`. An argument of one piece is not copied. */
static hbr_status parse_argument(format_parser *parser, hbr_bytes *pieces)
{
    size_t count = 0;
    while (*parser->cursor && *parser->cursor != ' ') {
        const hbr_status status = parse_piece(parser, &pieces[count++]);
        if (status)
            return status;
    }
    if (count == 1)
        return HBR_OK;
    hbr_bytes argument = {0};
    const hbr_status status = join_pieces(parser, (hbr_argv){pieces, count}, &argument);
    pieces[0] = argument;
    return status;
}

/* A piece starts the format, follows a space, or starts or follows a conversion. */
static size_t count_max_pieces(const char *format)
{
    size_t count = 1;
    for (; *format; format++)
        count += *format == '%' ? 2 : *format == ' ';
    return count;
}

hbr_status hbr_format_argv(hbr_argv *argv, hbr_arena *arena, const char *format, va_list args,
                           hbr_error *error)
{
    format_parser parser = {.cursor = format ? format : "", .arena = arena, .error = error};
    hbr_bytes *items = hbr_arena_alloc(arena, count_max_pieces(parser.cursor) * sizeof *items);
    *argv = (hbr_argv){items, 0};
    if (!items)
        return hbr_fail_memory(error);
    hbr_status status = HBR_OK;
    va_copy(parser.args, args);
    while (!status && *(parser.cursor += strspn(parser.cursor, " ")))
        status = parse_argument(&parser, &items[argv->count++]);
    va_end(parser.args);
    return !status && arena->failed ? hbr_fail_memory(error) : status;
}

void hbr_formatted_command_init(hbr_formatted_command *command, const char *format, va_list args)
{
    hbr_command_input *input = &command->input;
    hbr_arena_init_with_buffer(&command->arena, command->scratch, sizeof command->scratch);
    input->error = NULL;
    if (hbr_format_argv(&input->argv, &command->arena, format, args, &command->error)) {
        input->error = &command->error;
        input->argv.count = input->argv.count > 1; /* The name is complete if more followed. */
    }
}

hbr_status hbr_argv_validate(hbr_argv argv, hbr_error *error)
{
    if (!argv.count || !argv.items)
        return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "the command is empty");
    for (size_t i = 0; i < argv.count; i++) {
        if (!argv.items[i].data && argv.items[i].size)
            return hbr_fail(error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, "argument %zu is NULL", i);
    }
    return HBR_OK;
}

size_t hbr_argv_get_size(hbr_argv argv)
{
    size_t size = argv.count * sizeof(hbr_bytes);
    for (size_t i = 0; i < argv.count; i++) {
        if (__builtin_add_overflow(size, argv.items[i].size, &size))
            return SIZE_MAX;
    }
    return size;
}

const hbr_bytes *hbr_argv_copy(void *memory, hbr_argv argv)
{
    hbr_bytes *items = memory;
    char *next = (char *)(items + argv.count);
    for (size_t i = 0; i < argv.count; i++) {
        items[i] = hbr_mem(next, argv.items[i].size);
        if (items[i].size)
            next = mempcpy(next, argv.items[i].data, items[i].size);
    }
    return items;
}
