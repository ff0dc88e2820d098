/* A libcurl multi handle that runs on the event loop. Loop owner only. */
#ifndef HBR_NET_MULTI_H
#define HBR_NET_MULTI_H

#include "net/wakeup.h"

/* Receives the CURLOPT_PRIVATE and the result of a transfer that has finished. */
typedef void hbr_multi_done_fn(void *private_data, CURLcode result);

/* All zeros until it is opened, and in the child of a fork. */
typedef struct hbr_multi {
    CURLM *handle;
    hbr_loop *loop;
    hbr_multi_done_fn *done;
    hbr_event timer, start_event;
    hbr_wakeup wakeup;
} hbr_multi;

/* Creates the handle unless it exists. Returns false without memory or descriptors. */
bool hbr_multi_open(hbr_multi *multi, hbr_loop *loop, long max_connections,
                    hbr_multi_done_fn *done);

/* Starts a transfer in this iteration of the loop. `done` is never called from here. */
bool hbr_multi_add(hbr_multi *multi, CURL *easy);

/* Closes the handle, if it is open, without waiting for a name lookup. It must have no transfer. */
void hbr_multi_close(hbr_multi *multi);

#endif
