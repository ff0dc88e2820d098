/*
 * Scans for the loop owner. Create and configure one with the public functions, run
 * hbr_op_read_scan_page for each page, and end with hbr_scan_destroy. The public functions that
 * read or free a scan wait for the loop owner, so it must not call them.
 */
#ifndef HBR_CLIENT_SCAN_PAGES_H
#define HBR_CLIENT_SCAN_PAGES_H

#include "client/core/op.h"

#include <hbrest/scan.h>

/* Restricts a new scan to `row`, on behalf of a get. Accepts NULL. */
void hbr_scan_set_single_row(hbr_scan *scan, hbr_bytes row);

/*
 * Returns an operation for the scan's next page. It ends as HBR_OK with at least one whole row in
 * `rows` and `row_count`, or as HBR_MISSING at the end. Only one may run per scan. Restarting it
 * reads the following page or, after a failure or an abort, the same one. Its rows outlive the
 * scan. Returns NULL without memory, or if `scan` is NULL.
 */
hbr_op *hbr_op_read_scan_page(hbr_scan *scan);

/* Frees `scan`, which may be NULL. A running page operation fails as cancelled. */
void hbr_scan_destroy(hbr_scan *scan);

#endif
