/* A filter's lifetime, and the encoding of its arguments in JSON and in the shell's language. */
#include "client/filter/filter.h"

#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>

const char *const hbr_shell_operators[HBR_GREATER + 1] = {"<", "<=", "=", "!=", ">=", ">"};
const char *const hbr_shell_comparators[HBR_BY_REGEX + 1] = {
    "binary:", "binaryprefix:", "substring:", "regexstring:"};

hbr_filter *hbr_filter_new_empty(unsigned flags)
{
    hbr_filter *filter = malloc(sizeof *filter);
    if (filter)
        *filter = (hbr_filter){.flags = flags, .row_limit = -1, .probability = 1};
    return filter;
}

hbr_filter *hbr_filter_new(const char *type, unsigned flags)
{
    hbr_filter *filter = hbr_filter_new_empty(flags);
    if (filter) {
        filter->json = json_object();
        hbr_filter_add_json(filter, "type", json_string(type));
        hbr_buffer_printf(&filter->text, "%s()", type);
    }
    return filter;
}

hbr_filter *hbr_filter_new_random(double probability)
{
    hbr_filter *filter = hbr_filter_new(
        "RandomRowFilter", HBR_FILTER_ON_ROWS | HBR_FILTER_NEEDS_SCANNER | HBR_FILTER_RANDOM);
    hbr_filter_add_json(filter, "chance", json_real(probability));
    return filter;
}

void hbr_filter_free(hbr_filter *filter)
{
    if (!filter)
        return;
    json_decref(filter->json);
    json_decref(filter->unpruned_json);
    hbr_buffer_release(&filter->text);
    hbr_buffer_release(&filter->required_columns);
    hbr_key_range_release(&filter->key_bounds);
    hbr_key_range_release(&filter->forward_bounds);
    free(filter);
}

const hbr_error *hbr_filter_error(const hbr_filter *filter)
{
    if (!filter || filter->text.failed || filter->required_columns.failed ||
        hbr_key_range_has_failed(&filter->key_bounds) ||
        hbr_key_range_has_failed(&filter->forward_bounds))
        return &hbr_error_no_memory;
    return filter->error.status == HBR_OK ? NULL : &filter->error;
}

void hbr_filter_set_error(hbr_filter *filter, const hbr_error *error)
{
    if (error && !hbr_filter_error(filter))
        filter->error = *error;
}

hbr_filter *hbr_filter_require(hbr_filter *filter, bool condition, const char *format, ...)
{
    if (condition || hbr_filter_error(filter))
        return filter;
    va_list args;
    va_start(args, format);
    hbr_vfail(&filter->error, HBR_REFUSED, HBR_CAUSE_ARGUMENT, format, args);
    va_end(args);
    return filter;
}

void hbr_filter_add_json(hbr_filter *filter, const char *name, json_t *value)
{
    json_t *object = filter ? filter->json : NULL;
    json_t *array = json_object_get(object, name);
    if ((array ? json_array_append_new(array, value) : json_object_set_new(object, name, value)) !=
        0)
        hbr_filter_set_error(filter, &hbr_error_no_memory);
}

void hbr_shell_add_string(hbr_buffer *text, const char *prefix, hbr_bytes bytes)
{
    hbr_buffer_printf(text, "'%s", prefix);
    for (size_t i = 0; i < bytes.size; i++)
        hbr_buffer_add(text, bytes.data[i] == '\'' ? hbr_str("''") : hbr_mem(bytes.data + i, 1));
    hbr_buffer_add_text(text, "'");
}

/* Inserts `token` before the text's closing parenthesis, or with `operand` a string of both. */
static void add_shell_argument(hbr_filter *filter, const char *token, const hbr_bytes *operand)
{
    if (hbr_filter_error(filter))
        return;
    hbr_buffer *text = &filter->text;
    text->size--;
    if (text->data[text->size - 1] != '(')
        hbr_buffer_add_text(text, ",");
    if (operand)
        hbr_shell_add_string(text, token, *operand);
    else
        hbr_buffer_add_text(text, token);
    hbr_buffer_add_text(text, ")");
}

void hbr_filter_add_bytes(hbr_filter *filter, const char *name, hbr_bytes bytes)
{
    hbr_filter_add_json(filter, name, hbr_json_new_base64(bytes));
    add_shell_argument(filter, "", &bytes);
}

void hbr_filter_add_integer(hbr_filter *filter, const char *name, int64_t integer)
{
    char digits[sizeof "-9223372036854775808"];
    (void)snprintf(digits, sizeof digits, "%lld", (long long)integer);
    hbr_filter_add_json(filter, name, json_integer(integer));
    add_shell_argument(filter, digits, NULL);
}

void hbr_filter_add_boolean(hbr_filter *filter, const char *name, bool boolean)
{
    hbr_filter_add_json(filter, name, json_boolean(boolean));
    add_shell_argument(filter, boolean ? "true" : "false", NULL);
}

static bool has_text_operand(hbr_comparator comparator)
{
    return comparator == HBR_BY_SUBSTRING || comparator == HBR_BY_REGEX;
}

static json_t *new_comparator_json(hbr_comparator comparator, hbr_bytes operand)
{
    static const struct {
        const char *type, *bitwise_operator;
    } classes[] = {{"BinaryComparator", NULL},    {"BinaryPrefixComparator", NULL},
                   {"SubstringComparator", NULL}, {"RegexStringComparator", NULL},
                   {"BitComparator", "AND"},      {"BitComparator", "OR"},
                   {"BitComparator", "XOR"}};
    if (comparator == HBR_BY_NULL)
        return json_pack("{ss}", "type", "NullComparator");
    json_t *value = has_text_operand(comparator)
                        ? json_stringn(operand.size ? operand.data : "", operand.size)
                        : hbr_json_new_base64(operand);
    const char *type = classes[comparator].type, *bitwise = classes[comparator].bitwise_operator;
    /* Not the optional format `s*`, which would also omit the member if its allocation failed. */
    return json_pack(bitwise ? "{ss so ss}" : "{ss so}", "type", type, "value", value, "op",
                     bitwise);
}

void hbr_filter_add_comparison(hbr_filter *filter, hbr_compare compare, hbr_comparator comparator,
                               hbr_bytes operand)
{
    static const char *const operators[] = {"LESS",      "LESS_OR_EQUAL",    "EQUAL",
                                            "NOT_EQUAL", "GREATER_OR_EQUAL", "GREATER"};
    const bool is_valid = (unsigned)compare <= HBR_GREATER && (unsigned)comparator <= HBR_BY_NULL;
    hbr_filter_require(filter, is_valid,
                       "a filter has an unknown comparison: operator %d, comparator %d",
                       (int)compare, (int)comparator);
    if (!filter || !is_valid)
        return;
    hbr_filter_require(
        filter, comparator <= HBR_BY_PREFIX || compare == HBR_EQUAL || compare == HBR_NOT_EQUAL,
        "only the binary and prefix comparators are ordered; compare others with = or !=");
    hbr_filter_require(filter, !has_text_operand(comparator) || hbr_bytes_are_utf8(operand),
                       "a substring or regular expression must be UTF-8");
    hbr_filter_add_json(filter, "op", json_string(operators[compare]));
    hbr_filter_add_json(filter, "comparator", new_comparator_json(comparator, operand));
    if (comparator > HBR_BY_REGEX) {
        filter->flags |= HBR_FILTER_NEEDS_SCANNER;
        return;
    }
    add_shell_argument(filter, hbr_shell_operators[compare], NULL);
    add_shell_argument(filter, hbr_shell_comparators[comparator], &operand);
}
