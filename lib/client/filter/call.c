/* Maps a filter name and arguments in the shell's language to a constructor. */
#include "client/filter/filter.h"

#include "util/list.h"

#include <stdlib.h>

/* Parsed arguments by type, each type in its original order. */
typedef struct arguments {
    hbr_bytes *strings;
    int64_t *numbers;
    size_t string_count, number_count, boolean_count;
    bool booleans[2];
    hbr_compare compare;
    hbr_comparator comparator;
    hbr_bytes operand;
} arguments;

typedef struct signature {
    const char *name;
    /*
     * One type code per argument: s string, n int64, i int32, f boolean, = operator, c comparator.
     * The arguments after a space are optional, and a final + repeats the last code.
     */
    const char *pattern;
    const char *usage;
    hbr_filter *(*from_arguments)(const arguments *args);
    hbr_filter *(*from_comparison)(hbr_compare compare, hbr_comparator comparator,
                                   hbr_bytes operand);
    hbr_filter *(*from_string)(hbr_bytes string);
    hbr_filter *(*from_nothing)(void);
} signature;

static hbr_filter *new_prefixes(const arguments *args)
{
    return hbr_filter_column_prefixes(args->strings, args->string_count);
}

static hbr_filter *new_timestamps(const arguments *args)
{
    return hbr_filter_timestamps(args->numbers, args->number_count);
}

static hbr_filter *new_page(const arguments *args)
{
    return hbr_filter_page(args->numbers[0]);
}

static hbr_filter *new_column_page(const arguments *args)
{
    return hbr_filter_column_page((int32_t)args->numbers[0], (int32_t)args->numbers[1]);
}

static hbr_filter *new_column_range(const arguments *args)
{
    return hbr_filter_column_range(
        (hbr_range){args->strings[0], args->strings[1], args->booleans[0], args->booleans[1]});
}

static hbr_filter *new_column_test(const arguments *args, unsigned flags,
                                   hbr_filter *(*construct)(hbr_bytes, hbr_compare, hbr_comparator,
                                                            hbr_bytes, unsigned))
{
    hbr_buffer column = {0};
    hbr_buffer_add(&column, args->strings[0]);
    hbr_buffer_add_text(&column, ":");
    hbr_buffer_add(&column, args->strings[1]);
    hbr_filter *filter = column.failed ? NULL
                                       : construct(hbr_buffer_get_bytes(&column), args->compare,
                                                   args->comparator, args->operand, flags);
    hbr_buffer_release(&column);
    return hbr_filter_require(filter, !hbr_bytes_contain(args->strings[0], ":"),
                              "a family name must not contain a colon");
}

/* Unlike the constructor, the shell keeps a row without the column by default. */
static unsigned get_value_flags(const arguments *args)
{
    return (args->booleans[0] ? 0U : HBR_KEEP_IF_MISSING) |
           (args->boolean_count && !args->booleans[1] ? HBR_ANY_VERSION : 0U);
}

static hbr_filter *new_column_value(const arguments *args)
{
    return new_column_test(args, get_value_flags(args), hbr_filter_column_value);
}

static hbr_filter *new_omitted_value(const arguments *args)
{
    return new_column_test(args, get_value_flags(args) | HBR_OMIT_COLUMN, hbr_filter_column_value);
}

static hbr_filter *new_dependent_column(const arguments *args)
{
    return new_column_test(args, args->booleans[0] ? HBR_OMIT_COLUMN : 0,
                           hbr_filter_dependent_column);
}

#define COMPARISON "=, 'binary:VALUE'"
#define COLUMN_TEST "'FAMILY', 'QUALIFIER', " COMPARISON "[, DROP_IF_MISSING, NEWEST_ONLY]"

static const signature SIGNATURES[] = {
    {"KeyOnlyFilter", "", "", .from_nothing = hbr_filter_key_only},
    {"FirstKeyOnlyFilter", "", "", .from_nothing = hbr_filter_first_key_only},
    {"PrefixFilter", "s", "'PREFIX'", .from_string = hbr_filter_prefix},
    {"ColumnPrefixFilter", "s", "'PREFIX'", .from_string = hbr_filter_column_prefix},
    {"InclusiveStopFilter", "s", "'ROW'", .from_string = hbr_filter_inclusive_stop},
    {"RowFilter", "=c", COMPARISON, .from_comparison = hbr_filter_row},
    {"FamilyFilter", "=c", COMPARISON, .from_comparison = hbr_filter_family},
    {"QualifierFilter", "=c", COMPARISON, .from_comparison = hbr_filter_qualifier},
    {"ValueFilter", "=c", COMPARISON, .from_comparison = hbr_filter_value},
    {"MultipleColumnPrefixFilter", "s+", "'PREFIX', ...", .from_arguments = new_prefixes},
    {"TimestampsFilter", "n+", "TIMESTAMP, ...", .from_arguments = new_timestamps},
    {"PageFilter", "n", "ROWS", .from_arguments = new_page},
    {"ColumnCountGetFilter", "i", "LIMIT", .from_arguments = new_column_page},
    {"ColumnPaginationFilter", "ii", "LIMIT, OFFSET", .from_arguments = new_column_page},
    {"ColumnRangeFilter", "sfsf", "'LOW', INCLUSIVE, 'HIGH', INCLUSIVE",
     .from_arguments = new_column_range},
    {"SingleColumnValueFilter", "ss=c ff", COLUMN_TEST, .from_arguments = new_column_value},
    {"SingleColumnValueExcludeFilter", "ss=c ff", COLUMN_TEST, .from_arguments = new_omitted_value},
    {"DependentColumnFilter", "ss f =c", "'FAMILY', 'QUALIFIER'[, OMIT[, " COMPARISON "]]",
     .from_arguments = new_dependent_column},
};

static bool parse_number(hbr_bytes text, int64_t max, int64_t *number)
{
    for (size_t i = 0; i < text.size; i++) {
        const int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || *number > (max - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return true;
}

static bool parse_operator(hbr_bytes text, arguments *args)
{
    for (size_t i = 0; i < HBR_COUNT(hbr_shell_operators); i++) {
        args->compare = (hbr_compare)i;
        if (hbr_bytes_equal_ignore_case(text, hbr_shell_operators[i]))
            return true;
    }
    return false;
}

static bool parse_comparator(hbr_bytes text, arguments *args)
{
    for (size_t i = 0; i < HBR_COUNT(hbr_shell_comparators); i++) {
        const size_t size = strlen(hbr_shell_comparators[i]);
        if (text.size >= size &&
            hbr_bytes_equal_ignore_case(hbr_mem(text.data, size), hbr_shell_comparators[i])) {
            args->comparator = (hbr_comparator)i;
            args->operand = hbr_bytes_skip(text, size);
            return true;
        }
    }
    return false;
}

static bool parse_argument(char type_code, const hbr_filter_argument *argument, arguments *args)
{
    const hbr_bytes text = argument->text;
    if (!type_code || argument->is_quoted != (type_code == 's' || type_code == 'c'))
        return false;
    switch (type_code) {
    case 's':
        args->strings[args->string_count++] = text;
        return true;
    case 'f':
        args->booleans[args->boolean_count++] = hbr_bytes_equal_ignore_case(text, "true");
        return hbr_bytes_equal_ignore_case(text, "true") ||
               hbr_bytes_equal_ignore_case(text, "false");
    case '=':
        return parse_operator(text, args);
    case 'c':
        return parse_comparator(text, args);
    default:
        return parse_number(text, type_code == 'n' ? INT64_MAX : INT32_MAX,
                            &args->numbers[args->number_count++]);
    }
}

static bool parse_arguments(const char *pattern, const hbr_filter_argument *argv, size_t argc,
                            arguments *args)
{
    for (size_t i = 0; i < argc; i++, pattern++) {
        pattern += (*pattern == ' ') - (*pattern == '+');
        if (!parse_argument(*pattern, &argv[i], args))
            return false;
    }
    return !*pattern || *pattern == ' ' || *pattern == '+';
}

static hbr_filter *call_constructor(const signature *callee, const hbr_filter_argument *argv,
                                    size_t argc, arguments *args)
{
    if (!parse_arguments(callee->pattern, argv, argc, args))
        return hbr_filter_require(hbr_filter_new_empty(0), false, "wrong arguments: write %s(%s)",
                                  callee->name, callee->usage);
    if (callee->from_comparison)
        return callee->from_comparison(args->compare, args->comparator, args->operand);
    if (callee->from_string)
        return callee->from_string(args->strings[0]);
    return callee->from_nothing ? callee->from_nothing() : callee->from_arguments(args);
}

hbr_filter *hbr_filter_new_from_call(hbr_bytes name, const hbr_filter_argument *argv, size_t argc)
{
    const signature *callee = SIGNATURES;
    while (callee < SIGNATURES + HBR_COUNT(SIGNATURES) &&
           !hbr_bytes_equal_ignore_case(name, callee->name))
        callee++;
    if (callee == SIGNATURES + HBR_COUNT(SIGNATURES))
        return hbr_filter_require(hbr_filter_new_empty(0), false, "there is no filter named '%.*s'",
                                  (int)hbr_min((int64_t)name.size, 100), name.data);
    /* Without a comparison, any value matches. */
    arguments args = {.strings = calloc(argc + 1, sizeof *args.strings),
                      .numbers = calloc(argc + 1, sizeof *args.numbers),
                      .compare = HBR_GREATER_OR_EQUAL};
    hbr_filter *filter =
        args.strings && args.numbers ? call_constructor(callee, argv, argc, &args) : NULL;
    free(args.strings);
    free(args.numbers);
    return filter;
}
