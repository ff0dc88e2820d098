/* Tests the checker on histories with a known result, and against an exhaustive search. */
#include "checker.h"

#include "support/main.h"
#include "support/random.h"
#include "support/require.h"

#include <stdio.h>

enum {
    MAX_HISTORY_LENGTH = 7,
    RANDOM_HISTORY_COUNT = 3000
};

#define COMPLETED_OP(from, to, reply_text, ...) \
    {{.verb = __VA_ARGS__}, .reply = reply_text, .start = (from), .end = (to)}
#define INCOMPLETE_OP(result, from, to, ...) \
    {{.verb = __VA_ARGS__}, .outcome = (result), .start = (from), .end = (to)}
#define SET_X SET, .token = "x"
#define SET_Y SET, .token = "y"
#define PSETEX_X PSETEX, .token = "x"
#define MS(milliseconds) ((milliseconds) * INT64_C(1000000))

static const struct {
    const char *name;
    bool linearizable;
    struct operation history[MAX_HISTORY_LENGTH];
} examples[] = {
    {"a read during a write",
     true,
     {COMPLETED_OP(1, 9, "OK", SET_X), COMPLETED_OP(2, 3, "nil", GET),
      COMPLETED_OP(4, 5, "x", GET)}},
    {"a non-monotonic read",
     false,
     {COMPLETED_OP(1, 9, "OK", SET_X), COMPLETED_OP(2, 3, "x", GET),
      COMPLETED_OP(4, 5, "nil", GET)}},
    {"a stale read",
     false,
     {COMPLETED_OP(1, 2, "OK", SET_X), COMPLETED_OP(3, 4, "OK", SET_Y),
      COMPLETED_OP(5, 6, "x", GET)}},
    {"a lost update", false, {COMPLETED_OP(1, 4, "1", INCR), COMPLETED_OP(2, 3, "1", INCR)}},
    {"two holders of a lock",
     false,
     {COMPLETED_OP(1, 4, "1", SETNX, .token = "x"), COMPLETED_OP(2, 3, "1", SETNX, .token = "y")}},
    {"half of an HSET",
     false,
     {COMPLETED_OP(1, 4, "2", HSET, .token = "x"), COMPLETED_OP(2, 3, "a x ", HGETALL)}},
    {"a deleted field that reappears",
     false,
     {COMPLETED_OP(1, 2, "2", HSET, .token = "x"),
      COMPLETED_OP(3, 4, "1 1 ", REPLACE, .token = "y"), COMPLETED_OP(5, 6, "a y b x ", HGETALL)}},
    {"a failed write that is applied",
     false,
     {INCOMPLETE_OP(FAILED, 1, 2, SET_X), COMPLETED_OP(3, 4, "x", GET)}},
    {"an unknown write that is applied late",
     true,
     {INCOMPLETE_OP(UNKNOWN, 1, 2, SET_X), COMPLETED_OP(3, 4, "nil", GET),
      COMPLETED_OP(5, 6, "x", GET)}},
    {"an unknown write that is applied early",
     false,
     {COMPLETED_OP(1, 2, "x", GET), INCOMPLETE_OP(UNKNOWN, 3, 4, SET_X)}},
    {"an unknown write that nobody reads",
     true,
     {INCOMPLETE_OP(UNKNOWN, 1, 2, SET_X), COMPLETED_OP(3, 4, "1", DEL)}},
    {"an unknown write that is applied twice",
     false,
     {INCOMPLETE_OP(UNKNOWN, 1, 2, INCR), COMPLETED_OP(3, 4, "2", GET)}},
    {"a write that is applied twice",
     false,
     {COMPLETED_OP(1, 8, "OK", SET_X), COMPLETED_OP(2, 3, "x", GETDEL),
      COMPLETED_OP(4, 5, "x", GET)}},
    {"a key that expires",
     true,
     {COMPLETED_OP(1, 2, "OK", PSETEX_X), COMPLETED_OP(MS(28), MS(29), "x", GET),
      COMPLETED_OP(MS(31), MS(32), "nil", GET)}},
    {"a key that expires early",
     false,
     {COMPLETED_OP(1, 2, "OK", PSETEX_X), COMPLETED_OP(3, MS(9), "nil", GET)}},
    {"a key that expires late",
     false,
     {COMPLETED_OP(1, 2, "OK", PSETEX_X), COMPLETED_OP(MS(50), MS(51), "x", GET)}},
    {"an extension in time",
     true,
     {COMPLETED_OP(1, 2, "OK", PSETEX_X), COMPLETED_OP(MS(28), MS(40), "1", PEXPIRE),
      COMPLETED_OP(MS(50), MS(51), "x", GET)}},
    {"an extension that revives a key",
     false,
     {COMPLETED_OP(1, 2, "OK", PSETEX_X), COMPLETED_OP(MS(28), MS(40), "1", PEXPIRE),
      COMPLETED_OP(MS(31), MS(32), "nil", GET), COMPLETED_OP(MS(41), MS(42), "x", GET)}},
};

static bool is_linearizable(const struct operation *history)
{
    const struct operation *list[MAX_HISTORY_LENGTH];
    size_t count = 0;
    for (; count < MAX_HISTORY_LENGTH && history[count].start; count++)
        list[count] = &history[count];
    return !find_violation(list, count);
}

START_TEST(test_checker_classifies_example)
{
    ck_assert_msg(is_linearizable(examples[_i].history) == examples[_i].linearizable, "%s",
                  examples[_i].name);
}
END_TEST

START_TEST(test_checker_requires_pipeline_order)
{
    struct operation history[MAX_HISTORY_LENGTH] = {COMPLETED_OP(1, 5, "2", INCR),
                                                    COMPLETED_OP(2, 6, "1", INCR)};
    ck_assert(is_linearizable(history));
    history[1].follows = &history[0];
    ck_assert(!is_linearizable(history));
}
END_TEST

/* `remaining` has a bit for each operation that has not taken effect. */
static bool has_linearization(const struct operation *history, unsigned remaining,
                              struct state state)
{
    int64_t limit = INT64_MAX;
    for (unsigned i = 0; i < MAX_HISTORY_LENGTH; i++) {
        if (remaining >> i & 1 && history[i].outcome == COMPLETED && history[i].end < limit)
            limit = history[i].end;
    }
    for (unsigned i = 0; limit != INT64_MAX && i < MAX_HISTORY_LENGTH; i++) {
        if (!(remaining >> i & 1) || history[i].outcome == FAILED || history[i].start > limit)
            continue;
        for (int expires = 0; expires < 2; expires++) {
            struct state next = state;
            char reply[TEXT_SIZE];
            if (model_apply(&next, &history[i].command, get_interval(&history[i]), expires,
                            reply) &&
                (history[i].outcome == UNKNOWN || strcmp(reply, history[i].reply) == 0) &&
                has_linearization(history, remaining & ~(1U << i), next))
                return true;
        }
    }
    return limit == INT64_MAX;
}

static void apply_with_expiry(struct state *state, struct operation *operation)
{
    const struct interval when = get_interval(operation);
    if (!model_apply(state, &operation->command, when, false, operation->reply))
        model_apply(state, &operation->command, when, true, operation->reply);
}

/*
 * Applies random operations sequentially, with times and outcomes that may contradict that order.
 */
static void generate_history(struct operation *history, struct test_random *random)
{
    static const enum outcome outcomes[] = {COMPLETED, COMPLETED, COMPLETED,
                                            UNKNOWN,   UNKNOWN,   FAILED};
    struct state state = {0};
    for (unsigned i = 0; i < MAX_HISTORY_LENGTH; i++) {
        const enum verb verb = (enum verb)test_random_below(random, VERB_COUNT);
        const int64_t start = MS(8 * (1 + 2 * i + (int64_t)test_random_below(random, 8)));
        history[i] =
            (struct operation){{verb, (unsigned)test_random_below(random, 2), "", "none"},
                               .outcome = outcomes[test_random_below(random, 6)],
                               .start = start,
                               .end = start + MS(8 * (int64_t)test_random_below(random, 6))};
        if (verb_takes_token(verb))
            snprintf(history[i].command.token, TOKEN_SIZE, "v%u", i);
        if (history[i].outcome != UNKNOWN || test_random_one_in(random, 2))
            apply_with_expiry(&state, &history[i]);
    }
}

START_TEST(test_checker_matches_exhaustive_search)
{
    struct test_random random = test_random_create(1);
    unsigned linearizable = 0;
    for (unsigned i = 0; i < RANDOM_HISTORY_COUNT; i++) {
        struct operation history[MAX_HISTORY_LENGTH];
        generate_history(history, &random);
        const bool expected =
            has_linearization(history, (1U << MAX_HISTORY_LENGTH) - 1, (struct state){0});
        TEST_REQUIRE(is_linearizable(history) == expected, "history %u", i);
        linearizable += expected;
    }
    ck_assert_uint_gt(linearizable, RANDOM_HISTORY_COUNT / 10);
    ck_assert_uint_lt(linearizable, RANDOM_HISTORY_COUNT - RANDOM_HISTORY_COUNT / 10);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("histories");
    tcase_add_loop_test(tests, test_checker_classifies_example, 0,
                        sizeof examples / sizeof *examples);
    tcase_add_test(tests, test_checker_requires_pipeline_order);
    tcase_add_test(tests, test_checker_matches_exhaustive_search);
    Suite *suite = suite_create("checker");
    suite_add_tcase(suite, tests);
    return suite;
}
