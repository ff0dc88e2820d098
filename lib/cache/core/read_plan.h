/* Which columns of a key's row its commands need, besides the header. All zeros is none. */
#ifndef HBR_CACHE_CORE_READ_PLAN_H
#define HBR_CACHE_CORE_READ_PLAN_H

#include "util/arena.h"
#include "util/list.h"
#include "util/map.h"

typedef struct hbr_planned_column {
    hbr_map_entry entry; /* Its key is the column's name, without family or escape. */
    hbr_link link;
} hbr_planned_column;

typedef struct hbr_read_plan {
    /* Set by the reader: the plan serves one command, which may get a page of the columns. */
    bool allows_page;

    bool all_columns;
    hbr_list columns; /* Of hbr_planned_column. */
    hbr_map columns_by_name;
    hbr_bytes page_start; /* The name of the page's first column. */
    size_t page_size;     /* In columns, or 0 for no page. */

    size_t addition_count; /* Rises whenever the plan grows, which makes earlier reads too small. */
    hbr_arena arena;       /* If it has failed, the plan is incomplete. */
} hbr_read_plan;

/* Each does nothing if the plan covers the columns already. `name` is copied. */
void hbr_read_plan_add_column(hbr_read_plan *plan, hbr_bytes name);
void hbr_read_plan_add_all(hbr_read_plan *plan);

/* Adds `size` columns from `start`, which must outlive the plan; or all without `allows_page`. */
void hbr_read_plan_add_page(hbr_read_plan *plan, hbr_bytes start, size_t size);

/* Frees the plan's memory and leaves it empty. */
void hbr_read_plan_release(hbr_read_plan *plan);

#endif
