/* The command-line names of the library options. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "invocation.h"

enum {
    CLI_NAME_SIZE = 64
};

/* The command-line forms of a library option. */
typedef enum cli_form {
    CLI_FORM_PLAIN,  /* --user */
    CLI_FORM_FILE,   /* --user-file, for a secret */
    CLI_FORM_NEGATED /* --no-negotiate, for a flag */
} cli_form;

bool cli_setting_is_flag(const hbr_option_info *setting);

/* Writes the name of `setting` in `form`, without leading dashes. False if it lacks that form. */
bool cli_setting_format_name(const hbr_option_info *setting, cli_form form,
                             char name[CLI_NAME_SIZE]);

/* Returns the library option called `name` and sets `*form`, or returns NULL. */
const hbr_option_info *cli_setting_find(const char *name, cli_form *form);

/* Sets each library option from the command line or, if absent there, from the environment. */
cli_exit cli_settings_apply(const cli_invocation *invocation, hbr_options *options);

#endif
