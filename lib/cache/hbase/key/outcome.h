/* The writes of a command batch, and what their outcome, or any failure, means for its commands. */
#ifndef HBR_CACHE_HBASE_KEY_OUTCOME_H
#define HBR_CACHE_HBASE_KEY_OUTCOME_H

#include "cache/hbase/key/key_queue.h"

/* Runs the `writes` of `queue` in order, and then ends or retries its active commands. */
void hbr_command_batch_write(hbr_key_queue *queue);

/* Fails the active commands of `queue`. After HBR_REFUSED, several are retried one by one. */
void hbr_command_batch_fail(hbr_key_queue *queue, const hbr_error *failure);

#endif
