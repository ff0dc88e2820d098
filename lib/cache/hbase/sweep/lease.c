#include "cache/hbase/sweep/lease.h"

#include "cache/command/number.h"

#define LAST_SWEEP_COLUMN HBR_METADATA_FAMILY ":swept"

/* A lease cell holds `owner` and `expire_at_ms`, and then `next_row`. */
enum {
    LEASE_PREFIX_SIZE = 8 + 8
};

hbr_op *hbr_op_get_sweep_record(const hbr_table *table)
{
    hbr_op *get = hbr_op_get(table->name, hbr_str(HBR_METADATA_ROW));
    hbr_op_column(get, hbr_str(HBR_METADATA_FAMILY));
    return get;
}

bool hbr_sweep_record_decode(hbr_sweep_record *record, const hbr_op *get)
{
    const hbr_row *row = hbr_op_row(get);
    const hbr_cell *lease = hbr_row_find(row, hbr_str(HBR_LEASE_COLUMN));
    const hbr_cell *last_sweep = hbr_row_find(row, hbr_str(LAST_SWEEP_COLUMN));
    const hbr_bytes cell = lease ? lease->value : hbr_str("");
    *record = (hbr_sweep_record){.lease_cell = cell};
    if (cell.size >= LEASE_PREFIX_SIZE && cell.size <= LEASE_PREFIX_SIZE + HBR_MAX_ROW_BYTES)
        record->lease = (hbr_lease){hbr_load_be64(cell.data), (int64_t)hbr_load_be64(cell.data + 8),
                                    hbr_bytes_skip(cell, LEASE_PREFIX_SIZE)};
    int64_t time_ms = 0;
    if (last_sweep && hbr_number_parse(last_sweep->value, &time_ms))
        record->last_sweep_ms = hbr_max(time_ms, 0);
    return hbr_row_find(row, hbr_str(HBR_SETTINGS_COLUMN)) != NULL;
}

void hbr_sweep_record_add_lease(hbr_op *put, const hbr_lease *lease)
{
    const hbr_bytes row = lease->next_row;
    char *cell = hbr_op_reserve_cell(put, hbr_str(HBR_LEASE_COLUMN), LEASE_PREFIX_SIZE + row.size);
    if (!cell)
        return;
    hbr_store_be64(cell, lease->owner);
    hbr_store_be64(cell + 8, (uint64_t)lease->expire_at_ms);
    if (row.size)
        memcpy(cell + LEASE_PREFIX_SIZE, row.data, row.size);
}

void hbr_sweep_record_add_last_sweep(hbr_op *put, int64_t time_ms)
{
    if (put)
        hbr_op_cell(put, hbr_str(LAST_SWEEP_COLUMN), hbr_number_format(&put->arena, time_ms));
}
