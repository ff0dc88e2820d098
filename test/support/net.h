/* TCP on 127.0.0.1. Descriptors are blocking and close-on-exec. Thread-safe. */
#ifndef TEST_SUPPORT_NET_H
#define TEST_SUPPORT_NET_H

#include <stdint.h>
#include <sys/types.h>

/* Returns an unused port, for a server to bind or for a connection that must be refused. */
uint16_t test_find_free_port(void);

/* Listens on `*port`. If that is 0, listens on a free port and stores it in `*port`. */
int test_listen(uint16_t *port);

/* Returns a socket connected to `port`, or -1 if the connection is refused. */
int test_connect(uint16_t port);

/* Makes close() reset the connection, so that a long run leaves no local ports in TIME_WAIT. */
void test_reset_on_close(int fd);

/* Returns the port of `url`, which must have the form http://127.0.0.1:PORT. */
uint16_t test_parse_port(const char *url);

/* Waits until `server`, a child from test_spawn(), accepts connections on `port`. */
void test_wait_for_port(uint16_t port, pid_t server);

#endif
