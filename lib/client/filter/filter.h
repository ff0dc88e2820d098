/*
 * Filter internals. Scanners accept JSON and stateless scans accept HBase shell's filter language,
 * so a filter holds both encodings, and the properties that determine how a scan may use it.
 */
#ifndef HBR_CLIENT_FILTER_FILTER_H
#define HBR_CLIENT_FILTER_FILTER_H

#include "client/filter/key_range.h"
#include "wire/json.h"

#include <hbrest/filter.h>

enum {
    HBR_MAX_FILTER_DEPTH = 32
};

/* Properties of a filter or of any of its children. */
enum {
    HBR_FILTER_NEEDS_SCANNER = 1 << 0, /* A stateless scan cannot express it. */
    HBR_FILTER_ON_ROWS = 1 << 1,       /* It tests a row's key, or the complete row. */
    HBR_FILTER_ON_CELLS = 1 << 2,      /* It may pass a subset of a row's cells. */
    HBR_FILTER_RANDOM = 1 << 3,        /* Its JSON contains a RandomRowFilter. */
    HBR_FILTER_STOPS_AT_KEY = 1 << 4,  /* Where it stops depends on the scan's direction. */
    HBR_FILTER_WHILE = 1 << 5,
    HBR_FILTER_SAMPLES = 1 << 6,       /* It has a `probability`, which is not in its JSON. */
    HBR_FILTER_NEEDS_HBASE_2 = 1 << 7, /* It has an option that HBase 1's scanners ignore. */
    HBR_FILTER_SEEKS = 1 << 8,         /* HBase seeks past the rows that it rejects. */
    HBR_FILTER_PRUNES = 1 << 9 /* It removes cells at a row's end, even those that others passed. */
};

struct hbr_filter {
    json_t *json;          /* NULL if the region servers have nothing to evaluate. */
    json_t *unpruned_json; /* If not NULL: passes at least the same rows, and prunes no cell. */
    hbr_buffer text;       /* In the shell's language. */
    unsigned flags, depth;
    double probability;           /* That a row which passes is returned. */
    int64_t row_limit;            /* From a PageFilter, or -1. */
    hbr_key_range key_bounds;     /* No key outside this range passes. */
    hbr_key_range forward_bounds; /* A forward scan can stop at the end of this range. */
    hbr_buffer required_columns;  /* The columns that it tests, each after its 8-byte size. */
    hbr_error error;
};

/* These functions return NULL if an allocation fails, and accept a NULL `filter`. */

/* Returns a filter without JSON or text. */
hbr_filter *hbr_filter_new_empty(unsigned flags);

/* Returns a filter of the HBase class `type`, without arguments. */
hbr_filter *hbr_filter_new(const char *type, unsigned flags);

/* Returns HBase's RandomRowFilter, for a `probability` from 0 to 1. */
hbr_filter *hbr_filter_new_random(double probability);

/* Sets the JSON member `name`, or appends to it if it is an array. Takes ownership of `value`. */
void hbr_filter_add_json(hbr_filter *filter, const char *name, json_t *value);

/* Each adds an argument to both encodings, so call them in the order of the shell's arguments. */
void hbr_filter_add_bytes(hbr_filter *filter, const char *name, hbr_bytes bytes);
void hbr_filter_add_integer(hbr_filter *filter, const char *name, int64_t integer);
void hbr_filter_add_boolean(hbr_filter *filter, const char *name, bool boolean);
void hbr_filter_add_comparison(hbr_filter *filter, hbr_compare compare, hbr_comparator comparator,
                               hbr_bytes operand);

/* Records `error` unless it is NULL or `filter` already has one. */
void hbr_filter_set_error(hbr_filter *filter, const hbr_error *error);

/* Records an argument error if `condition` is false, in the same way. Returns `filter`. */
hbr_filter *hbr_filter_require(hbr_filter *filter, bool condition, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns the JSON of `filter`, with each pruning child replaced by one that does not prune. */
static inline json_t *hbr_filter_get_unpruned_json(const hbr_filter *filter)
{
    return filter->unpruned_json ? filter->unpruned_json : filter->json;
}

typedef struct hbr_filter_argument {
    hbr_bytes text; /* Without its quotes. */
    bool is_quoted;
} hbr_filter_argument;

/* Returns the filter that the shell's language writes as `name(argv...)`. */
hbr_filter *hbr_filter_new_from_call(hbr_bytes name, const hbr_filter_argument *argv, size_t argc);

/* Appends `prefix` and `bytes` as one quoted string of the shell's language. */
void hbr_shell_add_string(hbr_buffer *text, const char *prefix, hbr_bytes bytes);

/* The shell's operator for each hbr_compare, and its prefix for each comparator that it has. */
extern const char *const hbr_shell_operators[HBR_GREATER + 1];
extern const char *const hbr_shell_comparators[HBR_BY_REGEX + 1];

#endif
