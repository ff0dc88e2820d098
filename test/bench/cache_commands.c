/* Cache commands, and the validation of their replies. */
#include "bench/worker.h"

static void check_string(const bench_plan *plan, hbr_bytes key, const hbr_reply *reply)
{
    check_value(plan, key, hbr_mem(hbr_reply_text(reply), hbr_reply_size(reply)));
}

static void check_reply(const bench_caller *caller, hbr_reply *reply)
{
    static const char *const type_names[] = {[HBR_REPLY_STRING] = "string",
                                             [HBR_REPLY_ARRAY] = "array",
                                             [HBR_REPLY_INTEGER] = "integer",
                                             [HBR_REPLY_NIL] = "nil",
                                             [HBR_REPLY_STATUS] = "status"};
    const bench_plan *plan = caller->plan;
    if (hbr_reply_status(reply) != HBR_OK)
        exit_with_error(plan->argv[0], hbr_reply_text(reply));
    if (strcmp(plan->expect, "value") == 0) {
        check_string(plan, caller->argv[1], reply);
    } else if (strcmp(plan->expect, "values") == 0) {
        if (hbr_reply_count(reply) != plan->argc - 1)
            exit_with_error(plan->argv[0], "the number of values differs from the number of keys");
        for (size_t i = 1; i < plan->argc; i++)
            check_string(plan, caller->argv[i], hbr_reply_at(reply, i - 1));
    } else if (strcmp(plan->expect, type_names[hbr_reply_type(reply)]) != 0) {
        exit_with_error("unexpected reply type", type_names[hbr_reply_type(reply)]);
    }
    hbr_reply_free(reply);
}

static void run_command(bench_caller *caller)
{
    const bench_plan *plan = caller->plan;
    check_reply(caller, hbr_cache_command_argv(plan->cache, plan->table, plan->argc, caller->argv));
}

static void handle_reply(hbr_reply *reply, void *caller)
{
    check_reply(caller, reply);
    handle_call_completion(caller);
}

static bool submit_command(bench_caller *caller)
{
    const bench_plan *plan = caller->plan;
    return hbr_cache_submit_argv(plan->cache, plan->table, handle_reply, caller, plan->argc,
                                 caller->argv) == HBR_OK;
}

static void dispatch_replies(const bench_plan *plan)
{
    while (hbr_cache_dispatch(plan->cache, -1))
        continue;
}

const bench_interface cache_interface = {run_command, submit_command, dispatch_replies};
