/* A batch of commands on one key. See key_queue.h. */
#ifndef HBR_CACHE_HBASE_KEY_COMMAND_BATCH_H
#define HBR_CACHE_HBASE_KEY_COMMAND_BATCH_H

#include "cache/hbase/key/key_queue.h"

hbr_batch_start_fn hbr_command_batch_start;

#endif
