/* Suggestions for mistyped names, by edit distance. */
#include "suggest.h"

#include "registry.h"

#include <ctype.h>

enum {
    MAX_WORD_BYTES = 31
};

static size_t get_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool equals_ignoring_case(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* An insertion, deletion or substitution costs 3; a transposition, the likeliest typo, costs 2. */
static size_t get_edit_distance(hbr_bytes a, hbr_bytes b)
{
    size_t cost[MAX_WORD_BYTES + 1][MAX_WORD_BYTES + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (!i || !j) {
                cost[i][j] = 3 * (i + j);
                continue;
            }
            size_t best = get_min(cost[i - 1][j], cost[i][j - 1]) + 3;
            best = get_min(best, cost[i - 1][j - 1] +
                                     (equals_ignoring_case(a.data[i - 1], b.data[j - 1]) ? 0 : 3));
            if (i > 1 && j > 1 && equals_ignoring_case(a.data[i - 1], b.data[j - 2]) &&
                equals_ignoring_case(a.data[i - 2], b.data[j - 1]))
                best = get_min(best, cost[i - 2][j - 2] + 2);
            cost[i][j] = best;
        }
    }
    return cost[a.size][b.size];
}

void cli_suggestion_add_candidate(cli_suggestion *suggestion, const char *name)
{
    const hbr_bytes typed = suggestion->typed;
    const hbr_bytes word = hbr_mem(name, strcspn(name, " "));
    if (typed.size < 2 || typed.size > MAX_WORD_BYTES || word.size > MAX_WORD_BYTES)
        return;
    const size_t distance = get_edit_distance(typed, word);
    if (distance > (typed.size > 5 ? 6U : 3U) ||
        (*suggestion->best && distance >= suggestion->distance))
        return;
    memcpy(suggestion->best, word.data, word.size);
    suggestion->best[word.size] = '\0';
    suggestion->distance = distance;
}

cli_suggestion cli_suggest_command(hbr_bytes typed, bool subcommands)
{
    cli_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; hbr_command_at(i); i++)
        cli_suggestion_add_candidate(&suggestion, hbr_command_at(i)->name);
    for (size_t i = 0; subcommands && cli_get_command(i); i++)
        cli_suggestion_add_candidate(&suggestion, cli_get_command(i)->name);
    return suggestion;
}

cli_exit cli_fail_unknown_subcommand(const char *group, const char *verb)
{
    cli_suggestion suggestion = {.typed = hbr_str(verb)};
    for (size_t i = 0; cli_get_command(i); i++) {
        if (cli_command_starts_with(cli_get_command(i), group))
            cli_suggestion_add_candidate(&suggestion, cli_command_get_verb(cli_get_command(i)));
    }
    if (*suggestion.best)
        return cli_fail(CLI_USAGE, "unknown command '%s %s'; did you mean '%s %s'?", group, verb,
                        group, suggestion.best);
    return cli_fail(CLI_USAGE, "unknown command '%s %s'; see 'hbrest help %s'", group, verb, group);
}

cli_exit cli_fail_unknown_command(hbr_bytes typed)
{
    const cli_suggestion suggestion = cli_suggest_command(typed, true);
    const int size = (int)get_min(typed.size, CLI_NAME_SIZE);
    if (*suggestion.best)
        return cli_fail(CLI_USAGE, "unknown command '%.*s'; did you mean %s?", size, typed.data,
                        suggestion.best);
    return cli_fail(CLI_USAGE, "unknown command '%.*s'; see 'hbrest help'", size, typed.data);
}
