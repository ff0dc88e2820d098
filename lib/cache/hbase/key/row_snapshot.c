#include "cache/hbase/key/row_snapshot.h"

#include "client/filter/filter.h"

hbr_bytes hbr_encode_field_column(const hbr_table *table, hbr_bytes name)
{
    hbr_buffer *column = &table->hbase->run.scratch;
    hbr_buffer_clear(column);
    hbr_buffer_add_text(column, table->settings.family);
    hbr_buffer_add_text(column, ":");
    hbr_add_escaped(column, name);
    return column->failed ? hbr_str("") : hbr_buffer_get_bytes(column);
}

void hbr_snapshot_release(hbr_row_snapshot *snapshot)
{
    hbr_op_free(snapshot->read);
    hbr_op_free(snapshot->page);
    hbr_rowset_unref(snapshot->written_cells);
    *snapshot = (hbr_row_snapshot){.table = snapshot->table, .row_key = snapshot->row_key};
}

/* Empties every cell but the header and deleted-field markers. It drops none, which would expose
 * older versions. */
static const char NAMES_ONLY_FILTER[] =
    "QualifierFilter(=,'binary:_hbr') OR ValueFilter(=,'binary:_hbr') OR "
    "(QualifierFilter(!=,'binary:_hbr') AND ValueFilter(!=,'binary:_hbr') AND KeyOnlyFilter())";

void hbr_snapshot_build_read(hbr_row_snapshot *snapshot, const hbr_read_plan *plan, bool names_only)
{
    const hbr_table *table = snapshot->table;
    hbr_snapshot_release(snapshot);
    snapshot->has_all_columns = plan->all_columns;
    snapshot->has_names_only = names_only;
    hbr_op *read = snapshot->read = hbr_op_get(table->name, snapshot->row_key);
    if (!read)
        return;
    hbr_op_column(read, hbr_str(plan->all_columns ? table->settings.family : table->header_column));
    if (names_only)
        read->filter = hbr_str(NAMES_ONLY_FILTER);
    if (plan->all_columns)
        return;
    read->arena.failed |= plan->arena.failed;
    HBR_LIST_EACH (link, &plan->columns) {
        const hbr_bytes name = HBR_CONTAINER_OF(link, hbr_planned_column, link)->entry.key;
        const hbr_bytes column = hbr_encode_field_column(table, name);
        read->arena.failed |= !column.size;
        if (column.size)
            hbr_op_column(read, column);
    }
}

bool hbr_snapshot_has_only_stale_cells(const hbr_row_snapshot *snapshot, int64_t now)
{
    return snapshot->header_cell && (!hbr_types[snapshot->header.type].has_columns ||
                                     !hbr_header_is_alive(&snapshot->header, now));
}

hbr_status hbr_snapshot_decode_header(hbr_row_snapshot *snapshot, hbr_error *error)
{
    const hbr_cell *cell =
        hbr_row_find(hbr_op_row(snapshot->read), hbr_str(snapshot->table->header_column));
    snapshot->header_cell = cell;
    if (!cell || hbr_settings_decode_header(&snapshot->table->settings, cell, &snapshot->header))
        return HBR_OK;
    return hbr_fail(
        error, HBR_REFUSED, HBR_CAUSE_FORMAT,
        "the key's header in table '%s' is not in storage format %d; upgrade libhbrest, "
        "or examine it with `hbrest cache inspect`",
        snapshot->table->name, HBR_FORMAT);
}

static const hbr_cell *get_cells(const hbr_op *get, size_t *count)
{
    const hbr_row *row = hbr_op_row(get);
    *count = 0;
    return row ? hbr_row_cells(row, count) : NULL;
}

const hbr_cell *hbr_snapshot_get_cells(const hbr_row_snapshot *snapshot, size_t *count)
{
    return get_cells(snapshot->page ? snapshot->page : snapshot->read, count);
}

static hbr_bytes get_qualifier(const hbr_table *table, hbr_bytes column)
{
    const size_t prefix = strlen(table->settings.family) + 1;
    return column.size >= prefix ? hbr_bytes_skip(column, prefix) : hbr_str(HBR_RESERVED);
}

bool hbr_decode_field_cell(const hbr_table *table, const hbr_cell *cell, hbr_bytes *name)
{
    return hbr_decode_qualifier(name, get_qualifier(table, cell->column)) &&
           !hbr_is_deleted_field_marker(cell->value);
}

hbr_op *hbr_op_get_field_page(const hbr_table *table, hbr_bytes row_key, hbr_bytes start_column,
                              size_t page_size)
{
    hbr_buffer filter = {0};
    hbr_buffer_add_text(&filter, "ColumnRangeFilter(");
    hbr_shell_add_string(&filter, "", get_qualifier(table, start_column));
    hbr_buffer_printf(&filter, ",true,'',true) AND ColumnPaginationFilter(%zu,0)", page_size);
    hbr_op *get = filter.failed ? NULL : hbr_op_get(table->name, row_key);
    hbr_op_column(get, hbr_str(table->settings.family));
    if (get)
        get->filter = hbr_arena_copy(&get->arena, hbr_buffer_get_bytes(&filter));
    hbr_buffer_release(&filter);
    return get;
}

bool hbr_field_page_find_next(const hbr_op *page, hbr_bytes start_column, size_t page_size,
                              hbr_bytes *next_column)
{
    size_t count;
    const hbr_cell *cells = get_cells(page, &count);
    if (!count || count != page_size || hbr_bytes_compare(cells[0].column, start_column) < 0)
        return false;
    *next_column = cells[count - 1].column;
    return true;
}

bool hbr_snapshot_build_page(hbr_row_snapshot *snapshot, const hbr_read_plan *plan)
{
    const hbr_table *table = snapshot->table;
    snapshot->page_start =
        hbr_arena_copy(&snapshot->read->arena, hbr_encode_field_column(table, plan->page_start));
    snapshot->page_size = plan->page_size + 1; /* The extra cell starts the next page. */
    if (snapshot->page_start.size)
        snapshot->page = hbr_op_get_field_page(table, snapshot->row_key, snapshot->page_start,
                                               snapshot->page_size);
    return snapshot->page != NULL;
}

/* Sets the `qualifier` at which the next page starts. Returns false after the last page. */
static bool find_next_page(const hbr_row_snapshot *snapshot, hbr_bytes *qualifier)
{
    hbr_bytes column;
    if (!hbr_field_page_find_next(snapshot->page, snapshot->page_start, snapshot->page_size,
                                  &column))
        return false;
    *qualifier = get_qualifier(snapshot->table, column);
    return true;
}

bool hbr_snapshot_is_page_valid(const hbr_row_snapshot *snapshot)
{
    hbr_bytes qualifier, name;
    return !find_next_page(snapshot, &qualifier) || hbr_decode_qualifier(&name, qualifier) ||
           hbr_bytes_equal(qualifier, hbr_str(HBR_RESERVED));
}

static void load_fields(const hbr_row_snapshot *snapshot, hbr_key *key)
{
    size_t count;
    const hbr_cell *cells = hbr_snapshot_get_cells(snapshot, &count);
    for (size_t i = 0; i < count; i++) {
        hbr_bytes name;
        if (hbr_decode_field_cell(snapshot->table, &cells[i], &name))
            hbr_key_load_field(key, name, hbr_unescape(cells[i].value));
    }
}

void hbr_snapshot_load_key(const hbr_row_snapshot *snapshot, hbr_key *key, int64_t now)
{
    if (!snapshot->header_cell || !hbr_header_is_alive(&snapshot->header, now))
        return;
    key->type = snapshot->header.type;
    key->expire_at = snapshot->header.expire_at;
    key->value = snapshot->header.value;
    key->field_count = snapshot->header.field_count;
    if (!hbr_types[key->type].has_columns)
        return;
    load_fields(snapshot, key);
    key->has_next_page = snapshot->page && find_next_page(snapshot, &key->next_page);
    key->next_page = hbr_unescape(key->next_page);
}

void hbr_snapshot_adopt_cells(const hbr_row_snapshot *snapshot, hbr_key *key, hbr_key_type type)
{
    load_fields(snapshot, key);
    if (!key->fields.count)
        return;
    key->type = type;
    key->field_count = key->fields.count;
    const int64_t max_ttl = snapshot->table->settings.max_ttl_seconds * 1000;
    hbr_key_set_expiry(key,
                       max_ttl ? hbr_table_get_time(snapshot->table) + max_ttl : HBR_NO_EXPIRY);
    /* Their cells may be of any age, so compaction could remove them before that expiry. */
    HBR_LIST_EACH (link, &key->fields)
        HBR_CONTAINER_OF(link, hbr_field, link)->is_dirty = max_ttl != 0;
}
