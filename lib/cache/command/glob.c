/* Matching patterns without recursion. */
#include "cache/command/glob.h"

static unsigned char get_byte(hbr_bytes bytes, size_t index)
{
    return (unsigned char)bytes.data[index];
}

/* Reads the byte at `*index`, or the one after it if that is escaped. */
static unsigned char read_literal(hbr_bytes pattern, size_t *index)
{
    if (pattern.data[*index] == '\\' && *index + 1 < pattern.size)
        ++*index;
    return get_byte(pattern, (*index)++);
}

/* Consumes a class, starting after its bracket. As in Redis, the pattern's end closes it too. */
static bool match_class(hbr_bytes pattern, size_t *index, unsigned char byte)
{
    const bool negated = *index < pattern.size && pattern.data[*index] == '^';
    *index += negated;
    bool found = false;
    while (*index < pattern.size && pattern.data[*index] != ']') {
        const bool is_range = pattern.data[*index] != '\\' && *index + 2 < pattern.size &&
                              pattern.data[*index + 1] == '-';
        const unsigned char range_start = read_literal(pattern, index);
        unsigned char range_end = range_start;
        if (is_range) {
            range_end = get_byte(pattern, *index + 1);
            *index += 2;
        }
        found = found || (byte >= hbr_min(range_start, range_end) &&
                          byte <= hbr_max(range_start, range_end));
    }
    *index += *index < pattern.size;
    return found != negated;
}

/* Consumes the element at `*index` that stands for one byte, and returns whether it matches. */
static bool match_byte(hbr_bytes pattern, size_t *index, unsigned char byte)
{
    const char first = pattern.data[*index];
    if (first != '?' && first != '[')
        return read_literal(pattern, index) == byte;
    ++*index;
    return first == '?' || match_class(pattern, index, byte);
}

bool hbr_glob_match(hbr_bytes pattern, hbr_bytes text)
{
    /* In Redis, "**" does not match the empty string. */
    if (!text.size)
        return !pattern.size || hbr_bytes_equal(pattern, hbr_str("*"));

    /* After a mismatch only the latest star needs to take one more byte. */
    size_t after_star = 0;
    size_t star_end = 0;
    size_t index = 0;
    for (size_t next = 0; next < text.size;) {
        if (index < pattern.size && pattern.data[index] == '*') {
            after_star = ++index;
            star_end = next;
            if (index == pattern.size)
                return true;
        } else if (index < pattern.size && match_byte(pattern, &index, get_byte(text, next))) {
            next++;
        } else if (after_star) {
            index = after_star;
            next = ++star_end;
        } else {
            return false;
        }
    }
    while (index < pattern.size && pattern.data[index] == '*')
        index++;
    return index == pattern.size;
}

static bool is_wildcard(char byte)
{
    return byte == '*' || byte == '?' || byte == '[';
}

hbr_bytes hbr_glob_get_prefix(hbr_arena *arena, hbr_bytes pattern)
{
    char *prefix = hbr_arena_alloc(arena, pattern.size);
    if (!prefix)
        return hbr_str("");
    size_t size = 0;
    for (size_t index = 0; index < pattern.size && !is_wildcard(pattern.data[index]);)
        prefix[size++] = (char)read_literal(pattern, &index);
    return hbr_mem(prefix, size);
}

hbr_bytes hbr_glob_escape(hbr_arena *arena, hbr_bytes bytes)
{
    char *pattern = hbr_arena_alloc(arena, 2 * bytes.size);
    if (!pattern)
        return hbr_str("");
    size_t size = 0;
    for (size_t index = 0; index < bytes.size; index++) {
        if (is_wildcard(bytes.data[index]) || bytes.data[index] == '\\')
            pattern[size++] = '\\';
        pattern[size++] = bytes.data[index];
    }
    return hbr_mem(pattern, size);
}
