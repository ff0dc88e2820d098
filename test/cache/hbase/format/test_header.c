/* Headers, escaping, settings and the table's clock, without a server. */
#include "cache/hbase/format/settings.h"
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"
#include "util/server_clock.h"

#define BYTES(literal) hbr_mem(literal, sizeof(literal) - 1)
#define IDS "\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0"

START_TEST(test_header_has_documented_bytes)
{
    const struct {
        hbr_header header;
        hbr_bytes cell;
    } cases[] = {
        {{.type = HBR_KEY_NONE, .ids = {7, 1}}, BYTES("\1\0\0\0\0\0\0\0\0\0" IDS)},
        {{HBR_KEY_STRING, HBR_NO_EXPIRY, {7, 1}, BYTES("_hbr"), 0, 0},
         BYTES("\1\1\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF" IDS "_hbr")},
        {{HBR_KEY_HASH, 0x102, {7, 1}, BYTES(""), 3, 4},
         BYTES("\1\2\0\0\0\0\0\0\1\2" IDS "\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\4")},
    };
    for (size_t i = 0; i < HBR_COUNT(cases); i++) {
        char cell[64], encoded[64];
        hbr_header decoded;
        hbr_header_encode(cell, &cases[i].header);
        ck_assert(
            hbr_bytes_equal(hbr_mem(cell, hbr_header_get_size(&cases[i].header)), cases[i].cell));
        ck_assert(hbr_header_decode(&decoded, cases[i].cell));
        hbr_header_encode(encoded, &decoded);
        ck_assert(hbr_bytes_equal(hbr_mem(encoded, hbr_header_get_size(&decoded)), cases[i].cell));
    }
}
END_TEST

START_TEST(test_header_decode_rejects_invalid_cells)
{
    const hbr_bytes cells[] = {
        BYTES(""),
        BYTES("\1\1\0\0\0\0\0\0\0\0"),
        BYTES("\2\1\0\0\0\0\0\0\0\0" IDS),
        BYTES("\1\3\0\0\0\0\0\0\0\0" IDS),
        BYTES("\1\0\0\0\0\0\0\0\0\0" IDS "x"),
        BYTES("\1\2\0\0\0\0\0\0\0\0" IDS "short"),
        BYTES("\1\1\x80\0\0\0\0\0\0\0" IDS),
    };
    hbr_header header;
    for (size_t i = 0; i < HBR_COUNT(cells); i++)
        ck_assert_msg(!hbr_header_decode(&header, cells[i]), "cell %zu", i);
}
END_TEST

START_TEST(test_header_records_previous_ids)
{
    hbr_random random = {test_get_seed() | 1};
    hbr_header first, second, third;
    hbr_header_assign_ids(&first, NULL, &random);
    hbr_header_assign_ids(&second, &first, &random);
    hbr_header_assign_ids(&third, &second, &random);
    ck_assert(first.ids[0] > HBR_ID_NO_HEADER && first.ids[1] == HBR_ID_NO_HEADER && !first.ids[2]);
    ck_assert(third.ids[1] == second.ids[0] && third.ids[2] == first.ids[0]);
}
END_TEST

static hbr_bytes generate_name(struct test_random *random, hbr_buffer *name)
{
    static const char *const pieces[] = {"_hbr", "=", "_", "hbr", "a", "\xFF", "!"};
    hbr_buffer_clear(name);
    for (size_t remaining = test_random_below(random, 4); remaining; remaining--)
        hbr_buffer_add_text(name, pieces[test_random_below(random, HBR_COUNT(pieces))]);
    return hbr_buffer_get_bytes(name);
}

static int get_sign(int number)
{
    return (number > 0) - (number < 0);
}

START_TEST(test_escape_is_reversible_and_preserves_order)
{
    struct test_random random = test_random_create(0);
    hbr_buffer names[2] = {0}, stored[2] = {0}, row = {0};
    for (int iteration = 0; iteration < 20000; iteration++) {
        hbr_bytes name[2], decoded;
        for (size_t i = 0; i < 2; i++) {
            name[i] = generate_name(&random, &names[i]);
            hbr_buffer_clear(&stored[i]);
            hbr_add_escaped(&stored[i], name[i]);
        }
        const hbr_bytes first = hbr_buffer_get_bytes(&stored[0]);
        TEST_REQUIRE(!hbr_is_deleted_field_marker(first), "a value looks deleted");
        TEST_REQUIRE(hbr_decode_qualifier(&decoded, first) && hbr_bytes_equal(decoded, name[0]),
                     "a field is lost");
        TEST_REQUIRE(get_sign(hbr_bytes_compare(first, hbr_buffer_get_bytes(&stored[1]))) ==
                         get_sign(hbr_bytes_compare(name[0], name[1])),
                     "the order differs");
        hbr_buffer_clear(&row);
        hbr_add_row_key(&row, name[0]);
        TEST_REQUIRE(row.size && hbr_decode_row_key(&decoded, hbr_buffer_get_bytes(&row)) &&
                         hbr_bytes_equal(decoded, name[0]),
                     "a key is lost");
    }
    hbr_bytes none;
    ck_assert(!hbr_decode_row_key(&none, hbr_str(HBR_METADATA_ROW)));
    ck_assert(!hbr_decode_qualifier(&none, hbr_str("_hbr=a")));
    for (size_t i = 0; i < 2; i++) {
        hbr_buffer_release(&names[i]);
        hbr_buffer_release(&stored[i]);
    }
    hbr_buffer_release(&row);
}
END_TEST

START_TEST(test_settings_use_json_and_refuse_unknown_format)
{
    hbr_buffer cell = {0};
    hbr_settings settings = {.family = "f", .max_ttl_seconds = 60};
    hbr_settings_encode(&cell, &settings);
    ck_assert_str_eq(hbr_buffer_get_text(&cell), "{\"format\":1,\"family\":\"f\",\"strict\":true,"
                                                 "\"max_ttl\":60,\"client_timestamps\":false}");
    hbr_error error;
    ck_assert_int_eq(hbr_settings_decode(&settings, hbr_buffer_get_bytes(&cell), "t", &error),
                     HBR_OK);
    ck_assert(settings.strict && !settings.client_timestamps && settings.max_ttl_seconds == 60);
    hbr_buffer_release(&cell);

    ck_assert(hbr_settings_decode(&settings, hbr_str("{\"format\":2}"), "t", &error));
    ck_assert_ptr_nonnull(strstr(error.message, "upgrade"));
    ck_assert(hbr_settings_decode(&settings, hbr_str("{\"format\":1}"), "t", &error));
    ck_assert_int_eq(error.cause, HBR_CAUSE_FORMAT);
}
END_TEST

START_TEST(test_clock_follows_samples_monotonically)
{
    const int64_t wall = hbr_get_wall_time() - hbr_now(), hour = 3600 * HBR_SECOND;
    hbr_server_clock clock = {0};
    hbr_server_clock_add_sample(&clock, wall - hour, wall + 3 * hour);
    ck_assert_int_lt(llabs(hbr_server_clock_get_skew_ms(&clock)), 1000);

    hbr_server_clock_add_sample(&clock, wall + hour, wall + hour + 2);
    ck_assert_int_eq(clock.offset, wall + hour + 1);
    const int64_t before = hbr_server_clock_get_time(&clock);
    hbr_server_clock_add_sample(&clock, wall + hour - 900 * HBR_MS, wall + hour - 900 * HBR_MS);
    ck_assert_int_ge(hbr_server_clock_get_time(&clock), before);

    hbr_server_clock_skip_sample(&clock, HBR_CLOCK_REJECTED);
    ck_assert_int_eq(clock.offset, wall + hour - 900 * HBR_MS);
}
END_TEST

Suite *test_suite(void)
{
    TCase *format = tcase_create("format");
    tcase_add_test(format, test_header_has_documented_bytes);
    tcase_add_test(format, test_header_decode_rejects_invalid_cells);
    tcase_add_test(format, test_header_records_previous_ids);
    tcase_add_test(format, test_escape_is_reversible_and_preserves_order);
    tcase_add_test(format, test_settings_use_json_and_refuse_unknown_format);
    tcase_add_test(format, test_clock_follows_samples_monotonically);
    Suite *suite = suite_create("header");
    suite_add_tcase(suite, format);
    return suite;
}
