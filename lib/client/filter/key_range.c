#include "client/filter/key_range.h"

#include "wire/url.h"

enum {
    MAX_CODE_POINT = 0x10FFFF,
    SURROGATE_COUNT = 0x800,
    CHARACTER_COUNT = MAX_CODE_POINT + 1 - SURROGATE_COUNT
};

static void set_bound(hbr_buffer *bound, hbr_bytes key)
{
    bound->size = 0;
    hbr_buffer_add(bound, key);
}

/* Sets `key` to the first key after all that start with it. Returns false if there is none. */
static bool increment_prefix(hbr_buffer *key)
{
    while (key->size && key->data[key->size - 1] == '\xFF')
        key->size--;
    if (key->size)
        ((unsigned char *)key->data)[key->size - 1]++;
    return key->size > 0;
}

/* Sets `key` to its immediate successor. Returns false if there is none. */
static bool increment_key(hbr_buffer *key)
{
    if (key->size >= HBR_MAX_ROW_BYTES)
        return increment_prefix(key);
    hbr_buffer_add(key, hbr_mem("", 1));
    return true;
}

static bool is_below_high(const hbr_key_range *range, hbr_bytes key)
{
    return !range->high.size || hbr_bytes_compare(key, hbr_buffer_get_bytes(&range->high)) < 0;
}

int hbr_key_range_compare(const hbr_key_range *range, hbr_bytes key)
{
    if (hbr_bytes_compare(key, hbr_buffer_get_bytes(&range->low)) < 0)
        return -1;
    return !is_below_high(range, key);
}

void hbr_key_range_start_at(hbr_key_range *range, hbr_bytes key)
{
    if (hbr_key_range_compare(range, key) >= 0)
        set_bound(&range->low, key);
}

void hbr_key_range_start_after(hbr_key_range *range, hbr_bytes key)
{
    if (!key.size || hbr_key_range_compare(range, key) < 0)
        return;
    set_bound(&range->low, key);
    range->is_exhausted = !increment_key(&range->low) || range->is_exhausted;
}

void hbr_key_range_end_before(hbr_key_range *range, hbr_bytes key)
{
    if (key.size && is_below_high(range, key))
        set_bound(&range->high, key);
}

void hbr_key_range_end_at(hbr_key_range *range, hbr_bytes key)
{
    if (!key.size || !is_below_high(range, key))
        return;
    set_bound(&range->high, key);
    increment_key(&range->high);
}

void hbr_key_range_restrict_to_prefix(hbr_key_range *range, hbr_bytes prefix)
{
    hbr_key_range keys = {0};
    set_bound(&keys.low, prefix);
    set_bound(&keys.high, prefix);
    increment_prefix(&keys.high);
    hbr_key_range_intersect(range, &keys);
    hbr_key_range_release(&keys);
}

void hbr_key_range_intersect(hbr_key_range *range, const hbr_key_range *other)
{
    hbr_key_range_start_at(range, hbr_buffer_get_bytes(&other->low));
    hbr_key_range_end_before(range, hbr_buffer_get_bytes(&other->high));
    range->is_exhausted = range->is_exhausted || other->is_exhausted;
    range->low.failed = range->low.failed || hbr_key_range_has_failed(other);
}

void hbr_key_range_extend(hbr_key_range *range, const hbr_key_range *other)
{
    const hbr_bytes low = hbr_buffer_get_bytes(&other->low),
                    high = hbr_buffer_get_bytes(&other->high);
    if (range->is_exhausted || hbr_key_range_compare(range, low) < 0)
        set_bound(&range->low, low);
    if (range->is_exhausted || !high.size || !is_below_high(range, high))
        set_bound(&range->high, high);
    range->is_exhausted = range->is_exhausted && other->is_exhausted;
    range->low.failed = range->low.failed || hbr_key_range_has_failed(other);
}

bool hbr_key_range_is_empty(const hbr_key_range *range)
{
    return range->is_exhausted || !is_below_high(range, hbr_buffer_get_bytes(&range->low));
}

void hbr_key_range_release(hbr_key_range *range)
{
    hbr_buffer_release(&range->low);
    hbr_buffer_release(&range->high);
    range->is_exhausted = false;
}

/* Encodes the character at index `rank` in UTF-8's byte order. */
static hbr_bytes encode_character(uint32_t rank, char storage[4])
{
    static const unsigned char lead_bytes[] = {0, 0xC0, 0xE0, 0xF0};
    uint32_t code = rank < 0xD800 ? rank : rank + SURROGATE_COUNT;
    const size_t continuation_count = (size_t)(code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    for (size_t i = continuation_count; i > 0; i--, code >>= 6)
        storage[i] = (char)(0x80 | (code & 0x3F));
    storage[0] = (char)(lead_bytes[continuation_count] | code);
    return hbr_mem(storage, continuation_count + 1);
}

/* Returns the number of characters that sort at or before `bytes`. */
static uint32_t count_characters_up_to(hbr_bytes bytes)
{
    uint32_t low = 0, high = CHARACTER_COUNT;
    while (low < high) {
        char storage[4];
        const uint32_t middle = low + (high - low) / 2;
        if (hbr_bytes_compare(encode_character(middle, storage), bytes) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_character(hbr_buffer *text, uint32_t rank)
{
    char storage[4];
    hbr_buffer_add(text, encode_character(rank, storage));
}

/* Returns the size of the longest valid UTF-8 prefix of `key`, up to `max_size` bytes. */
static size_t get_utf8_prefix_size(hbr_bytes key, size_t max_size)
{
    size_t size = 0;
    for (size_t next = 1; next <= key.size && next <= max_size && next <= size + 4; next++) {
        if (hbr_bytes_are_utf8(hbr_mem(key.data + size, next - size)))
            size = next;
    }
    return size;
}

static size_t strip_last_character(hbr_bytes key, size_t size)
{
    for (bool is_continuation = true; size && is_continuation; size--)
        is_continuation = (key.data[size - 1] & 0xC0) == 0x80;
    return size;
}

/* Appends UTF-8 that sorts just below the non-empty `key` and shares its first `size` bytes. */
static void add_text_below(hbr_buffer *text, hbr_bytes key, size_t size)
{
    char storage[4];
    const hbr_bytes suffix = hbr_bytes_skip(key, size);
    uint32_t lower_count = count_characters_up_to(suffix);
    if (hbr_bytes_starts_with(suffix, encode_character(lower_count - 1, storage)))
        lower_count--;
    hbr_buffer_add(text, hbr_mem(key.data, size));
    if (lower_count) {
        add_character(text, lower_count - 1);
        add_character(text, CHARACTER_COUNT - 1);
    }
}

/* Appends UTF-8 that sorts just above `key`, or nothing if all UTF-8 sorts below it. */
static void add_text_above(hbr_buffer *text, hbr_bytes key, size_t size)
{
    uint32_t rank;
    while ((rank = count_characters_up_to(hbr_bytes_skip(key, size))) == CHARACTER_COUNT && size)
        size = strip_last_character(key, size);
    if (rank < CHARACTER_COUNT) {
        hbr_buffer_add(text, hbr_mem(key.data, size));
        add_character(text, rank);
    }
}

/* A bound that ends in NUL is the successor of the key without it. Returns whether it did. */
static bool strip_nul(hbr_bytes *bound)
{
    const bool has_nul = bound->size > 1 && !bound->data[bound->size - 1];
    bound->size -= has_nul;
    return has_nul;
}

bool hbr_key_range_format_low(const hbr_key_range *range, bool is_inclusive, size_t max_size,
                              hbr_buffer *text)
{
    hbr_bytes key = hbr_buffer_get_bytes(&range->low);
    const bool is_representable = is_inclusive || !key.size || strip_nul(&key);
    const size_t size = get_utf8_prefix_size(key, max_size);
    if (size == key.size && is_representable)
        hbr_buffer_add(text, key);
    else
        add_text_below(text, key, size == key.size ? strip_last_character(key, size) : size);
    return size == key.size && is_representable;
}

bool hbr_key_range_format_high(const hbr_key_range *range, bool is_inclusive, size_t max_size,
                               hbr_buffer *text)
{
    hbr_bytes key = hbr_buffer_get_bytes(&range->high);
    const bool is_representable = !is_inclusive || !key.size || strip_nul(&key);
    const size_t size = get_utf8_prefix_size(key, max_size);
    if (size == key.size)
        hbr_buffer_add(text, key);
    else
        add_text_above(text, key, size);
    return size == key.size && is_representable;
}
