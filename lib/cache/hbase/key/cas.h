/* A check-and-put of a key's header that determines its own outcome if the response is lost. */
#ifndef HBR_CACHE_HBASE_KEY_CAS_H
#define HBR_CACHE_HBASE_KEY_CAS_H

#include "cache/hbase/format/header.h"
#include "client/row/row.h"

/*
 * Takes ownership of `check`, an hbr_op_new_check_put that writes `header` if the old header is the
 * expected one. That had not been replaced by the cluster time `since_ms`. The operation runs once,
 * and ends as HBR_CONDITION_FAILED only if it has not been applied and never will be.
 */
hbr_op *hbr_op_cas(hbr_op *check, const hbr_header *header, int64_t since_ms, int64_t deadline);

/* The cells that `cas` is to store. Valid until it finishes. */
hbr_row hbr_cas_get_cells(const hbr_op *cas);

/* The id of the header that `cas` writes. */
uint64_t hbr_cas_get_write_id(const hbr_op *cas);

#endif
