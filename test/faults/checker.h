/* A linearizability checker for the history of one key, with unknown outcomes. */
#ifndef TEST_FAULTS_CHECKER_H
#define TEST_FAULTS_CHECKER_H

#include "model.h"

#include <stddef.h>

enum outcome {
    COMPLETED, /* It took effect once, between `start` and `end`. */
    FAILED,    /* It never takes effect. */
    UNKNOWN    /* It takes effect at most once, at any time after `start`. */
};

struct operation {
    struct command command;
    unsigned key;
    enum outcome outcome;
    char reply[TEXT_SIZE]; /* in the format of model_apply(), if it is COMPLETED */
    int64_t start, end;    /* nanoseconds */
    /* The previous operation of the same pipeline, or NULL. Completed ones take effect in order. */
    const struct operation *follows;
};

/* Returns the interval in which `operation` may have taken effect. */
static inline struct interval get_interval(const struct operation *operation)
{
    return (struct interval){operation->start,
                             operation->outcome == COMPLETED ? operation->end : INT64_MAX};
}

/*
 * Returns NULL if some order of `operations` is consistent with every reply. Otherwise returns the
 * operation with the earliest end that the longest consistent order omits. The key is initially
 * absent.
 */
const struct operation *find_violation(const struct operation *const *operations, size_t count);

#endif
