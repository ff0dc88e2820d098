/* Lists, maps, events, histograms and the retry policy, each against a simple model. */
#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include "loop/event.h"
#include "util/clock.h"
#include "util/histogram.h"
#include "util/map.h"
#include "util/retry.h"

enum {
    ITEM_COUNT = 500,
    ITERATION_COUNT = 20000
};

typedef struct item {
    hbr_link link;
    hbr_map_entry entry;
    hbr_event event;
    int64_t rank; /* In the model: a position in the list, or a due time. */
    bool is_present;
    char key[24];
} item;

static item items[ITEM_COUNT];

static size_t count_present(void)
{
    size_t count = 0;
    for (size_t i = 0; i < ITEM_COUNT; i++)
        count += items[i].is_present;
    return count;
}

START_TEST(test_list_keeps_order)
{
    struct test_random random = test_random_create(0);
    hbr_list list = {0}, spliced = {0};
    for (int64_t iteration = 1; iteration <= ITERATION_COUNT; iteration++) {
        item *current = &items[test_random_below(&random, ITEM_COUNT)];
        const size_t action = test_random_below(&random, 3);
        current->is_present = action != 0;
        current->rank = action == 1 ? iteration : -iteration;
        if (action)
            (action == 1 ? hbr_list_append : hbr_list_prepend)(&list, &current->link);
        else
            hbr_list_remove(&current->link);
    }
    hbr_list_splice(&spliced, &list);
    ck_assert(!list.count && !list.first && !list.last);
    ck_assert_uint_eq(spliced.count, count_present());
    int64_t last = INT64_MIN;
    for (hbr_link *link; (link = hbr_list_pop(&spliced));) {
        item *current = HBR_CONTAINER_OF(link, item, link);
        TEST_REQUIRE(current->is_present && current->rank > last, "out of order");
        last = current->rank;
        current->is_present = false;
    }
    ck_assert_uint_eq(count_present(), 0);
}
END_TEST

static void handle_release(hbr_map_entry *entry)
{
    item *current = HBR_CONTAINER_OF(entry, item, entry);
    TEST_REQUIRE(current->is_present, "released twice");
    current->is_present = false;
}

START_TEST(test_map_finds_exactly_its_entries)
{
    struct test_random random = test_random_create(0);
    /* Keys that differ only in one byte or in their length, the empty one among them. */
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        const size_t size = i < 20 ? i : 20 + i % 4;
        items[i].key[19] = (char)(i / 4);
        items[i].entry.key = hbr_mem(items[i].key, size);
    }
    hbr_map map = {0};
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        item *current = &items[test_random_below(&random, _i ? ITEM_COUNT : 6)];
        const hbr_map_entry *found = hbr_map_find(&map, current->entry.key);
        TEST_REQUIRE(found == (current->is_present ? &current->entry : NULL), "iteration %d",
                     iteration);
        (current->is_present ? hbr_map_remove : hbr_map_add)(&map, &current->entry);
        current->is_present = !current->is_present;
    }
    ck_assert_uint_eq(map.count, count_present());
    hbr_map_release(&map, handle_release);
    ck_assert_uint_eq(count_present() + map.count, 0);
}
END_TEST

static int64_t find_earliest_due(void)
{
    int64_t earliest = HBR_NEVER;
    for (size_t i = 0; i < ITEM_COUNT; i++)
        earliest = items[i].is_present ? hbr_min(earliest, items[i].rank) : earliest;
    return earliest;
}

static void fire_earliest(void *arg)
{
    item *current = arg;
    TEST_REQUIRE(current->is_present && current->rank == find_earliest_due(), "fired out of order");
    current->is_present = false;
}

START_TEST(test_timers_fire_in_order_unless_cancelled)
{
    struct test_random random = test_random_create(0);
    hbr_event_queue events = {0};
    for (int64_t now = 0; now < ITERATION_COUNT; now++) {
        item *current = &items[test_random_below(&random, ITEM_COUNT)];
        current->is_present = !test_random_one_in(&random, 4);
        current->rank = now + (int64_t)test_random_below(&random, 1000);
        if (current->is_present)
            (_i && test_random_one_in(&random, 2) ? hbr_event_schedule_deadline
                                                  : hbr_event_schedule_at)(
                &events, &current->event, current->rank, fire_earliest, current);
        else
            hbr_event_cancel(&current->event);
        hbr_event_queue_run(&events, now);
        const int64_t next = hbr_event_queue_get_next_due(&events);
        const int64_t due = find_earliest_due();
        TEST_REQUIRE(next > now && (_i && due != HBR_NEVER ? next <= due : next == due),
                     "the next timer is wrong");
        TEST_REQUIRE(hbr_event_is_pending(&current->event) == current->is_present,
                     "pending is wrong");
    }
}
END_TEST

START_TEST(test_events_fire_as_soon_then_timers_then_last)
{
    hbr_event_queue events = {0};
    for (int i = 0; i < 4; i++)
        items[i] = (item){.is_present = true, .rank = i};
    hbr_event_schedule_last(&events, &items[3].event, fire_earliest, &items[3]);
    hbr_event_schedule_at(&events, &items[2].event, 5, fire_earliest, &items[2]);
    hbr_event_schedule_soon(&events, &items[0].event, fire_earliest, &items[0]);
    hbr_event_schedule_soon(&events, &items[1].event, fire_earliest, &items[1]);
    hbr_event_queue_run(&events, 5);
    ck_assert_uint_eq(count_present(), 0);
}
END_TEST

static int compare_values(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

START_TEST(test_percentile_is_at_most_an_eighth_too_low)
{
    struct test_random random = test_random_create((uint64_t)_i);
    static hbr_histogram histogram;
    ck_assert_uint_eq(hbr_histogram_get_percentile(&histogram, 99), 0);
    uint64_t values[1000];
    for (size_t i = 0; i < 1000; i++) {
        values[i] = test_random_next(&random) >> (24 + test_random_below(&random, 40));
        hbr_histogram_add(&histogram, values[i]);
    }
    qsort(values, 1000, sizeof *values, compare_values);
    for (unsigned percent = 1; percent <= 100; percent++) {
        const uint64_t expected = values[percent * 10 - 1];
        const uint64_t actual = hbr_histogram_get_percentile(&histogram, percent);
        TEST_REQUIRE(actual <= expected && expected - actual <= expected / 8, "percentile %u",
                     percent);
    }
    ck_assert_uint_eq(histogram.max, values[999]);
    hbr_histogram_add(&histogram, UINT64_MAX);
    ck_assert_uint_gt(hbr_histogram_get_percentile(&histogram, 100), values[999]);
}
END_TEST

START_TEST(test_retry_delay_doubles_up_to_maximum)
{
    hbr_random random = {0}, other = {0};
    ck_assert(hbr_random_next(&random) != hbr_random_next(&other));
    static const hbr_retry_policy policy = {
        .max_attempts = HBR_UNLIMITED_ATTEMPTS, .base_delay_us = 100, .max_delay_us = 1000};
    random.state = test_get_seed() | 1;
    for (unsigned retry = 0; retry < 100; retry++) {
        const int64_t bound = retry < 4 ? INT64_C(100) << retry : 1000;
        int64_t max_delay_us = 0;
        for (int i = 0; i < 200; i++) {
            unsigned failure_count = retry;
            int64_t delay_us;
            TEST_REQUIRE(hbr_retry_get_delay(&policy, &failure_count, &random, &delay_us) &&
                             delay_us >= 0,
                         "retry %u", retry);
            max_delay_us = hbr_max(max_delay_us, delay_us);
        }
        TEST_REQUIRE(max_delay_us < bound && max_delay_us > bound / 2, "retry %u", retry);
    }
}
END_TEST

START_TEST(test_retry_delay_includes_fixed_delay)
{
    static const hbr_retry_policy policy = {
        .max_attempts = 100, .base_delay_us = 10, .max_delay_us = 10, .fixed_delay_us = 500};
    hbr_random random = {test_get_seed() | 1};
    unsigned failure_count = 0;
    for (int64_t delay_us; hbr_retry_get_delay(&policy, &failure_count, &random, &delay_us);)
        ck_assert(delay_us >= 500 && delay_us < 510);
    ck_assert_uint_eq(failure_count, 100);
}
END_TEST

START_TEST(test_retry_without_delay_stops_at_max_attempts)
{
    const hbr_retry_policy policy = {.max_attempts = (unsigned)_i};
    unsigned failure_count = 0;
    for (int64_t delay_us = -1;
         hbr_retry_get_delay(&policy, &failure_count, &(hbr_random){0}, &delay_us);)
        ck_assert_int_eq(delay_us, 0);
    ck_assert_uint_eq(failure_count, policy.max_attempts);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("containers");
    tcase_add_test(tests, test_list_keeps_order);
    tcase_add_loop_test(tests, test_map_finds_exactly_its_entries, 0, 2);
    tcase_add_loop_test(tests, test_timers_fire_in_order_unless_cancelled, 0, 2);
    tcase_add_test(tests, test_events_fire_as_soon_then_timers_then_last);
    tcase_add_loop_test(tests, test_percentile_is_at_most_an_eighth_too_low, 0, 3);
    tcase_add_test(tests, test_retry_delay_doubles_up_to_maximum);
    tcase_add_test(tests, test_retry_delay_includes_fixed_delay);
    tcase_add_loop_test(tests, test_retry_without_delay_stops_at_max_attempts, 1, 4);
    Suite *suite = suite_create("containers");
    suite_add_tcase(suite, tests);
    return suite;
}
