/* Usage: worker [NAME=VALUE...] -- ARG...; a NAME unknown to apply_setting is a library option. */
#include "bench/worker.h"

#include <stdio.h>
#include <stdlib.h>

void exit_with_error(const char *context, const char *detail)
{
    fprintf(stderr, "worker: %s: %s\n", context, detail);
    _Exit(EXIT_FAILURE);
}

void check_value(const bench_plan *plan, hbr_bytes key, hbr_bytes value)
{
    if (value.size != (size_t)plan->value_size ||
        memcmp(value.data, key.data + key.size - KEY_DIGITS, KEY_DIGITS) != 0)
        exit_with_error("unexpected value for key", key.data);
}

static void apply_setting(bench_plan *plan, const char *name, const char *value)
{
    const struct {
        const char *name;
        const char **text;
        long *number;
    } members[] = {
        {"url", &plan->url, NULL},
        {"table", &plan->table, NULL},
        {"mode", &plan->mode, NULL},
        {"prefix", &plan->prefix, NULL},
        {"expect", &plan->expect, NULL},
        {"concurrency", NULL, &plan->concurrency},
        {"keys", NULL, &plan->key_count},
        {"fields", NULL, &plan->field_count},
        {"size", NULL, &plan->value_size},
        {"count", NULL, &plan->call_count},
        {"neighbour", &plan->background_command, NULL},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; i++) {
        if (strcmp(name, members[i].name) != 0)
            continue;
        if (members[i].text)
            *members[i].text = value;
        else
            *members[i].number = strtol(value, NULL, 10);
        return;
    }
    hbr_error error;
    if (strcmp(name, "seconds") == 0)
        plan->seconds = strtod(value, NULL);
    else if (hbr_options_set(plan->options, name, value, &error) != HBR_OK)
        exit_with_error("invalid setting", error.message);
}

int main(int argc, char **argv)
{
    bench_plan plan = {
        .mode = "blocking", .prefix = "k", .expect = "any", .options = hbr_options_new()};
    int index = 1;
    for (char *equals; index < argc && (equals = strchr(argv[index], '=')); index++) {
        *equals = '\0';
        apply_setting(&plan, argv[index], equals + 1);
    }
    if (index + 1 >= argc || plan.concurrency < 1 || plan.key_count < 1 ||
        plan.value_size < KEY_DIGITS)
        exit_with_error("usage",
                        "worker url=U table=T concurrency=N keys=N size=N seconds=S -- ARG...");
    plan.argv = argv + index + 1;
    plan.argc = (size_t)(argc - index - 1);

    hbr_error error;
    const bool uses_client = plan.argv[0][0] == '@';
    if (uses_client ? hbr_client_open(&plan.client, plan.url, plan.options, &error)
                    : hbr_cache_open(&plan.cache, plan.url, plan.options, &error))
        exit_with_error("cannot open", error.message);
    if (strcmp(plan.argv[0], "@scan") == 0)
        measure_scans(&plan);
    else if (strcmp(plan.mode, "idle") == 0)
        measure_idle_usage(&plan);
    else
        measure_calls(&plan, uses_client ? &client_interface : &cache_interface);
    hbr_client_close(plan.client);
    hbr_cache_close(plan.cache);
    hbr_options_free(plan.options);
    return EXIT_SUCCESS;
}
