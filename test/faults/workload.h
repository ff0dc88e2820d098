/*
 * Several processes that run and record random commands on strings and hashes. Five keys in two
 * tables are active at a time, and are replaced before their histories become too long to check.
 */
#ifndef TEST_FAULTS_WORKLOAD_H
#define TEST_FAULTS_WORKLOAD_H

#include "history.h"

struct workload;

/* Forks the processes, so call it before any thread starts. `settings` are as for open_cache(). */
struct workload *workload_new(const char *strict_table, const char *plain_table,
                              const char *const *settings);

/* Starts the processes' commands on the gateways in `urls`. */
void workload_start(struct workload *workload, const char *urls);

/* Waits until `operation_count` more operations have completed. */
void workload_wait(const struct workload *workload, unsigned operation_count);

/* Restarts the process `name` of scripts/hbase, with the clients throttled until it is ready. */
void workload_restart_server(struct workload *workload, const char *name);

/*
 * Stops the processes, reads each key through HBREST_URL, checks the history and frees `workload`.
 */
struct report workload_finish(struct workload *workload);

#endif
