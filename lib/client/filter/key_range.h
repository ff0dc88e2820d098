/* Ranges of row keys, and their approximation in UTF-8 for a stateless scan's URL. */
#ifndef HBR_CLIENT_FILTER_KEY_RANGE_H
#define HBR_CLIENT_FILTER_KEY_RANGE_H

#include "util/buffer.h"

/* The keys with low <= key < high. An empty `high` is unbounded, so all zeros is every key. */
typedef struct hbr_key_range {
    hbr_buffer low, high;
    bool is_exhausted; /* The range is empty, regardless of its bounds. */
} hbr_key_range;

/* Each narrows `range` to the keys >=, >, <= or < `key`. An empty `key` changes nothing. */
void hbr_key_range_start_at(hbr_key_range *range, hbr_bytes key);
void hbr_key_range_start_after(hbr_key_range *range, hbr_bytes key);
void hbr_key_range_end_at(hbr_key_range *range, hbr_bytes key);
void hbr_key_range_end_before(hbr_key_range *range, hbr_bytes key);

void hbr_key_range_restrict_to_prefix(hbr_key_range *range, hbr_bytes prefix);
void hbr_key_range_intersect(hbr_key_range *range, const hbr_key_range *other);

/* Widens `range` to contain `other`. */
void hbr_key_range_extend(hbr_key_range *range, const hbr_key_range *other);

bool hbr_key_range_is_empty(const hbr_key_range *range);

/* Returns a negative value if `key` is below `range`, 0 if inside and a positive one if above. */
int hbr_key_range_compare(const hbr_key_range *range, hbr_bytes key);

/* Whether an allocation failed while `range` was modified. */
static inline bool hbr_key_range_has_failed(const hbr_key_range *range)
{
    return range->low.failed || range->high.failed;
}

void hbr_key_range_release(hbr_key_range *range);

/*
 * Each appends to `text` a UTF-8 bound of about `max_size` bytes at most, such that a stateless
 * scan covers `range`. The start bound is inclusive, the end bound exclusive, and empty text is
 * unbounded. Returns whether the bound is exact.
 */
bool hbr_key_range_format_low(const hbr_key_range *range, bool is_inclusive, size_t max_size,
                              hbr_buffer *text);
bool hbr_key_range_format_high(const hbr_key_range *range, bool is_inclusive, size_t max_size,
                               hbr_buffer *text);

#endif
