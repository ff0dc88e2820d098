#include "cache/core/read_plan.h"

void hbr_read_plan_add_column(hbr_read_plan *plan, hbr_bytes name)
{
    if (plan->all_columns || hbr_map_find(&plan->columns_by_name, name))
        return;
    plan->addition_count++;
    hbr_planned_column *column = hbr_arena_alloc(&plan->arena, sizeof *column);
    if (!column)
        return;
    *column = (hbr_planned_column){.entry.key = hbr_arena_copy(&plan->arena, name)};
    if (plan->arena.failed)
        return;
    hbr_map_add(&plan->columns_by_name, &column->entry);
    hbr_list_append(&plan->columns, &column->link);
}

void hbr_read_plan_add_all(hbr_read_plan *plan)
{
    plan->addition_count += !plan->all_columns;
    plan->all_columns = true;
}

void hbr_read_plan_add_page(hbr_read_plan *plan, hbr_bytes start, size_t size)
{
    if (!plan->allows_page) {
        hbr_read_plan_add_all(plan);
    } else if (!plan->all_columns && !plan->page_size) {
        plan->page_start = start;
        plan->page_size = size;
        plan->addition_count++;
    }
}

void hbr_read_plan_release(hbr_read_plan *plan)
{
    hbr_map_release(&plan->columns_by_name, NULL);
    hbr_arena_release(&plan->arena);
    *plan = (hbr_read_plan){0};
}
