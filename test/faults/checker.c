/*
 * A depth-first search for a linearization, after Wing and Gong, with memoization.
 *
 * Each unknown outcome would double the search space, so three rules prune it. A write whose token
 * appears in a reply took effect before that reply ended. The other writes' tokens are
 * indistinguishable to the model, so only the earliest of equal commands is tried. And a position
 * is skipped if an earlier one had the same state and had used a subset of its optional steps.
 */
#include "checker.h"

#include "support/random.h"
#include "support/require.h"

enum {
    MAX_OPTIONAL_STEPS = 256,
    BUCKET_COUNT = 1 << 16,
    MAX_VISITS = 20 * 1000 * 1000
};

#define NEVER INT64_MAX

struct step {
    const struct operation *operation;
    struct command command;
    int64_t end;
    uint64_t hash; /* Random. A set of steps is identified by the sum of their hashes. */
    const struct step *follows;
    bool taken;
};

struct used_steps {
    uint64_t bits[MAX_OPTIONAL_STEPS / 64];
};

struct visit {
    struct visit *next;
    uint64_t position_hash;
    struct used_steps used_steps;
};

/* Both arrays of steps are sorted by start time. */
struct search {
    struct step *required, *optional;
    size_t required_count, optional_count;
    struct visit **visits;
    size_t visit_count;
    size_t max_depth;
    const struct operation *violation;
};

struct position {
    struct state state;
    size_t depth;           /* the number of required steps taken */
    uint64_t step_hash_sum; /* the sum of their hashes */
    int64_t latest_start;   /* their latest start; a step that ended before it cannot be taken */
};

static uint64_t hash_position(const struct position *position)
{
    const unsigned char *bytes = (const unsigned char *)&position->state;
    uint64_t hash = position->step_hash_sum;
    for (size_t i = 0; i < sizeof position->state; i++)
        hash = (hash ^ bytes[i]) * 0x9E3779B97F4A7C15U + (hash >> 31);
    return hash;
}

static bool is_subset(const struct used_steps *subset, const struct used_steps *superset)
{
    for (size_t i = 0; i < MAX_OPTIONAL_STEPS / 64; i++) {
        if (subset->bits[i] & ~superset->bits[i])
            return false;
    }
    return true;
}

/* Records `position` and returns true, unless a visited position dominates it. */
static bool record_visit(struct search *search, const struct position *position)
{
    struct visit current = {.position_hash = hash_position(position)};
    for (size_t i = 0; i < search->optional_count; i++) {
        if (search->optional[i].taken && search->optional[i].end >= position->latest_start)
            current.used_steps.bits[i / 64] |= UINT64_C(1) << i % 64;
    }
    struct visit **bucket = &search->visits[current.position_hash % BUCKET_COUNT];
    for (const struct visit *visited = *bucket; visited; visited = visited->next) {
        if (visited->position_hash == current.position_hash &&
            is_subset(&visited->used_steps, &current.used_steps))
            return false;
    }
    current.next = *bucket;
    *bucket = malloc(sizeof current);
    TEST_REQUIRE(*bucket && ++search->visit_count < MAX_VISITS, "the search is too large");
    **bucket = current;
    return true;
}

static bool search_from(struct search *search, const struct position *position);

static bool take_branch(struct search *search, struct position position, struct step *step,
                        bool required, bool expires)
{
    const struct operation *operation = step->operation;
    char reply[TEXT_SIZE];
    if (!model_apply(&position.state, &step->command, get_interval(operation), expires, reply))
        return false;
    if (required) {
        if (operation->outcome == COMPLETED && strcmp(reply, operation->reply) != 0)
            return false;
        position.depth++;
        position.step_hash_sum += step->hash;
        position.latest_start =
            operation->start > position.latest_start ? operation->start : position.latest_start;
    }
    step->taken = true;
    const bool is_linearizable = search_from(search, &position);
    step->taken = false;
    return is_linearizable;
}

static bool take_step(struct search *search, struct position position, struct step *step,
                      bool required)
{
    return take_branch(search, position, step, required, false) ||
           take_branch(search, position, step, required, true);
}

/* Returns the untaken required step with the earliest end, or NULL. */
static const struct step *find_earliest_end(const struct search *search)
{
    const struct step *earliest = NULL;
    for (size_t i = 0; i < search->required_count; i++) {
        const struct step *step = &search->required[i];
        if (earliest && step->operation->start > earliest->end)
            break;
        if (!step->taken && (!earliest || step->end < earliest->end))
            earliest = step;
    }
    return earliest;
}

static bool is_ready(const struct step *step, const struct position *position, int64_t limit)
{
    return !step->taken && step->operation->start <= limit && step->end >= position->latest_start &&
           (!step->follows || step->follows->taken);
}

static bool search_from(struct search *search, const struct position *position)
{
    const struct step *earliest = find_earliest_end(search);
    if (!earliest)
        return true;
    if (!record_visit(search, position))
        return false;
    if (position->depth >= search->max_depth) {
        search->max_depth = position->depth;
        search->violation = earliest->operation;
    }
    for (size_t i = 0; i < search->required_count; i++) {
        if (is_ready(&search->required[i], position, earliest->end) &&
            take_step(search, *position, &search->required[i], true))
            return true;
    }
    for (size_t i = 0; i < search->optional_count; i++) {
        if (is_ready(&search->optional[i], position, earliest->end) &&
            take_step(search, *position, &search->optional[i], false))
            return true;
    }
    return false;
}

/* Returns the earliest end of a reply that contains `token`, or NEVER. */
static int64_t find_first_observation(const char *token, const struct operation *const *operations,
                                      size_t count)
{
    int64_t first = NEVER;
    for (size_t i = 0; *token && i < count; i++) {
        if (operations[i]->outcome == COMPLETED && operations[i]->end < first &&
            strstr(operations[i]->reply, token))
            first = operations[i]->end;
    }
    return first;
}

static void add_required(struct search *search, struct step step)
{
    const struct operation *previous = step.operation->follows;
    while (previous && previous->outcome != COMPLETED)
        previous = previous->follows;
    for (size_t i = 0; step.operation->outcome == COMPLETED && i < search->required_count; i++) {
        if (search->required[i].operation == previous)
            step.follows = &search->required[i];
    }
    search->required[search->required_count++] = step;
}

static bool is_same_command(const struct command *a, const struct command *b)
{
    return a->verb == b->verb && a->field == b->field && strcmp(a->token, b->token) == 0 &&
           strcmp(a->expected, b->expected) == 0;
}

static void add_optional(struct search *search, struct step step)
{
    TEST_REQUIRE(search->optional_count < MAX_OPTIONAL_STEPS,
                 "too many unknown outcomes on one key");
    for (size_t i = 0; step.end == NEVER && i < search->optional_count; i++) {
        const struct step *earlier = &search->optional[i];
        if (earlier->end == NEVER && is_same_command(&earlier->command, &step.command))
            step.follows = earlier;
    }
    search->optional[search->optional_count++] = step;
}

static void add_steps(struct search *search, const struct operation *operation, int64_t observed_at,
                      uint64_t hash)
{
    const bool is_completed = operation->outcome == COMPLETED;
    struct step step = {operation, operation->command, is_completed ? operation->end : NEVER,
                        .hash = hash};
    if (observed_at == NEVER)
        memset(step.command.token, '?', strlen(step.command.token));
    if (!is_completed)
        step.end = observed_at;
    (step.end == NEVER ? add_optional : add_required)(search, step);
}

static int compare_starts(const void *a, const void *b)
{
    const int64_t first = (*(const struct operation *const *)a)->start;
    const int64_t second = (*(const struct operation *const *)b)->start;
    return (first > second) - (first < second);
}

static void build_steps(struct search *search, const struct operation *const *operations,
                        size_t count)
{
    const struct operation **sorted = (const struct operation **)calloc(count + 1, sizeof *sorted);
    TEST_REQUIRE_OS(sorted);
    memcpy((void *)sorted, (const void *)operations, count * sizeof *sorted);
    qsort((void *)sorted, count, sizeof *sorted, compare_starts);
    struct test_random random = test_random_create(0);
    for (size_t i = 0; i < count; i++) {
        if (sorted[i]->outcome != FAILED)
            add_steps(search, sorted[i],
                      find_first_observation(sorted[i]->command.token, sorted, count),
                      test_random_next(&random));
    }
    free((void *)sorted);
}

const struct operation *find_violation(const struct operation *const *operations, size_t count)
{
    struct search search = {.required = calloc(count + 1, sizeof(struct step)),
                            .optional = calloc(MAX_OPTIONAL_STEPS, sizeof(struct step)),
                            .visits =
                                (struct visit **)calloc(BUCKET_COUNT, sizeof(struct visit *))};
    TEST_REQUIRE_OS(search.required && search.optional && search.visits);
    build_steps(&search, operations, count);
    const bool is_linearizable = search_from(&search, &(struct position){0});
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        for (struct visit *visit; (visit = search.visits[i]); free(visit))
            search.visits[i] = visit->next;
    }
    free((void *)search.visits);
    free(search.optional);
    free(search.required);
    return is_linearizable ? NULL : search.violation;
}
