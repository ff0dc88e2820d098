/* Loopback sockets. */
#include "net.h"

#include "clock.h"
#include "require.h"

#include <netinet/in.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_TIMEOUT_MS = 60000,
    POLL_INTERVAL_MS = 10
};

static struct sockaddr_in make_loopback_address(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int open_socket(void)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TEST_REQUIRE_OS(fd >= 0);
    return fd;
}

int test_listen(uint16_t *port)
{
    const int fd = open_socket();
    const int on = 1;
    struct sockaddr_in address = make_loopback_address(*port);
    socklen_t size = sizeof address;
    TEST_REQUIRE_OS(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
    TEST_REQUIRE_OS(bind(fd, (struct sockaddr *)&address, size) == 0);
    TEST_REQUIRE_OS(listen(fd, SOMAXCONN) == 0);
    TEST_REQUIRE_OS(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

/* Ports below the ephemeral range, so that no outgoing connection takes one before its server. */
uint16_t test_find_free_port(void)
{
    enum {
        MIN_PORT = 2000,
        PORT_COUNT = 8000,
        PORTS_PER_PROCESS = 7
    };
    static atomic_uint call_count;
    for (;;) {
        const unsigned index = (unsigned)getpid() * PORTS_PER_PROCESS + call_count++;
        const uint16_t port = (uint16_t)(MIN_PORT + index % PORT_COUNT);
        const struct sockaddr_in address = make_loopback_address(port);
        const int fd = open_socket();
        const bool is_free = bind(fd, (const struct sockaddr *)&address, sizeof address) == 0;
        close(fd);
        if (is_free)
            return port;
    }
}

int test_connect(uint16_t port)
{
    const int fd = open_socket();
    const struct sockaddr_in address = make_loopback_address(port);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

void test_reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

uint16_t test_parse_port(const char *url)
{
    static const char prefix[] = "http://127.0.0.1:";
    TEST_REQUIRE(strncmp(url, prefix, sizeof prefix - 1) == 0, "%s is not %sPORT", url, prefix);
    return (uint16_t)strtoul(url + sizeof prefix - 1, NULL, 10);
}

void test_wait_for_port(uint16_t port, pid_t server)
{
    const int64_t deadline = test_get_time_ms() + START_TIMEOUT_MS;
    int fd = -1;
    while ((fd = test_connect(port)) < 0) {
        TEST_REQUIRE(waitpid(server, NULL, WNOHANG) == 0,
                     "the server for port %d exited during startup; is it installed?", port);
        TEST_REQUIRE(test_get_time_ms() < deadline, "nothing listens on port %d", port);
        test_sleep_ms(POLL_INTERVAL_MS);
    }
    close(fd);
}
