/* Byte strings, buffers, arenas and errors. */
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include "util/arena.h"
#include "util/buffer.h"
#include "util/error.h"

#include <iconv.h>
#include <stdio.h>

static bool is_accepted_by_iconv(iconv_t converter, char *bytes, size_t size)
{
    char wide[64], *out = wide;
    size_t capacity = sizeof wide;
    return iconv(converter, &bytes, &size, &out, &capacity) != (size_t)-1;
}

START_TEST(test_utf8_validation_matches_iconv)
{
    static const char boundary_bytes[] =
        "\x00\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xDF\xE0\xED\xEF\xF0"
        "\xF4\xF5\xFF";
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    struct test_random random = test_random_create(0);
    size_t accepted_count = 0;
    for (int iteration = 0; iteration < 200000; iteration++) {
        char bytes[5];
        const size_t size = test_random_below(&random, sizeof bytes + 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = boundary_bytes[test_random_below(&random, sizeof boundary_bytes - 1)];
        const bool valid = hbr_bytes_are_utf8(hbr_mem(bytes, size));
        TEST_REQUIRE(valid == is_accepted_by_iconv(converter, bytes, size), "iteration %d differs",
                     iteration);
        accepted_count += valid && size > 2;
    }
    ck_assert_uint_gt(accepted_count, 100);
    iconv_close(converter);
}
END_TEST

START_TEST(test_bytes_compare_as_big_endian_numbers)
{
    struct test_random random = test_random_create(0);
    for (int iteration = 0; iteration < 10000; iteration++) {
        const uint64_t a = test_random_next(&random), b = a ^ UINT64_C(1) << iteration % 64;
        char first[8], second[8];
        hbr_store_be64(first, a);
        hbr_store_be64(second, b);
        const int order = hbr_bytes_compare(hbr_mem(first, 8), hbr_mem(second, 8));
        TEST_REQUIRE(hbr_load_be64(first) == a && order && (order < 0) == (a < b), "iteration %d",
                     iteration);
        TEST_REQUIRE(hbr_bytes_compare(hbr_mem(first, 7), hbr_mem(first, 8)) < 0, "a prefix");
    }
    ck_assert_int_eq(hbr_bytes_compare(hbr_mem(NULL, 0), hbr_str("")), 0);
}
END_TEST

START_TEST(test_bytes_match_trim_and_split)
{
    ck_assert(hbr_bytes_equal_ignore_case(hbr_str("Content-TYPE"), "content-type"));
    ck_assert(!hbr_bytes_equal_ignore_case(hbr_str("["), "{") &&
              !hbr_bytes_equal_ignore_case(hbr_mem("a\0", 2), "a"));
    ck_assert(!hbr_bytes_equal_ignore_case(hbr_str("a"), "ab") &&
              !hbr_bytes_contain(hbr_mem(NULL, 0), "a"));
    ck_assert(hbr_bytes_equal(hbr_bytes_trim(hbr_str("\t a \xA0\r\n")), hbr_str("a \xA0")));
    ck_assert_uint_eq(hbr_bytes_trim(hbr_str("  ")).size, 0);
    static const char *const parts[] = {"a", "", "bc", ""};
    hbr_bytes rest = hbr_str("a,,bc");
    for (size_t i = 0; i < 4; i++)
        ck_assert(hbr_bytes_equal(hbr_bytes_split(&rest, ','), hbr_str(parts[i])));
}
END_TEST

START_TEST(test_buffer_matches_memory_stream)
{
    struct test_random random = test_random_create(0);
    char *expected = NULL, bytes[300];
    size_t size = 0;
    FILE *stream = open_memstream(&expected, &size);
    hbr_buffer buffer = {0};
    for (int iteration = 0; iteration < 3000; iteration++) {
        const size_t count = test_random_below(&random, sizeof bytes);
        const int64_t number = (int64_t)test_random_next(&random);
        test_random_bytes(&random, bytes, count);
        hbr_buffer_add(&buffer, hbr_mem(bytes, count));
        hbr_buffer_add_integer(&buffer, number);
        hbr_buffer_printf(&buffer, "%*d", iteration % 70, iteration);
        fwrite(bytes, 1, count, stream);
        fprintf(stream, "%lld%*d", (long long)number, iteration % 70, iteration);
    }
    fclose(stream);
    ck_assert_uint_eq(buffer.size, size);
    ck_assert(memcmp(hbr_buffer_get_text(&buffer), expected, size + 1) == 0);
    free(expected);

    ck_assert_ptr_null(hbr_buffer_reserve(&buffer, SIZE_MAX));
    hbr_buffer_add_text(&buffer, "more");
    ck_assert(!hbr_buffer_get_text(&buffer) && buffer.size == size);
    hbr_buffer_clear(&buffer);
    ck_assert_str_eq(hbr_buffer_get_text(&buffer), "");
    hbr_buffer_release(&buffer);
}
END_TEST

START_TEST(test_arena_allocates_aligned_disjoint_blocks)
{
    enum {
        BLOCK_COUNT = 2000
    };
    struct test_random random = test_random_create(0);
    static hbr_bytes blocks[BLOCK_COUNT];
    uint64_t initial_memory[16];
    hbr_arena arena;
    hbr_arena_init_with_buffer(&arena, initial_memory, sizeof initial_memory);
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        const size_t size = test_random_below(&random, i % 100 == 99 ? 400000 : 100);
        char *block = hbr_arena_alloc(&arena, size);
        TEST_REQUIRE(block && (uintptr_t)block % 8 == 0, "block %zu", i);
        blocks[i] = hbr_mem(memset(block, (int)(i % 100), size), size);
    }
    ck_assert_ptr_eq(blocks[0].data, initial_memory);
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        for (size_t offset = 0; offset < blocks[i].size; offset++)
            TEST_REQUIRE(blocks[i].data[offset] == (char)(i % 100), "block %zu was overwritten", i);
    }
    ck_assert_str_eq(hbr_arena_join(&arena, hbr_str("a"), hbr_str("b")).data, "ab");
    ck_assert(!arena.failed && !hbr_arena_alloc(&arena, SIZE_MAX) && arena.failed);
    hbr_arena_release(&arena);
}
END_TEST

START_TEST(test_error_message_is_one_bounded_line)
{
    hbr_error error;
    ck_assert_int_eq(hbr_fail(&error, HBR_UNKNOWN, HBR_CAUSE_TLS, "a\r\n\033[%s", "b"),
                     HBR_UNKNOWN);
    hbr_fail(&error, error.status, error.cause, "<%s>", error.message);
    ck_assert_str_eq(error.message, "<a???[b>");
    hbr_fail(&error, HBR_REFUSED, HBR_CAUSE_LIMIT, "%*d", 9000, 1);
    ck_assert_uint_eq(strlen(error.message), HBR_MESSAGE_SIZE - 1);
    ck_assert_int_eq(hbr_fail_memory(NULL), HBR_NOT_APPLIED);
    for (hbr_status a = HBR_OK; a <= HBR_UNKNOWN; a++) {
        for (hbr_status b = a + 1; b <= HBR_UNKNOWN + 1; b++)
            ck_assert_str_ne(hbr_status_name(a), hbr_status_name(b));
    }
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("bytes");
    tcase_add_test(tests, test_utf8_validation_matches_iconv);
    tcase_add_test(tests, test_bytes_compare_as_big_endian_numbers);
    tcase_add_test(tests, test_bytes_match_trim_and_split);
    tcase_add_test(tests, test_buffer_matches_memory_stream);
    tcase_add_test(tests, test_arena_allocates_aligned_disjoint_blocks);
    tcase_add_test(tests, test_error_message_is_one_bounded_line);
    Suite *suite = suite_create("bytes");
    suite_add_tcase(suite, tests);
    return suite;
}
