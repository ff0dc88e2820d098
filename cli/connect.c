/* The library handles. */
#include "connect.h"

#include "interrupt.h"
#include "settings.h"

#include <errno.h>
#include <pthread.h>

typedef struct handles {
    hbr_cache *cache;
    hbr_client *client;
} handles;

/* The main thread writes `current` under `lock`, and the watchdog thread reads it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static handles current;
static hbr_options *settings;

static void set_handles(handles next)
{
    pthread_mutex_lock(&lock);
    current = next;
    pthread_mutex_unlock(&lock);
}

static void cancel_calls(void)
{
    pthread_mutex_lock(&lock);
    if (current.cache)
        hbr_cache_cancel_all(current.cache);
    if (current.client)
        hbr_client_cancel_all(current.client);
    pthread_mutex_unlock(&lock);
}

static void handle_log_line(hbr_log_level level, const char *line, void *arg)
{
    (void)arg;
    cli_fail(CLI_DONE, "%s%s", level == HBR_LOG_WARNING ? "warning: " : "", line);
}

cli_exit cli_init_handles(const cli_invocation *invocation)
{
    settings = hbr_options_new();
    if (!settings)
        return cli_fail_memory();
    if (cli_has_option(invocation, "verbose"))
        hbr_options_set_log(settings, HBR_LOG_TRACE, handle_log_line, NULL);
    const cli_exit status = cli_settings_apply(invocation, settings);
    if (!status && !cli_install_signal_handlers(cancel_calls))
        return cli_fail(CLI_FAILED, "cannot watch for signals: %s", strerror(errno));
    return status;
}

hbr_options *cli_get_options(void)
{
    return settings;
}

static void finish_open(handles next, hbr_status status, const hbr_error *error)
{
    if (status == HBR_OK)
        set_handles(next);
    else
        cli_fail(CLI_USAGE, "%s", error->message);
}

hbr_cache *cli_get_cache(const cli_invocation *invocation)
{
    if (!current.cache) {
        handles next = current;
        hbr_error error;
        const hbr_status status = hbr_cache_open(&next.cache, invocation->url, settings, &error);
        finish_open(next, status, &error);
    }
    return current.cache;
}

hbr_client *cli_get_client(const cli_invocation *invocation)
{
    if (!current.client) {
        handles next = current;
        hbr_error error;
        const hbr_status status = hbr_client_open(&next.client, invocation->url, settings, &error);
        finish_open(next, status, &error);
    }
    return current.client;
}

void cli_close_handles(void)
{
    const handles last = current;
    set_handles((handles){0});
    hbr_cache_close(last.cache);
    hbr_client_close(last.client);
    hbr_options_free(settings);
    settings = NULL;
}
