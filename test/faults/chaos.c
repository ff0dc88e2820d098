#include "chaos.h"

#include "support/clock.h"
#include "support/random.h"

#include <string.h>

void sleep_before_retry(const struct fault_request *request, void *context)
{
    (void)request, (void)context;
    test_sleep_ms(GATEWAY_RETRY_DELAY_MS);
}

/* Injects a fault that makes the client time out. */
static void inject_timeout(struct fault_plan *plan, struct test_random *random, unsigned stall_ms)
{
    switch (test_random_below(random, 3)) {
    case 0:
        plan->action = FAULT_HANG;
        break;
    case 1:
        plan->delay_ms = stall_ms;
        break;
    default:
        test_sleep_ms(stall_ms);
    }
}

static void inject_fault(struct fault_plan *plan, struct test_random *random)
{
    switch (test_random_below(random, 8)) {
    case 0:
        plan->action = FAULT_DROP_REQUEST;
        break;
    case 1:
        plan->action = FAULT_DROP_REPLY;
        break;
    case 2:
        plan->action = FAULT_CUT_REPLY;
        plan->cut_bytes = test_random_below(random, 40);
        break;
    case 3:
        plan->action = FAULT_PASS_TWICE;
        plan->before_repeat = sleep_before_retry;
        break;
    case 4:
        fault_set_response(plan, 502, "Content-Type: text/html\r\n", "<h1>Bad Gateway</h1>");
        plan->action = test_random_one_in(random, 2) ? FAULT_REPLACE_REPLY : FAULT_RESPOND;
        break;
    case 5:
        fault_set_response(plan, 200, "Content-Type: text/html\r\n", "<h1>Sign in</h1>");
        break;
    case 6:
        test_sleep_ms((unsigned)test_random_below(random, 2 * GATEWAY_RETRY_DELAY_MS));
        break;
    default:
        plan->delay_ms = (unsigned)test_random_below(random, 2 * GATEWAY_RETRY_DELAY_MS);
    }
    /* The delay lets other clients write before this one can determine the outcome. */
    if (plan->action != FAULT_PASS && test_random_one_in(random, 3))
        plan->delay_ms = (unsigned)test_random_below(random, 50);
}

void inject_random_fault(const struct fault_request *request, struct fault_plan *plan,
                         void *context)
{
    struct chaos *chaos = context;
    struct test_random random = test_random_create(UINT64_C(1) << 32 | ++chaos->requests);
    const unsigned one_in = chaos->one_in;
    const bool is_read = strcmp(request->method, "GET") == 0;
    if (!one_in || !test_random_one_in(&random, is_read ? 3 * one_in : one_in))
        return;
    chaos->faults++;
    if (test_random_one_in(&random, 25))
        inject_timeout(plan, &random, chaos->stall_ms);
    else
        inject_fault(plan, &random);
}
