/* Running one cache command and reporting its reply. */
#include "session.h"

#include "help.h"
#include "suggest.h"

#include <strings.h>
#include <unistd.h>

static bool equals_ignoring_case(hbr_bytes word, const char *name)
{
    return word.size == strlen(name) && strncasecmp(word.data, name, word.size) == 0;
}

static bool is_command(const hbr_command_info *info, const char *name)
{
    return info && strcmp(info->name, name) == 0;
}

static void update_exit_status(cli_session *session, cli_exit status)
{
    session->status = cli_max_exit_status(session->status, status);
}

/* FLUSHDB takes no data arguments, so --yes may also follow its name. */
cli_request cli_session_prepare(const cli_session *session, hbr_bytes *args, size_t count,
                                uint64_t line)
{
    cli_request request = {.args = args, .count = count, .line = line};
    request.info = count ? hbr_command_find(args[0]) : NULL;
    if (is_command(request.info, "FLUSHDB")) {
        request.count = 0;
        for (size_t i = 0; i < count; i++) {
            if (!equals_ignoring_case(args[i], "--yes"))
                args[request.count++] = args[i];
        }
        request.unconfirmed = !session->confirmed && request.count == count;
    }
    return request;
}

/*
 * These commands determine which data later commands change, or under what condition, so a piped
 * run stops when one fails.
 */
static bool affects_later_commands(hbr_bytes name)
{
    static const char *const names[] = {"SELECT",   "SWAPDB", "CONNECT", "FLUSHDB",
                                        "FLUSHALL", "MULTI",  "WATCH"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (equals_ignoring_case(name, names[i]))
            return true;
    }
    return false;
}

/*
 * A whole-table command is not pipelined, so that no command times out while queued behind it.
 * MULTI without arguments always leaves a transaction open, so its reply need not be awaited.
 */
bool cli_request_is_pipelined(const cli_request *request)
{
    if (!request->info || request->info->whole_table)
        return false;
    return is_command(request->info, "MULTI") ? request->count == 1
                                              : !affects_later_commands(request->args[0]);
}

/*
 * Whether to repeat `error` on standard error. The reply on stdout suffices for a single command's
 * Redis error, and on a terminal.
 */
static bool needs_message(const hbr_reply *error, uint64_t line)
{
    return line || (hbr_reply_cause(error) != HBR_CAUSE_COMMAND && !isatty(STDOUT_FILENO));
}

static cli_exit classify_reply(const hbr_reply *reply, uint64_t line)
{
    if (hbr_reply_type(reply) != HBR_REPLY_ERROR)
        return hbr_reply_condition_failed(reply) ? CLI_REFUSED : CLI_DONE;
    const cli_exit status = cli_get_exit_status(hbr_reply_status(reply), hbr_reply_cause(reply));
    if (needs_message(reply, line))
        cli_fail_at(line, status, "%s", hbr_reply_text(reply));
    return status;
}

static void print_reply(const cli_session *session, const hbr_reply *reply,
                        const hbr_command_info *info)
{
    if (hbr_reply_type(reply) == HBR_REPLY_STRING && is_command(info, "INFO"))
        cli_print_lines(reply);
    else
        cli_print_reply(reply, session->style);
    (void)cli_output_failed();
}

void cli_session_handle_reply(cli_session *session, hbr_reply *reply, const hbr_command_info *info,
                              uint64_t line)
{
    const hbr_reply_kind kind = hbr_reply_type(reply);
    if (!session->summary_only)
        print_reply(session, reply, info);
    session->reply_count++;
    session->error_count += kind == HBR_REPLY_ERROR;
    update_exit_status(session, classify_reply(reply, line));
    for (size_t i = 0; i < hbr_reply_count(reply); i++)
        update_exit_status(session, classify_reply(hbr_reply_at(reply, i), line));
    if (is_command(info, "MULTI") && kind != HBR_REPLY_ERROR)
        session->in_transaction = true;
    else if (session->in_transaction && (is_command(info, "EXEC") || is_command(info, "DISCARD")))
        session->in_transaction = false;
    hbr_reply_free(reply);
}

static void send_request(cli_session *session, const cli_request *request)
{
    hbr_reply *reply =
        hbr_cache_command_argv(session->cache, session->table, request->count, request->args);
    if (hbr_reply_status(reply) && affects_later_commands(request->args[0]))
        session->stop_line = request->line;
    cli_session_handle_reply(session, reply, request->info, request->line);
    if (request->info)
        return;
    const cli_suggestion suggestion = cli_suggest_command(request->args[0], true);
    if (affects_later_commands(hbr_str(suggestion.best)))
        session->stop_line = request->line;
    if (*suggestion.best && suggestion.distance)
        cli_fail_at(request->line, CLI_REFUSED, "did you mean %s?", suggestion.best);
    else if (*suggestion.best)
        cli_fail_at(request->line, CLI_REFUSED, "run 'hbrest %s ...' from the shell",
                    suggestion.best);
}

void cli_session_run(cli_session *session, const cli_request *request)
{
    if (request->error) {
        if (!session->summary_only)
            puts("Invalid argument(s)");
        update_exit_status(session, cli_fail_at(request->line, CLI_REFUSED, "%s", request->error));
        session->error_count++;
        session->stop_line = request->line;
    } else if (request->unconfirmed) {
        static const char message[] = "ERR FLUSHDB deletes every key in the table; add --yes";
        if (!session->summary_only)
            cli_print_error(message, session->style);
        if (request->line || !isatty(STDOUT_FILENO))
            cli_fail_at(request->line, CLI_USAGE, "%s", message);
        update_exit_status(session, CLI_USAGE);
        session->error_count++;
        session->stop_line = request->line;
    } else if (!request->count) {
        return;
    } else if (equals_ignoring_case(request->args[0], "quit") ||
               equals_ignoring_case(request->args[0], "exit")) {
        session->quit = true;
    } else if (equals_ignoring_case(request->args[0], "help") ||
               equals_ignoring_case(request->args[0], "?")) {
        update_exit_status(session, cli_print_session_help(request->args + 1, request->count - 1));
    } else {
        send_request(session, request);
    }
}
