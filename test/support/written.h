/* Decodes the cells that a request to the fault server writes. Thread-safe. */
#ifndef TEST_SUPPORT_WRITTEN_H
#define TEST_SUPPORT_WRITTEN_H

#include "fault_server.h"

#include <hbrest/common.h>

/* A cell of the first row of a CellSet. It borrows from the request. */
struct request_cell {
    hbr_bytes row, column, value;
};

/* The cell count of the first row, and its cell at `index`. A condition is the last cell. */
size_t request_count_cells(const struct fault_request *request);
struct request_cell request_get_cell(const struct fault_request *request, size_t index);

/* Whether `request` writes to a row or column called `name`, whose base64 encoding is `base64`. */
bool request_writes_to(const struct fault_request *request, const char *name, const char *base64);

#endif
