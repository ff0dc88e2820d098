/*
 * The line formats of a cell. The text format is row, column, timestamp and value, separated by
 * tabs, with \xNN escapes. JSON Lines have the members row, column, timestamp and value; bytes that
 * are not UTF-8 go in row_hex, column_hex or value_hex instead.
 */
#ifndef CLI_CELLS_H
#define CLI_CELLS_H

#include "lines.h"

/* Prints the cells of `row` on stdout, one per line. `row` may be NULL. */
void cli_print_row(const hbr_row *row, bool json);

/* Parses `line`, in either format, in place. Returns NULL or a static error message. */
const char *cli_read_cell(cli_line line, hbr_bytes *key, hbr_cell *cell);

#endif
