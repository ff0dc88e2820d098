/* The entry point of hbrest. */
#include "complete.h"
#include "connect.h"
#include "help.h"
#include "interrupt.h"
#include "lines.h"
#include "parse.h"
#include "pipe.h"
#include "prompt.h"
#include "registry.h"
#include "suggest.h"

#include <fcntl.h>
#include <unistd.h>

/* Reopens closed standard streams, whose descriptors a socket would otherwise reuse. */
static void set_up_streams(void)
{
    static char output[64 * 1024];
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
    }
    (void)setvbuf(stdout, output, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof output);
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
}

static cli_exit check_usage(const cli_invocation *invocation)
{
    const cli_command *command = invocation->command;
    const bool input = cli_has_option(invocation, "stdin");
    const size_t count = invocation->arg_count + (input ? 1 : 0);
    if (command && (count < command->min_args || count > command->max_args))
        return cli_fail_usage(invocation, "too %s arguments",
                              count < command->min_args ? "few" : "many");
    if (!command && invocation->arg_count && cli_is_command_group(invocation->args[0].data))
        return cli_fail(CLI_USAGE, "'%s' needs a second word; see 'hbrest help %s'",
                        invocation->args[0].data, invocation->args[0].data);
    if (!command && !invocation->arg_count && input)
        return cli_fail_usage(invocation, "-x needs a command");
    if ((command || invocation->arg_count) && cli_has_option(invocation, "pipe"))
        return cli_fail_usage(invocation,
                              "--pipe reads commands from standard input, and takes no command");
    if (!command && cli_has_option(invocation, "json"))
        return cli_fail_usage(invocation, "--json does not apply to cache commands");
    if (invocation->table || (command && !command->needs_table))
        return CLI_DONE;
    if (!command && invocation->arg_count && !hbr_command_find(invocation->args[0]))
        return cli_fail_unknown_command(invocation->args[0]);
    return cli_fail_usage(invocation, "name a table with -t or HBREST_TABLE");
}

static cli_exit read_stdin_argument(cli_invocation *invocation)
{
    size_t size = 0;
    const cli_exit status = cli_read_input(&invocation->input, &size);
    invocation->args[invocation->arg_count++] = hbr_mem(invocation->input, size);
    return status;
}

static cli_style choose_style(const cli_invocation *invocation)
{
    cli_style style = isatty(STDOUT_FILENO) ? CLI_STYLE_DECORATED : CLI_STYLE_RAW;
    for (size_t i = 0; i < invocation->parsed_option_count; i++) {
        if (strcmp(invocation->parsed_options[i].name, "raw") == 0)
            style = CLI_STYLE_RAW;
        else if (strcmp(invocation->parsed_options[i].name, "no-raw") == 0)
            style = CLI_STYLE_DECORATED;
    }
    return style;
}

/* Runs the cache command in the arguments or, if there is none, those on standard input. */
static cli_exit run_cache_commands(cli_invocation *invocation)
{
    cli_session session = {.cache = cli_get_cache(invocation),
                           .table = invocation->table,
                           .style = choose_style(invocation),
                           .confirmed = cli_has_option(invocation, "yes"),
                           .summary_only = cli_has_option(invocation, "pipe")};
    if (!session.cache)
        return CLI_USAGE;
    if (invocation->arg_count) {
        const cli_request request =
            cli_session_prepare(&session, invocation->args, invocation->arg_count, 0);
        cli_session_run(&session, &request);
    } else if (isatty(STDIN_FILENO) && !session.summary_only) {
        cli_run_prompt(&session);
    } else {
        cli_run_pipe(&session);
    }
    if (session.in_transaction)
        return cli_max_exit_status(
            session.status,
            cli_fail(CLI_REFUSED, "MULTI had no EXEC, so its commands did not run"));
    return session.status;
}

static cli_exit run_command(cli_invocation *invocation)
{
    if (invocation->command == cli_help_commands)
        return cli_print_help(invocation->args, invocation->arg_count);
    return invocation->command ? invocation->command->run(invocation)
                               : run_cache_commands(invocation);
}

static cli_exit run_invocation(cli_invocation *invocation)
{
    if (cli_has_option(invocation, "version")) {
        printf("hbrest %s\n", hbr_version());
        return CLI_DONE;
    }
    if (cli_has_option(invocation, "help") && !invocation->command)
        return cli_print_help(invocation->args, invocation->arg_count);
    if (cli_has_option(invocation, "help")) {
        cli_print_command_help(invocation->command);
        return CLI_DONE;
    }
    cli_exit status = check_usage(invocation);
    if (!status && cli_has_option(invocation, "stdin"))
        status = read_stdin_argument(invocation);
    if (!status)
        status = cli_init_handles(invocation);
    if (!status)
        status = run_command(invocation);
    (void)fflush(stdout);
    (void)cli_output_failed();
    cli_close_handles();
    return status;
}

int main(int argc, char **argv)
{
    set_up_streams();
    if (argc > 1 && strcmp(argv[1], "--complete") == 0) {
        cli_print_completions(argv + 2, (size_t)argc - 2);
        return (int)cli_finish_output(CLI_DONE);
    }
    cli_invocation invocation = {0};
    cli_exit status = cli_parse_command_line(&invocation, argc, argv);
    if (!status)
        status = run_invocation(&invocation);
    cli_release_invocation(&invocation);
    status = cli_finish_output(status);
    if (cli_get_caught_signal())
        cli_exit_by_signal(cli_get_caught_signal());
    return (int)status;
}
