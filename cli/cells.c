/* Printing cells. */
#include "cells.h"

#include "escape.h"
#include "json.h"

#include <inttypes.h>

/* The line reader drops a leading byte-order mark, so one that is part of `key` is escaped. */
static void print_key(hbr_bytes key)
{
    const size_t bom_size = sizeof CLI_BYTE_ORDER_MARK - 1;
    if (key.size >= bom_size && memcmp(key.data, CLI_BYTE_ORDER_MARK, bom_size) == 0) {
        (void)fputs("\\xEF\\xBB\\xBF", stdout);
        key = hbr_mem(key.data + bom_size, key.size - bom_size);
    }
    cli_print_escaped(stdout, key);
}

static void print_text(hbr_bytes key, const hbr_cell *cell)
{
    print_key(key);
    putchar_unlocked('\t');
    cli_print_escaped(stdout, cell->column);
    printf("\t%" PRId64 "\t", cell->timestamp);
    cli_print_escaped(stdout, cell->value);
    putchar_unlocked('\n');
}

static void print_json(hbr_bytes key, const hbr_cell *cell)
{
    putchar_unlocked('{');
    cli_print_json_member("row", key);
    putchar_unlocked(',');
    cli_print_json_member("column", cell->column);
    printf(",\"timestamp\":%" PRId64 ",", cell->timestamp);
    cli_print_json_member("value", cell->value);
    (void)fputs("}\n", stdout);
}

void cli_print_row(const hbr_row *row, bool json)
{
    size_t count = 0;
    const hbr_cell *cells = hbr_row_cells(row, &count);
    flockfile(stdout);
    for (size_t i = 0; i < count; i++)
        (json ? print_json : print_text)(hbr_row_key(row), &cells[i]);
    funlockfile(stdout);
}
