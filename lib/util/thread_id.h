/* Thread identifiers. */
#ifndef HBR_UTIL_THREAD_ID_H
#define HBR_UTIL_THREAD_ID_H

#include <stdint.h>

/* Returns the calling thread's id, from 1. Unlike a pthread_t, it is never reused. */
uint64_t hbr_get_thread_id(void);

#endif
