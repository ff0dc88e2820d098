/* Constructors of the filters that have no children. */
#include "client/filter/filter.h"

#include "wire/url.h"

static hbr_filter *new_comparison(const char *type, unsigned flags, hbr_compare compare,
                                  hbr_comparator by, hbr_bytes operand)
{
    hbr_filter *filter = hbr_filter_new(type, flags);
    hbr_filter_add_comparison(filter, compare, by, operand);
    return filter;
}

/* Returns a filter whose `count` arguments go into the JSON array `name`. */
static hbr_filter *new_list_filter(const char *type, unsigned flags, const char *name, size_t count)
{
    hbr_filter *filter = hbr_filter_new(type, flags);
    hbr_filter_add_json(filter, name, json_array());
    return hbr_filter_require(filter, count > 0, "a %s needs at least one item", type);
}

static void restrict_bounds(hbr_key_range *key_bounds, hbr_compare compare, hbr_bytes key)
{
    if (compare == HBR_GREATER)
        hbr_key_range_start_after(key_bounds, key);
    if (compare == HBR_GREATER_OR_EQUAL || compare == HBR_EQUAL)
        hbr_key_range_start_at(key_bounds, key);
    if (compare == HBR_LESS_OR_EQUAL || compare == HBR_EQUAL)
        hbr_key_range_end_at(key_bounds, key);
    if (compare == HBR_LESS)
        hbr_key_range_end_before(key_bounds, key);
}

hbr_filter *hbr_filter_row(hbr_compare compare, hbr_comparator by, hbr_bytes operand)
{
    hbr_filter *filter = new_comparison("RowFilter", HBR_FILTER_ON_ROWS, compare, by, operand);
    if (!filter || operand.size > HBR_MAX_ROW_BYTES)
        return filter;
    if (by == HBR_BY_BYTES)
        restrict_bounds(&filter->key_bounds, compare, operand);
    else if (by == HBR_BY_PREFIX && compare == HBR_EQUAL)
        hbr_key_range_restrict_to_prefix(&filter->key_bounds, operand);
    return filter;
}

/* PrefixFilter neither seeks nor sees the direction inside a wrapper, so `key_bounds` is used. */
hbr_filter *hbr_filter_prefix(hbr_bytes prefix)
{
    return hbr_filter_row(HBR_EQUAL, HBR_BY_PREFIX, prefix);
}

/* Scanners only run forward, so for them this is a bound and a comparison that never stops. */
hbr_filter *hbr_filter_inclusive_stop(hbr_bytes row)
{
    hbr_filter *filter = new_comparison("RowFilter", HBR_FILTER_ON_ROWS | HBR_FILTER_STOPS_AT_KEY,
                                        HBR_LESS_OR_EQUAL, HBR_BY_BYTES, row);
    if (!filter)
        return NULL;
    filter->text.size = 0;
    hbr_buffer_add_text(&filter->text, "InclusiveStopFilter(");
    hbr_shell_add_string(&filter->text, "", row);
    hbr_buffer_add_text(&filter->text, ")");
    if (row.size <= HBR_MAX_ROW_BYTES)
        hbr_key_range_end_at(&filter->forward_bounds, row);
    return hbr_filter_require(filter, row.size > 0, "an InclusiveStopFilter needs a key");
}

static hbr_filter *require_order(hbr_filter *filter, const hbr_range *range)
{
    const int order = range->high.size ? hbr_bytes_compare(range->low, range->high) : -1;
    return hbr_filter_require(
        filter, order < 0 || (order == 0 && range->low_inclusive && range->high_inclusive),
        "a filter's range is empty: its low bound must be below its high bound");
}

static hbr_compare get_low_operator(const hbr_range *range)
{
    return range->low_inclusive || !range->low.size ? HBR_GREATER_OR_EQUAL : HBR_GREATER;
}

static hbr_filter *new_range_comparison(const hbr_range *range)
{
    hbr_filter *filter = hbr_filter_row(get_low_operator(range), HBR_BY_BYTES, range->low);
    const hbr_compare high_operator = range->high_inclusive ? HBR_LESS_OR_EQUAL : HBR_LESS;
    return range->high.size
               ? hbr_filter_and(filter, hbr_filter_row(high_operator, HBR_BY_BYTES, range->high))
               : filter;
}

/* The shell's language lacks MultiRowRangeFilter, so `text` gets equivalent RowFilters. */
static void add_row_range(hbr_filter *filter, const hbr_range *range, hbr_buffer *text)
{
    require_order(filter, range);
    hbr_filter_add_json(filter, "ranges",
                        json_pack("{so sb so sb}", "startRow", hbr_json_new_base64(range->low),
                                  "startRowInclusive", range->low_inclusive || !range->low.size,
                                  "stopRow", hbr_json_new_base64(range->high), "stopRowInclusive",
                                  range->high_inclusive && range->high.size));
    hbr_filter *comparison = new_range_comparison(range);
    if (hbr_filter_error(comparison)) {
        text->failed = true;
    } else {
        hbr_buffer_add_text(text, text->size ? " OR " : "(");
        hbr_buffer_add(text, hbr_buffer_get_bytes(&comparison->text));
        hbr_key_range_extend(&filter->key_bounds, &comparison->key_bounds);
    }
    hbr_filter_free(comparison);
}

hbr_filter *hbr_filter_row_ranges(const hbr_range *ranges, size_t count)
{
    count = ranges ? count : 0;
    hbr_filter *filter = new_list_filter("MultiRowRangeFilter",
                                         HBR_FILTER_ON_ROWS | HBR_FILTER_SEEKS, "ranges", count);
    if (!filter)
        return NULL;
    hbr_buffer text = {0};
    filter->key_bounds.is_exhausted = true;
    for (size_t i = 0; i < count; i++)
        add_row_range(filter, &ranges[i], &text);
    hbr_buffer_release(&filter->text);
    hbr_buffer_add_text(&text, ")");
    filter->text = text;
    return filter;
}

static bool is_mask(hbr_bytes mask)
{
    for (size_t i = 0; i < mask.size; i++) {
        if ((unsigned char)mask.data[i] > 1)
            return false;
    }
    return mask.size > 0;
}

hbr_filter *hbr_filter_fuzzy_rows(const hbr_fuzzy_key *keys, size_t count)
{
    count = keys ? count : 0;
    hbr_filter *filter = new_list_filter(
        "FuzzyRowFilter", HBR_FILTER_ON_ROWS | HBR_FILTER_NEEDS_SCANNER | HBR_FILTER_SEEKS,
        "fuzzyKeys", count);
    for (size_t i = 0; i < count; i++) {
        hbr_filter_require(
            filter, keys[i].key.size == keys[i].mask.size && is_mask(keys[i].mask),
            "a fuzzy key needs a mask of the same size, containing only the bytes 0 and 1");
        hbr_filter_add_json(filter, "fuzzyKeys",
                            json_pack("{so so}", "key", hbr_json_new_base64(keys[i].key), "mask",
                                      hbr_json_new_base64(keys[i].mask)));
    }
    return filter;
}

hbr_filter *hbr_filter_random_rows(double chance)
{
    hbr_filter *filter = hbr_filter_new_empty(HBR_FILTER_ON_ROWS | HBR_FILTER_SAMPLES);
    if (filter)
        filter->probability = chance;
    return hbr_filter_require(filter, chance >= 0 && chance <= 1, "a chance must be from 0 to 1");
}

/* HBase's PageFilter restarts its count in each region and scanner, so the client applies it. */
hbr_filter *hbr_filter_page(int64_t rows)
{
    hbr_filter *filter = hbr_filter_new_empty(0);
    if (filter)
        filter->row_limit = rows;
    return hbr_filter_require(filter, rows >= 0, "a PageFilter's size must not be negative");
}

static hbr_filter *new_column_test(const char *type, hbr_bytes column, bool omits_cells)
{
    hbr_filter *filter = hbr_filter_new(
        type, HBR_FILTER_ON_ROWS | (omits_cells ? HBR_FILTER_ON_CELLS | HBR_FILTER_PRUNES : 0));
    const hbr_bytes family = hbr_column_get_family(column);
    const bool is_valid = hbr_family_is_valid(family) && family.size < column.size;
    if (!hbr_filter_require(filter, is_valid, "a %s needs a column: family:qualifier", type) ||
        !is_valid)
        return filter;
    hbr_filter_add_bytes(filter, "family", family);
    hbr_filter_add_bytes(filter, "qualifier", hbr_bytes_skip(column, family.size + 1));
    char size[8];
    hbr_store_be64(size, column.size);
    hbr_buffer_add(&filter->required_columns, hbr_mem(size, sizeof size));
    hbr_buffer_add(&filter->required_columns, column);
    return filter;
}

static hbr_filter *new_column_value(hbr_bytes column, hbr_compare compare, hbr_comparator by,
                                    hbr_bytes operand, unsigned flags)
{
    const bool omits_column = flags & HBR_OMIT_COLUMN;
    hbr_filter *filter =
        new_column_test(omits_column ? "SingleColumnValueExcludeFilter" : "SingleColumnValueFilter",
                        column, omits_column);
    hbr_filter_add_comparison(filter, compare, by, operand);
    if (filter && (flags & ~(unsigned)HBR_OMIT_COLUMN) != HBR_KEEP_IF_MISSING)
        filter->flags |= HBR_FILTER_NEEDS_HBASE_2;
    hbr_filter_add_boolean(filter, "ifMissing", !(flags & HBR_KEEP_IF_MISSING));
    hbr_filter_add_boolean(filter, "latestVersion", !(flags & HBR_ANY_VERSION));
    return hbr_filter_require(filter, flags < 2 * HBR_OMIT_COLUMN, "a filter has an unknown flag");
}

/* Sets `filter->unpruned_json` to the JSON of `unpruned`, and frees `unpruned`. */
static hbr_filter *set_unpruned_json(hbr_filter *filter, hbr_filter *unpruned)
{
    hbr_filter_set_error(filter, hbr_filter_error(unpruned));
    if (!hbr_filter_error(filter))
        filter->unpruned_json = json_incref(unpruned->json);
    hbr_filter_free(unpruned);
    return filter;
}

hbr_filter *hbr_filter_column_value(hbr_bytes column, hbr_compare compare, hbr_comparator by,
                                    hbr_bytes operand, unsigned flags)
{
    hbr_filter *filter = new_column_value(column, compare, by, operand, flags);
    if (!(flags & HBR_OMIT_COLUMN))
        return filter;
    return set_unpruned_json(
        filter, new_column_value(column, compare, by, operand, flags & ~(unsigned)HBR_OMIT_COLUMN));
}

hbr_filter *hbr_filter_dependent_column(hbr_bytes column, hbr_compare compare, hbr_comparator by,
                                        hbr_bytes operand, unsigned flags)
{
    hbr_filter *filter = new_column_test("DependentColumnFilter", column, true);
    hbr_filter_add_boolean(filter, "dropDependentColumn", flags != 0);
    hbr_filter_add_comparison(filter, compare, by, operand);
    hbr_filter_require(filter, !flags || flags == HBR_OMIT_COLUMN,
                       "a DependentColumnFilter's only flag is HBR_OMIT_COLUMN");
    return set_unpruned_json(filter,
                             new_column_value(column, compare, by, operand, HBR_ANY_VERSION));
}

hbr_filter *hbr_filter_family(hbr_compare compare, hbr_comparator by, hbr_bytes operand)
{
    return new_comparison("FamilyFilter", HBR_FILTER_ON_CELLS, compare, by, operand);
}

hbr_filter *hbr_filter_qualifier(hbr_compare compare, hbr_comparator by, hbr_bytes operand)
{
    return new_comparison("QualifierFilter", HBR_FILTER_ON_CELLS, compare, by, operand);
}

hbr_filter *hbr_filter_value(hbr_compare compare, hbr_comparator by, hbr_bytes operand)
{
    return new_comparison("ValueFilter", HBR_FILTER_ON_CELLS, compare, by, operand);
}

hbr_filter *hbr_filter_column_prefix(hbr_bytes prefix)
{
    hbr_filter *filter = hbr_filter_new("ColumnPrefixFilter", HBR_FILTER_ON_CELLS);
    hbr_filter_add_bytes(filter, "value", prefix);
    return filter;
}

hbr_filter *hbr_filter_column_prefixes(const hbr_bytes *prefixes, size_t count)
{
    count = prefixes ? count : 0;
    hbr_filter *filter =
        new_list_filter("MultipleColumnPrefixFilter", HBR_FILTER_ON_CELLS, "prefixes", count);
    for (size_t i = 0; i < count; i++)
        hbr_filter_add_bytes(filter, "prefixes", prefixes[i]);
    return filter;
}

hbr_filter *hbr_filter_column_range(hbr_range qualifiers)
{
    /* In JSON an empty upper bound would be the empty qualifier. */
    if (!qualifiers.high.size)
        return hbr_filter_qualifier(get_low_operator(&qualifiers), HBR_BY_BYTES, qualifiers.low);
    hbr_filter *filter = hbr_filter_new("ColumnRangeFilter", HBR_FILTER_ON_CELLS);
    hbr_filter_add_bytes(filter, "minColumn", qualifiers.low);
    hbr_filter_add_boolean(filter, "minColumnInclusive",
                           get_low_operator(&qualifiers) != HBR_GREATER);
    hbr_filter_add_bytes(filter, "maxColumn", qualifiers.high);
    hbr_filter_add_boolean(filter, "maxColumnInclusive", qualifiers.high_inclusive);
    return require_order(filter, &qualifiers);
}

hbr_filter *hbr_filter_column_page(int32_t limit, int32_t offset)
{
    hbr_filter *filter = hbr_filter_new("ColumnPaginationFilter", HBR_FILTER_ON_CELLS);
    hbr_filter_add_integer(filter, "limit", offset < 0 ? 0 : hbr_min(limit, INT32_MAX - offset));
    hbr_filter_add_integer(filter, "offset", offset);
    return hbr_filter_require(filter, limit >= 0 && offset >= 0,
                              "a number of columns must not be negative");
}

/* ColumnCountGetFilter itself ends a scan at the first row that has more columns. */
hbr_filter *hbr_filter_column_count(int32_t limit)
{
    return hbr_filter_column_page(limit, 0);
}

hbr_filter *hbr_filter_timestamps(const int64_t *timestamps, size_t count)
{
    count = timestamps ? count : 0;
    hbr_filter *filter =
        new_list_filter("TimestampsFilter", HBR_FILTER_ON_CELLS, "timestamps", count);
    for (size_t i = 0; i < count; i++) {
        hbr_filter_require(filter, timestamps[i] >= 0, "a timestamp must not be negative");
        hbr_filter_add_integer(filter, "timestamps", timestamps[i]);
    }
    return filter;
}

hbr_filter *hbr_filter_key_only(void)
{
    return hbr_filter_new("KeyOnlyFilter", 0);
}

hbr_filter *hbr_filter_first_key_only(void)
{
    return hbr_filter_new("FirstKeyOnlyFilter", HBR_FILTER_ON_CELLS);
}
