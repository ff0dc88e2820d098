/* The descriptors that a multi handle opens for itself, which an exec or a fork must close. */
#ifndef HBR_NET_WAKEUP_H
#define HBR_NET_WAKEUP_H

#include "net/setup.h"

typedef struct hbr_wakeup {
    int fds[2];
    size_t owned_count; /* The first of `fds`, which are registered with the loop. */
    bool awaits_second; /* fds[1] is libcurl's if the multi handle asks to poll it. */
} hbr_wakeup;

/* Returns a new multi handle, or NULL, and registers its descriptors with `loop`. */
CURLM *hbr_wakeup_create_multi(hbr_wakeup *wakeup, hbr_loop *loop);

/* To be called with each descriptor that the multi handle asks to poll. */
void hbr_wakeup_observe_fd(hbr_wakeup *wakeup, hbr_loop *loop, int fd);

/* Unregisters the descriptors, which curl_multi_cleanup closes. */
void hbr_wakeup_release(hbr_wakeup *wakeup, hbr_loop *loop);

#endif
