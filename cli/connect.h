/* The library handles. They open on first use, and Ctrl-C cancels their pending calls. */
#ifndef CLI_CONNECT_H
#define CLI_CONNECT_H

#include "invocation.h"

/* Return the handle for the URLs of -u, or NULL after reporting an error; exit with CLI_USAGE. */
hbr_cache *cli_get_cache(const cli_invocation *invocation);
hbr_client *cli_get_client(const cli_invocation *invocation);

/* Returns the library options. Changes apply to the handles that are opened later. */
hbr_options *cli_get_options(void);

/* For main(): the first loads the options and installs signal handlers; the second closes all. */
cli_exit cli_init_handles(const cli_invocation *invocation);
void cli_close_handles(void);

#endif
