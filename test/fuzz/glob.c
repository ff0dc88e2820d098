/* Compares glob matching with a reference matcher. The input is a pattern, a line feed and text. */
#include "targets.h"

#include "cache/command/glob.h"

enum {
    MAX_INPUT_BYTES = 96
};

/* Reads a class up to its closing bracket or the pattern's end. */
static bool class_matches(hbr_bytes *pattern, unsigned byte)
{
    const bool negated = hbr_bytes_starts_with(*pattern, hbr_str("^"));
    bool listed = false;
    *pattern = hbr_bytes_skip(*pattern, negated);
    while (pattern->size) {
        const unsigned first = fuzz_take_byte(pattern);
        if (first == ']')
            break;
        if (first == '\\' && pattern->size) {
            listed |= fuzz_take_byte(pattern) == byte;
        } else if (pattern->size >= 2 && pattern->data[0] == '-') {
            fuzz_take_byte(pattern);
            const unsigned second = fuzz_take_byte(pattern);
            listed |= (first <= byte && byte <= second) || (second <= byte && byte <= first);
        } else {
            listed |= first == byte;
        }
    }
    return listed != negated;
}

static bool element_matches(hbr_bytes *pattern, unsigned byte)
{
    const unsigned first = fuzz_take_byte(pattern);
    if (first == '[')
        return class_matches(pattern, byte);
    if (first == '\\' && pattern->size)
        return fuzz_take_byte(pattern) == byte;
    return first == '?' || first == byte;
}

/* reached[i] says whether the pattern so far matches the text's first i bytes. */
static bool reference_matches(hbr_bytes pattern, hbr_bytes text)
{
    bool reached[MAX_INPUT_BYTES + 1] = {true};
    while (pattern.size) {
        hbr_bytes remaining = hbr_bytes_skip(pattern, 1);
        if (pattern.data[0] == '*') {
            for (size_t i = 1; i <= text.size; i++)
                reached[i] |= reached[i - 1];
        } else {
            for (size_t i = text.size; i > 0; i--) {
                remaining = pattern;
                reached[i] =
                    element_matches(&remaining, (unsigned char)text.data[i - 1]) && reached[i - 1];
            }
            reached[0] = false;
        }
        pattern = remaining;
    }
    return reached[text.size];
}

static void require_escaped_matches_itself(hbr_bytes text, hbr_arena *arena)
{
    char escaped[2 * MAX_INPUT_BYTES];
    for (size_t i = 0; i < text.size; i++) {
        escaped[2 * i] = '\\';
        escaped[2 * i + 1] = text.data[i];
    }
    const hbr_bytes pattern = hbr_mem(escaped, 2 * text.size);
    FUZZ_REQUIRE(hbr_glob_match(pattern, text));
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_glob_get_prefix(arena, pattern), text));
}

void fuzz_glob(hbr_bytes input)
{
    const hbr_bytes pattern = fuzz_take_until(&input, '\n');
    hbr_arena arena = {0};
    const bool matched = hbr_glob_match(pattern, input);
    if (matched)
        FUZZ_REQUIRE(hbr_bytes_starts_with(input, hbr_glob_get_prefix(&arena, pattern)));
    if (input.size && input.size <= MAX_INPUT_BYTES && pattern.size <= MAX_INPUT_BYTES) {
        FUZZ_REQUIRE(matched == reference_matches(pattern, input));
        require_escaped_matches_itself(input, &arena);
    }
    hbr_arena_release(&arena);
}
