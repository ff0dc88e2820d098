/*
 * The libFuzzer entry points. HBREST_FUZZ_TARGET names the target; without it the names are listed.
 */
#include "targets.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("HBREST_FUZZ_TARGET");
    for (target = fuzz_targets; target->name; target++) {
        if (!name)
            puts(target->name);
        else if (strcmp(name, target->name) == 0)
            return 0;
    }
    if (name)
        fprintf(stderr, "there is no fuzz target '%s'\n", name);
    exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(hbr_mem(data, size));
    return 0;
}
