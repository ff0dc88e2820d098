/* Cursors, and the options that SCAN and HSCAN share. */
#include "cache/command/cursor.h"

#include "cache/command/errors.h"
#include "cache/command/glob.h"
#include "cache/command/number.h"

enum {
    DEFAULT_COUNT = 10
};

static const hbr_bytes START_CURSOR = HBR_LITERAL("0");
static const hbr_bytes CURSOR_PREFIX = HBR_LITERAL("1-");
static const char HEX_DIGITS[] = "0123456789abcdef";

static int parse_hex_digit(char digit)
{
    const char *found = memchr(HEX_DIGITS, digit, sizeof HEX_DIGITS - 1);
    return found ? (int)(found - HEX_DIGITS) : -1;
}

bool hbr_cursor_is_valid(hbr_bytes cursor)
{
    if (!hbr_bytes_starts_with(cursor, CURSOR_PREFIX))
        return hbr_bytes_equal(cursor, START_CURSOR);
    for (size_t i = CURSOR_PREFIX.size; i < cursor.size; i++) {
        if (parse_hex_digit(cursor.data[i]) < 0)
            return false;
    }
    return (cursor.size - CURSOR_PREFIX.size) % 2 == 0;
}

static bool decode_cursor(hbr_bytes *name, hbr_bytes cursor, hbr_arena *arena)
{
    if (!hbr_bytes_starts_with(cursor, CURSOR_PREFIX))
        return true;
    const hbr_bytes hex = hbr_bytes_skip(cursor, CURSOR_PREFIX.size);
    char *bytes = hbr_arena_alloc(arena, hex.size / 2);
    if (!bytes)
        return false;
    for (size_t i = 0; i < hex.size; i += 2)
        bytes[i / 2] = (char)(parse_hex_digit(hex.data[i]) * 16 + parse_hex_digit(hex.data[i + 1]));
    *name = hbr_mem(bytes, hex.size / 2);
    return true;
}

static hbr_reply *encode_cursor(hbr_bytes name)
{
    hbr_buffer cursor = {0};
    hbr_buffer_add(&cursor, CURSOR_PREFIX);
    for (size_t i = 0; i < name.size; i++) {
        const unsigned char byte = (unsigned char)name.data[i];
        const char hex[] = {HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16]};
        hbr_buffer_add(&cursor, hbr_mem(hex, sizeof hex));
    }
    hbr_reply *reply = cursor.failed ? NULL : hbr_reply_new_string(hbr_buffer_get_bytes(&cursor));
    hbr_buffer_release(&cursor);
    return reply;
}

/* `option` is a name with its value after it. */
static hbr_reply *parse_option(hbr_scan_args *args, const hbr_bytes *option, bool has_key)
{
    int64_t count = 0;
    if (hbr_bytes_equal_ignore_case(option[0], "MATCH"))
        args->pattern = option[1];
    else if (hbr_bytes_equal_ignore_case(option[0], "TYPE") && !has_key)
        args->type = &option[1];
    else if (hbr_bytes_equal_ignore_case(option[0], "COUNT") &&
             !hbr_number_parse(option[1], &count))
        return hbr_reply_new_not_integer_error();
    else if (count > 0)
        args->count = (size_t)hbr_min(count, INT32_MAX);
    else
        return hbr_reply_new_syntax_error();
    return NULL;
}

hbr_reply *hbr_scan_args_parse(hbr_scan_args *args, const hbr_command *command, hbr_arena *arena)
{
    *args = (hbr_scan_args){.from = hbr_str(""), .pattern = hbr_str("*"), .count = DEFAULT_COUNT};
    const bool has_key = command->spec->scope == HBR_SCOPE_KEY;
    const size_t cursor = has_key ? 1 : 0;
    if (!hbr_cursor_is_valid(command->args[cursor]))
        return hbr_reply_new_cursor_error();
    if (!decode_cursor(&args->from, command->args[cursor], arena))
        return hbr_reply_or_no_memory(NULL);
    hbr_reply *error = NULL;
    for (size_t index = cursor + 1; !error && index < command->count; index += 2)
        error = index + 1 < command->count ? parse_option(args, &command->args[index], has_key)
                                           : hbr_reply_new_syntax_error();
    return error;
}

bool hbr_scan_args_match(const hbr_scan_args *args, hbr_bytes name, hbr_key_type type)
{
    return (!args->type || hbr_bytes_equal_ignore_case(*args->type, hbr_key_type_get_name(type))) &&
           hbr_glob_match(args->pattern, name);
}

hbr_reply *hbr_reply_new_scan_page(const hbr_bytes *next, hbr_reply *items)
{
    hbr_reply *reply = hbr_reply_new_array(2);
    if (!reply) {
        hbr_reply_free(items);
        return NULL;
    }
    hbr_reply_set(reply, 0, next ? encode_cursor(*next) : hbr_reply_new_string(START_CURSOR));
    hbr_reply_set(reply, 1, items);
    return hbr_reply_complete_array(reply);
}
