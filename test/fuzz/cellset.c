/* CellSets round-trip, the JSON parser agrees with jansson, and truncated input is rejected. */
#include "targets.h"

#include "wire/base64.h"
#include "wire/cellset.h"

#include <jansson.h>

static hbr_rowset *parse_or_reject(hbr_bytes json)
{
    hbr_cause cause = HBR_CAUSE_NONE;
    hbr_rowset *set = hbr_cellset_read_json(json, &cause);
    FUZZ_REQUIRE(set ? cause == HBR_CAUSE_NONE
                     : cause == HBR_CAUSE_PROTOCOL || cause == HBR_CAUSE_LIMIT);
    return set;
}

/* The last digit before padding has spare bits, which a decoder may ignore. */
static void require_base64_of(const json_t *text, hbr_bytes bytes)
{
    hbr_buffer expected = {0};
    hbr_base64_add(&expected, bytes);
    FUZZ_REQUIRE(bytes.data[bytes.size] == '\0');
    FUZZ_REQUIRE(json_is_string(text) && json_string_length(text) == expected.size);
    FUZZ_REQUIRE(hbr_bytes_starts_with(hbr_buffer_get_bytes(&expected),
                                       hbr_mem(json_string_value(text), bytes.size * 4 / 3)));
    hbr_buffer_release(&expected);
}

static void require_row_matches(const hbr_row *row, const json_t *tree)
{
    const json_t *cells = json_object_get(tree, "Cell");
    require_base64_of(json_object_get(tree, "key"), row->key);
    FUZZ_REQUIRE(row->key.size && row->count && row->count == json_array_size(cells));
    for (size_t i = 0; i < row->count; i++) {
        const json_t *cell = json_array_get(cells, i);
        const json_t *timestamp = json_object_get(cell, "timestamp");
        require_base64_of(json_object_get(cell, "column"), row->cells[i].column);
        require_base64_of(json_object_get(cell, "$"), row->cells[i].value);
        FUZZ_REQUIRE(json_is_integer(timestamp) &&
                     json_integer_value(timestamp) == row->cells[i].timestamp);
    }
}

static void require_rowset_matches(const hbr_rowset *set, const json_t *tree)
{
    const json_t *rows = json_object_get(tree, "Row");
    FUZZ_REQUIRE(json_is_array(rows) && json_array_size(rows) == set->count);
    for (size_t i = 0; i < set->count; i++)
        require_row_matches(&set->rows[i], json_array_get(rows, i));
}

static void require_equal_rows(const hbr_row *row, const hbr_row *other)
{
    FUZZ_REQUIRE(hbr_bytes_equal(row->key, other->key) && row->count == other->count);
    for (size_t i = 0; i < row->count; i++)
        FUZZ_REQUIRE(hbr_bytes_equal(row->cells[i].column, other->cells[i].column) &&
                     hbr_bytes_equal(row->cells[i].value, other->cells[i].value) &&
                     row->cells[i].timestamp == other->cells[i].timestamp);
}

/* A cell with HBR_LATEST is encoded without a timestamp, which the response parser rejects. */
static void require_round_trip(const hbr_rowset *set)
{
    hbr_buffer message = {0};
    bool has_timestamps = true;
    for (const hbr_row *row = set->rows; row < set->rows + set->count; row++) {
        hbr_cellset_add_row(&message, row, NULL);
        for (size_t i = 0; i < row->count; i++)
            has_timestamps = has_timestamps && row->cells[i].timestamp != HBR_LATEST;
    }
    hbr_cause cause = HBR_CAUSE_NONE;
    hbr_rowset *round_tripped = hbr_cellset_read_protobuf(hbr_buffer_get_bytes(&message), &cause);
    FUZZ_REQUIRE(has_timestamps ? round_tripped && round_tripped->count == set->count
                                : !round_tripped);
    for (size_t i = 0; round_tripped && i < set->count; i++)
        require_equal_rows(&set->rows[i], &round_tripped->rows[i]);
    hbr_rowset_unref(round_tripped);
    hbr_buffer_release(&message);
}

void fuzz_cellset(hbr_bytes input)
{
    hbr_rowset *set = parse_or_reject(input);
    if (!set)
        return;
    const size_t last = (size_t)((const char *)memrchr(input.data, '}', input.size) - input.data);
    for (size_t removed_count = 0; removed_count <= last; removed_count += 1 + 2 * removed_count)
        FUZZ_REQUIRE(!parse_or_reject(hbr_mem(input.data, last - removed_count)));
    if (set->count)
        require_round_trip(set);
    json_t *tree = json_loadb(input.data, input.size, JSON_REJECT_DUPLICATES, NULL);
    if (tree)
        require_rowset_matches(set, tree);
    json_decref(tree);
    hbr_rowset_unref(set);
}

void fuzz_protobuf(hbr_bytes input)
{
    hbr_cause cause = HBR_CAUSE_NONE;
    hbr_rowset *set = hbr_cellset_read_protobuf(input, &cause);
    FUZZ_REQUIRE(cause == (set ? HBR_CAUSE_NONE : HBR_CAUSE_PROTOCOL));
    if (!set)
        return;
    require_round_trip(set);
    FUZZ_REQUIRE(!hbr_cellset_read_protobuf(hbr_mem(input.data, input.size - 1), &cause));
    hbr_rowset_unref(set);
}
