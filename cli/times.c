#include "times.h"

#include <strings.h>

bool cli_read_times(const cli_invocation *invocation, cli_times *times)
{
    const bool all = strcasecmp(cli_get_text(invocation, "versions", ""), "all") == 0;
    int64_t versions = all ? HBR_ALL_VERSIONS : 1;
    *times = (cli_times){.before = HBR_LATEST};
    if ((!all && !cli_get_number(invocation, "versions", 1, HBR_ALL_VERSIONS, &versions)) ||
        !cli_get_number(invocation, "from", 0, HBR_LATEST, &times->from) ||
        !cli_get_number(invocation, "before", 0, HBR_LATEST, &times->before))
        return false;
    times->versions = (int32_t)versions;
    if (times->before <= times->from)
        cli_fail_usage(invocation, "--before must be later than --from, which is 0 by default");
    return times->before > times->from;
}
