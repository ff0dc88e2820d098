/*
 * Printing descriptions of tables, namespaces and servers. As text, each is a line with its name
 * and an ATTRIBUTE=VALUE per attribute, separated by tabs. As JSON it has "name" and "attributes".
 */
#ifndef CLI_INFO_H
#define CLI_INFO_H

#include "invocation.h"

/* How to print an operation's hbr_info. */
typedef struct cli_info_layout {
    const char *name; /* Used if the hbr_info has no name. */
    bool list;        /* Print each part as a top-level description, and omit the parent. */
    /* The JSON member names of the parts and of their parts. NULL omits that level. */
    const char *parts, *subparts;
} cli_info_layout;

/* Runs and frees `op`, and prints its hbr_info, or OK if `layout` is NULL. */
cli_exit cli_run_admin(const cli_invocation *invocation, hbr_op *op, const cli_info_layout *layout);

/* Reports an error and returns false if an argument has a NUL, which would truncate a name. */
bool cli_validate_text_args(const cli_invocation *invocation);

/* Adds `text`, an ATTRIBUTE=VALUE, to `op`: for `family`, or at the top level if that is NULL. */
cli_exit cli_add_attribute(const cli_invocation *invocation, hbr_op *op, const char *family,
                           const char *text);

#endif
