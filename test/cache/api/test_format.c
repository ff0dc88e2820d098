/* Format strings, compared with hiredis. */
#include "cache/harness.h"

#include "cache/api/format.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"
#include "util/buffer.h"
#include "util/list.h"

#include <hiredis/hiredis.h>

/* Returns the arguments in Redis's protocol, or the error message. The caller releases the result.
 */
static hbr_buffer encode_command(const char *format, va_list args)
{
    hbr_arena arena = {0};
    hbr_buffer out = {0};
    hbr_argv argv;
    hbr_error error;
    if (hbr_format_argv(&argv, &arena, format, args, &error)) {
        hbr_buffer_add_text(&out, error.message);
        argv.count = 0;
    } else {
        hbr_buffer_printf(&out, "*%zu\r\n", argv.count);
    }
    for (size_t i = 0; i < argv.count; i++) {
        hbr_buffer_printf(&out, "$%zu\r\n", argv.items[i].size);
        hbr_buffer_add(&out, argv.items[i]);
        hbr_buffer_add_text(&out, "\r\n");
    }
    hbr_arena_release(&arena);
    return out;
}

static void assert_matches_hiredis(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_buffer actual = encode_command(format, args);
    char *expected = NULL;
    const int size = redisvFormatCommand(&expected, format, args);
    va_end(args);
    TEST_REQUIRE(
        size > 0 && hbr_bytes_equal(hbr_buffer_get_bytes(&actual), hbr_mem(expected, (size_t)size)),
        "'%s' gave %s instead of %s", format, hbr_buffer_get_text(&actual), expected);
    redisFreeCommand(expected);
    hbr_buffer_release(&actual);
}

static void assert_output_contains(const char *expected_part, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hbr_buffer actual = encode_command(format, args);
    va_end(args);
    ck_assert_msg(strstr(hbr_buffer_get_text(&actual), expected_part), "'%s' gave %s", format,
                  actual.data);
    hbr_buffer_release(&actual);
}

START_TEST(test_conversions_match_hiredis)
{
    assert_matches_hiredis("SET %s %b", "a b %s", "\0 \r\n", (size_t)4);
    assert_matches_hiredis("  SET   user:%d:%s%% %s %b ", -7, "x", "", "", (size_t)0);
    assert_matches_hiredis("N %hhd %hhu %hd %hu %i %u", -3, 200, -300, 60000, INT32_MIN,
                           UINT32_MAX);
    assert_matches_hiredis("N %ld %lu %lld %llu", -1L, -1UL, (long long)INT64_MIN, -1ULL);
    assert_matches_hiredis("N %08x %#X %o %-5d| % d %+.3d", 255, 255, 8, 1, 2, 3);
    assert_matches_hiredis("N %f %.2f %e %G %a %10.3g", 1.5, 2.005, 1e100, 1e-10, 0.5, 3.14159);
    assert_matches_hiredis("SET k 100%");
}
END_TEST

START_TEST(test_random_formats_match_hiredis)
{
    static const char *const pieces[] = {" ", " ", "a", "%s", "%s", "%%", "\"", "\t", ":"};
    struct test_random random = test_random_create(0);
    for (int iteration = 0; iteration < 3000; iteration++) {
        hbr_buffer format = {0};
        hbr_buffer_add_text(&format, "X");
        for (size_t remaining = test_random_below(&random, 7); remaining; remaining--)
            hbr_buffer_add_text(&format, pieces[test_random_below(&random, HBR_COUNT(pieces))]);
        assert_matches_hiredis(hbr_buffer_get_text(&format), "", "two argv", "%d", "", " ", "z");
        hbr_buffer_release(&format);
    }
}
END_TEST

START_TEST(test_format_accepts_more_than_hiredis)
{
    assert_output_contains("\r\n5:-6:-7:1.5\r\n", "%zu:%td:%jd:%.1lf", (size_t)5, (ptrdiff_t)-6,
                           (intmax_t)-7, 1.5);
    assert_output_contains("*1\r\n$0\r\n", "%b", NULL, (size_t)0);
    assert_output_contains("$1310\r\n-1797693", "%.999f", -1.7976931348623157e308);
}
END_TEST

START_TEST(test_format_refuses_invalid_conversions)
{
    for (const char *const *invalid =
             TEST_ARGS("%n", "%p", "%c", "%*d", "%.3s", "%Lf", "%llld", "%hf", "%1000d", "%.1000f",
                       "%5", "%1$d", "%0000000000000000000000000000000000d");
         *invalid; invalid++)
        assert_output_contains("bad conversion in the format at '%", *invalid);
    assert_output_contains("NULL for the conversion", "GET %s", NULL);
    assert_output_contains("NULL for the conversion", "GET %b", NULL, (size_t)1);
    assert_output_contains("larger than the limit", "GET %b%b", "", SIZE_MAX - 1, "", (size_t)5);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("format");
    tcase_add_test(tests, test_conversions_match_hiredis);
    tcase_add_test(tests, test_random_formats_match_hiredis);
    tcase_add_test(tests, test_format_accepts_more_than_hiredis);
    tcase_add_test(tests, test_format_refuses_invalid_conversions);
    Suite *suite = suite_create("format");
    suite_add_tcase(suite, tests);
    return suite;
}
