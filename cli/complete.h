/* Completion for shells. */
#ifndef CLI_COMPLETE_H
#define CLI_COMPLETE_H

#include <stddef.h>

/* Prints the completions of the last of `argv`, one per line. `argv` excludes the program name. */
void cli_print_completions(char *const *argv, size_t count);

#endif
