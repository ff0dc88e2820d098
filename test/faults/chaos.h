/* A fault server script that injects a random fault into a fraction of the requests. */
#ifndef TEST_FAULTS_CHAOS_H
#define TEST_FAULTS_CHAOS_H

#include "support/fault_server.h"

#include <stdatomic.h>

enum {
    /* hbase.client.pause, after which the gateway repeats a request */
    GATEWAY_RETRY_DELAY_MS = 100
};

/* For a plan's before_repeat. */
void sleep_before_retry(const struct fault_request *request, void *context);

struct chaos {
    atomic_uint one_in; /* The inverse of the fault probability; 0 disables faults. */
    unsigned stall_ms;  /* Must exceed the clients' timeout. */
    atomic_uint requests, faults;
};

/* Its context is a struct chaos. The seed and a request's number determine its fault. */
fault_script inject_random_fault;

#endif
