/* Composite filters: AND, OR, SKIP and WHILE. */
#include "client/filter/filter.h"

#include "util/error.h"

typedef struct combinator {
    const char *type, *list_operator; /* In JSON. */
    const char *opening, *separator;  /* In the shell's language. */
} combinator;

static const combinator ALL = {"FilterList", "MUST_PASS_ALL", "(", " AND "};
static const combinator ANY = {"FilterList", "MUST_PASS_ONE", "(", " OR "};
static const combinator SKIP = {"SkipFilter", NULL, "(SKIP ", ""};
static const combinator WHILE = {"WhileMatchFilter", NULL, "(WHILE ", ""};

/* Appends `child` to `*json`, which the first child creates. Returns false without memory. */
static bool append_json(json_t **json, const combinator *kind, json_t *child)
{
    if (!*json)
        *json = json_pack(kind->list_operator ? "{ss s[] ss}" : "{ss s[]}", "type", kind->type,
                          "filters", "op", kind->list_operator);
    return json_array_append(json_object_get(*json, "filters"), child) == 0;
}

static void encode_child(hbr_filter *parent, const combinator *kind, const hbr_filter *child)
{
    if (!append_json(&parent->json, kind, child->json) ||
        !append_json(&parent->unpruned_json, kind, hbr_filter_get_unpruned_json(child)))
        hbr_filter_set_error(parent, &hbr_error_no_memory);
    const bool is_first = !parent->text.size;
    parent->text.size -= !is_first; /* Removes the closing parenthesis. */
    hbr_buffer_add_text(&parent->text, is_first ? kind->opening : kind->separator);
    hbr_buffer_add(&parent->text, hbr_buffer_get_bytes(&child->text));
    hbr_buffer_add_text(&parent->text, ")");
}

static void merge_bounds(hbr_filter *parent, const combinator *kind, const hbr_filter *child)
{
    void (*const merge)(hbr_key_range *, const hbr_key_range *) =
        kind == &ANY ? hbr_key_range_extend : hbr_key_range_intersect;
    hbr_key_range forward_bounds = {0};
    hbr_key_range_intersect(&forward_bounds, &child->forward_bounds);
    hbr_key_range_end_before(&forward_bounds, hbr_buffer_get_bytes(&child->key_bounds.high));
    merge(&parent->key_bounds, &child->key_bounds);
    merge(&parent->forward_bounds, &forward_bounds);
    hbr_key_range_release(&forward_bounds);
}

static void add_child(hbr_filter *parent, const combinator *kind, const hbr_filter *child)
{
    hbr_filter_require(parent, child->row_limit < 0 || kind == &ALL,
                       "a PageFilter is allowed only alone or under AND");
    hbr_filter_require(parent, !(child->flags & HBR_FILTER_WHILE) || kind == &ALL || kind == &WHILE,
                       "WHILE is not allowed under OR or SKIP: such a scan could not resume");
    if (child->depth >= HBR_MAX_FILTER_DEPTH)
        hbr_fail(&parent->error, HBR_REFUSED, HBR_CAUSE_LIMIT, "filters nest at most %d deep",
                 HBR_MAX_FILTER_DEPTH);
    parent->depth = (unsigned)hbr_max(parent->depth, child->depth + 1);
    parent->flags |= child->flags;
    parent->probability *= child->probability;
    if (child->row_limit >= 0 && (parent->row_limit < 0 || child->row_limit < parent->row_limit))
        parent->row_limit = child->row_limit;
    hbr_buffer_add(&parent->required_columns, hbr_buffer_get_bytes(&child->required_columns));
    merge_bounds(parent, kind, child);
    if (child->json)
        encode_child(parent, kind, child);
}

/* Returns the combination of `children`, and frees them. */
static hbr_filter *new_composite(const combinator *kind, hbr_filter *const *children, size_t count,
                                 hbr_filter *(*transform)(hbr_filter *child))
{
    hbr_filter *parent = hbr_filter_new_empty(0);
    if (hbr_filter_require(parent, count > 0, "a list of filters must not be empty"))
        parent->key_bounds.is_exhausted = parent->forward_bounds.is_exhausted = kind == &ANY;
    for (size_t i = 0; i < count; i++) {
        hbr_filter *child = transform ? transform(children[i]) : children[i];
        hbr_filter_set_error(parent, hbr_filter_error(child));
        if (parent && child && !hbr_filter_error(parent))
            add_child(parent, kind, child);
        hbr_filter_free(child);
    }
    return parent;
}

/* A scan applies `probability` to all its rows, so except under AND it must move into the JSON. */
static hbr_filter *inline_probability(hbr_filter *filter)
{
    if (hbr_filter_error(filter) || !(filter->flags & HBR_FILTER_SAMPLES))
        return filter;
    const unsigned depth = filter->depth;
    hbr_filter *parent = hbr_filter_and(hbr_filter_new_random(filter->probability), filter);
    if (parent) {
        parent->flags &= ~(unsigned)HBR_FILTER_SAMPLES;
        parent->probability = 1;
        parent->depth = depth;
    }
    return parent;
}

hbr_filter *hbr_filter_all(hbr_filter *const *filters, size_t count)
{
    count = filters ? count : 0;
    return count == 1 ? filters[0] : new_composite(&ALL, filters, count, NULL);
}

hbr_filter *hbr_filter_any(hbr_filter *const *filters, size_t count)
{
    count = filters ? count : 0;
    return count == 1 ? filters[0] : new_composite(&ANY, filters, count, inline_probability);
}

hbr_filter *hbr_filter_and(hbr_filter *first, hbr_filter *second)
{
    return hbr_filter_all((hbr_filter *[]){first, second}, 2);
}

hbr_filter *hbr_filter_or(hbr_filter *first, hbr_filter *second)
{
    return hbr_filter_any((hbr_filter *[]){first, second}, 2);
}

/* SkipFilter gives its child only cells, so a child that tests rows would pass all or none. */
hbr_filter *hbr_filter_skip(hbr_filter *filter)
{
    hbr_filter *parent = new_composite(&SKIP, &filter, 1, inline_probability);
    if (!parent)
        return NULL;
    parent->flags &= ~(unsigned)HBR_FILTER_ON_CELLS;
    return hbr_filter_require(parent, !(parent->flags & HBR_FILTER_ON_ROWS),
                              "SKIP accepts filters on cells, not on keys or whole rows");
}

/*
 * HBase continues in the next region unless the fetch in which WhileMatchFilter stopped was empty.
 * So the failing row must yield no cell, and a scanner must fetch one row at a time.
 */
hbr_filter *hbr_filter_while(hbr_filter *filter)
{
    if (filter && (filter->flags & HBR_FILTER_ON_CELLS)) {
        hbr_filter_require(filter, !(filter->flags & HBR_FILTER_ON_ROWS),
                           "WHILE accepts filters on cells or on whole rows; put SKIP before those "
                           "on cells to combine both");
        filter = hbr_filter_skip(filter);
    }
    hbr_filter *parent = new_composite(&WHILE, &filter, 1, inline_probability);
    if (!parent)
        return NULL;
    parent->flags |= HBR_FILTER_WHILE;
    return hbr_filter_require(
        parent, !(parent->flags & HBR_FILTER_RANDOM),
        "WHILE cannot contain a RandomRowFilter: such a scan could not resume");
}
