/*
 * Filters, which select a scan's rows and cells on the region servers. Each comment names the
 * corresponding HBase filter.
 *
 * A constructor copies its bytes, which are never parsed as filter syntax, and returns a filter for
 * the caller to pass on or free. It needs no error check: an invalid argument is reported by the
 * scan, and so is the NULL that is returned when memory is exhausted. A filter belongs to one
 * thread at a time.
 */
#ifndef HBREST_FILTER_H
#define HBREST_FILTER_H

#include <hbrest/common.h>

HBR_BEGIN_DECLS

typedef struct hbr_filter hbr_filter;

/* How the stored bytes must compare with the operand: HBR_LESS passes what is less than it. */
typedef enum hbr_compare {
    HBR_LESS,
    HBR_LESS_OR_EQUAL,
    HBR_EQUAL,
    HBR_NOT_EQUAL,
    HBR_GREATER_OR_EQUAL,
    HBR_GREATER
} hbr_compare;

/* What is compared. All but the first two accept only HBR_EQUAL (it matches) and HBR_NOT_EQUAL. */
typedef enum hbr_comparator {
    HBR_BY_BYTES,     /* All the bytes, unsigned. */
    HBR_BY_PREFIX,    /* As many bytes as the operand has. */
    HBR_BY_SUBSTRING, /* UTF-8 text that occurs anywhere, in any letter case. */
    HBR_BY_REGEX,     /* A Java regular expression in UTF-8 that matches anywhere. */
    HBR_BY_BIT_AND,   /* Bytes of the operand's size, with a result that is not zero. */
    HBR_BY_BIT_OR,
    HBR_BY_BIT_XOR,
    HBR_BY_NULL /* Matches no stored value. It ignores the operand. */
} hbr_comparator;

/* Filters on row keys. */

/* RowFilter. */
HBR_API hbr_filter *hbr_filter_row(hbr_compare compare, hbr_comparator by, hbr_bytes operand);

/* PrefixFilter. */
HBR_API hbr_filter *hbr_filter_prefix(hbr_bytes prefix);

/* InclusiveStopFilter: ends the scan after this key. */
HBR_API hbr_filter *hbr_filter_inclusive_stop(hbr_bytes row);

/* Keys or qualifiers from `low` to `high`. An empty bound is unbounded. */
typedef struct hbr_range {
    hbr_bytes low, high;
    bool low_inclusive, high_inclusive;
} hbr_range;

/* MultiRowRangeFilter: rows in any of the ranges. */
HBR_API hbr_filter *hbr_filter_row_ranges(const hbr_range *ranges, size_t count);

/* A key's first bytes. The mask has the same size: 0 where a byte must match, 1 for any byte. */
typedef struct hbr_fuzzy_key {
    hbr_bytes key, mask;
} hbr_fuzzy_key;

/* FuzzyRowFilter: rows that match any of the keys. It needs a 2.6 gateway. */
HBR_API hbr_filter *hbr_filter_fuzzy_rows(const hbr_fuzzy_key *keys, size_t count);

/* RandomRowFilter: each row with probability `chance`, from 0 to 1. */
HBR_API hbr_filter *hbr_filter_random_rows(double chance);

/* PageFilter, made exact: it acts as hbr_scan_limit. Only hbr_filter_all may contain it. */
HBR_API hbr_filter *hbr_filter_page(int64_t rows);

/* Filters that test a whole row by one column, which must be among those that the scan reads. */

/* By default the newest version is tested, and a row without the column is excluded. */
enum {
    HBR_KEEP_IF_MISSING = 1 << 0, /* A row without the column passes. */
    HBR_ANY_VERSION = 1 << 1,     /* An older version may make the row pass. */
    HBR_OMIT_COLUMN = 1 << 2      /* The column itself is not returned. */
};

/* SingleColumnValueFilter, or with HBR_OMIT_COLUMN SingleColumnValueExcludeFilter. */
HBR_API hbr_filter *hbr_filter_column_value(hbr_bytes column, hbr_compare compare,
                                            hbr_comparator by, hbr_bytes operand, unsigned flags);

/*
 * DependentColumnFilter: the cells with the timestamp of a matching cell of `column`. Its only
 * flag is HBR_OMIT_COLUMN.
 */
HBR_API hbr_filter *hbr_filter_dependent_column(hbr_bytes column, hbr_compare compare,
                                                hbr_comparator by, hbr_bytes operand,
                                                unsigned flags);

/* Filters on cells. A row with no cell left is not returned. */

/* FamilyFilter and QualifierFilter. */
HBR_API hbr_filter *hbr_filter_family(hbr_compare compare, hbr_comparator by, hbr_bytes operand);
HBR_API hbr_filter *hbr_filter_qualifier(hbr_compare compare, hbr_comparator by, hbr_bytes operand);

/* ValueFilter. Where a family keeps several versions, an older one may pass for the newest. */
HBR_API hbr_filter *hbr_filter_value(hbr_compare compare, hbr_comparator by, hbr_bytes operand);

/* ColumnPrefixFilter and MultipleColumnPrefixFilter: qualifiers that start with a prefix. */
HBR_API hbr_filter *hbr_filter_column_prefix(hbr_bytes prefix);
HBR_API hbr_filter *hbr_filter_column_prefixes(const hbr_bytes *prefixes, size_t count);

/* ColumnRangeFilter: qualifiers in the range. */
HBR_API hbr_filter *hbr_filter_column_range(hbr_range qualifiers);

/* ColumnPaginationFilter: the newest cells of `limit` columns of each row, after `offset`. */
HBR_API hbr_filter *hbr_filter_column_page(int32_t limit, int32_t offset);

/* ColumnCountGetFilter: the first columns of each row. A wider row does not end the scan. */
HBR_API hbr_filter *hbr_filter_column_count(int32_t limit);

/* TimestampsFilter: cells with one of these timestamps. */
HBR_API hbr_filter *hbr_filter_timestamps(const int64_t *timestamps, size_t count);

/* KeyOnlyFilter: cells with empty values. */
HBR_API hbr_filter *hbr_filter_key_only(void);

/* FirstKeyOnlyFilter: the first cell of each row. */
HBR_API hbr_filter *hbr_filter_first_key_only(void);

/* Combinations. They take ownership of their operands, and nest up to 32 deep. */

/* FilterList: what passes all the filters, which are applied in order, or any of them. */
HBR_API hbr_filter *hbr_filter_all(hbr_filter *const *filters, size_t count);
HBR_API hbr_filter *hbr_filter_any(hbr_filter *const *filters, size_t count);

/* The same for two. */
HBR_API hbr_filter *hbr_filter_and(hbr_filter *first, hbr_filter *second);
HBR_API hbr_filter *hbr_filter_or(hbr_filter *first, hbr_filter *second);

/* SkipFilter: excludes a whole row if any of its cells fails a filter on cells. */
HBR_API hbr_filter *hbr_filter_skip(hbr_filter *filter);

/* WhileMatchFilter: ends the scan before the first row that fails, or has a cell that does. */
HBR_API hbr_filter *hbr_filter_while(hbr_filter *filter);

/*
 * Parses HBase shell's filter language, such as "PrefixFilter('a') AND KeyOnlyFilter()". Do not
 * build `text` from untrusted input: pass that to the constructors instead.
 */
HBR_API hbr_filter *hbr_filter_parse(hbr_bytes text);

/* The error of an invalid `filter`, or NULL. It is valid as long as the filter. */
HBR_API const hbr_error *hbr_filter_error(const hbr_filter *filter);

/* Frees a filter that the caller still owns; does nothing for NULL. */
HBR_API void hbr_filter_free(hbr_filter *filter);

HBR_END_DECLS

#endif
