#include "cache/hbase/key/commit.h"

#include "cache/hbase/key/cas.h"

enum {
    /* If the key is not alive, more stale cells are marked as deleted by separate writes. */
    MAX_MARKERS = 20000,
    MAX_MARKER_BYTES = 4 * 1024 * 1024,
    /* By how much the estimate of the cluster's time may be ahead. */
    MAX_CLOCK_LEAD_MS = 250
};

typedef struct expected_header {
    bool is_present;
    hbr_header header;
    hbr_bytes cell;
} expected_header;

static hbr_header build_header(const hbr_commit *commit)
{
    const hbr_key *key = commit->key;
    return (hbr_header){.type = key->type,
                        .expire_at = key->type == HBR_KEY_NONE ? 0 : key->expire_at,
                        .value = key->value,
                        .field_count = key->field_count,
                        .oldest_field_ms = key->replaces_columns
                                               ? commit->evaluated_at_ms
                                               : commit->snapshot->header.oldest_field_ms};
}

/* Adds `header` and the condition to `check`, and makes `header` the next `expected` one. */
static bool add_cas(const hbr_commit *commit, hbr_op *check, hbr_header header,
                    expected_header *expected, hbr_list *writes)
{
    const hbr_table *table = commit->snapshot->table;
    const hbr_cell *stored = commit->snapshot->header_cell;
    hbr_header_assign_ids(&header, expected->is_present ? &expected->header : NULL,
                          &table->hbase->loop->run.random);
    const hbr_bytes cell = hbr_table_add_header(table, check, &header);
    hbr_op_if_equals(check, hbr_str(table->header_column), expected->cell);
    *expected = (expected_header){true, header, cell};
    const int64_t since_ms =
        hbr_max(commit->read_at_ms - MAX_CLOCK_LEAD_MS, stored ? stored->timestamp : 0);
    hbr_op *cas = hbr_op_cas(check, &header, since_ms, commit->deadline);
    if (cas)
        hbr_list_append(writes, &cas->task.sibling);
    return cas != NULL;
}

static void add_field(hbr_op *check, const hbr_table *table, const hbr_field *field)
{
    const hbr_bytes column = hbr_encode_field_column(table, field->entry.key);
    hbr_bytes value = field->value;
    if (!field->is_present)
        value = hbr_str(HBR_RESERVED);
    else if (hbr_is_reserved(value))
        value = hbr_arena_join(&check->arena, hbr_str(HBR_ESCAPE), value);
    hbr_op_cell(check, column, value);
    check->arena.failed |= !column.size;
}

static void add_fields(const hbr_commit *commit, hbr_op *check)
{
    HBR_LIST_EACH (link, &commit->key->fields) {
        const hbr_field *field = HBR_CONTAINER_OF(link, hbr_field, link);
        /* The absent fields of a new key are marked with its stale cells, if they are stored. */
        if (field->is_dirty && (field->is_present || !commit->key->replaces_columns))
            add_field(check, commit->snapshot->table, field);
    }
}

bool hbr_commit_build_writes(const hbr_commit *commit, hbr_list *writes)
{
    const hbr_row_snapshot *snapshot = commit->snapshot;
    expected_header expected = {snapshot->header_cell != NULL, snapshot->header,
                                snapshot->header_cell ? snapshot->header_cell->value : hbr_str("")};
    const bool may_split =
        expected.is_present && !hbr_header_is_alive(&snapshot->header, commit->evaluated_at_ms);
    hbr_op *check = hbr_op_new_check_put(snapshot->table->name, snapshot->row_key);
    size_t count = 0;
    const hbr_cell *cells =
        commit->key->replaces_columns ? hbr_snapshot_get_cells(snapshot, &count) : NULL;
    for (size_t i = 0; check && i < count; i++) {
        hbr_bytes name;
        if (!hbr_decode_field_cell(snapshot->table, &cells[i], &name) ||
            hbr_key_get_field(commit->key, name))
            continue;
        if (may_split &&
            (check->cell_count >= MAX_MARKERS || check->byte_count >= MAX_MARKER_BYTES)) {
            if (!add_cas(commit, check, (hbr_header){.type = HBR_KEY_NONE}, &expected, writes))
                return false;
            check = hbr_op_new_check_put(snapshot->table->name, snapshot->row_key);
        }
        hbr_op_cell(check, cells[i].column, hbr_str(HBR_RESERVED));
    }
    if (!check)
        return false;
    add_fields(commit, check);
    return add_cas(commit, check, build_header(commit), &expected, writes);
}
