/* The prompt: line editing, history and completion from libedit. */
#include "prompt.h"

#include "argv.h"
#include "interrupt.h"

#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    HISTORY_LINES = 1000
};

typedef struct prompt_state {
    cli_session *session;
    EditLine *editor;
    History *history;
    char history_path[PATH_MAX]; /* "" disables the history file. */
    char text[128];
} prompt_state;

static char *format_prompt(EditLine *editor)
{
    prompt_state *prompt = NULL;
    el_get(editor, EL_CLIENTDATA, &prompt);
    const char *table = prompt->session->table;
    (void)snprintf(prompt->text, sizeof prompt->text, "%.100s%s> ",
                   table && *table ? table : "hbrest",
                   prompt->session->in_transaction ? "(TX)" : "");
    return prompt->text;
}

/* Returns the next command from `*index` on whose name starts with `typed`, or NULL. */
static const char *find_next_match(hbr_bytes typed, size_t *index)
{
    while (hbr_command_at(*index)) {
        const char *name = hbr_command_at((*index)++)->name;
        if (strncasecmp(name, typed.data, typed.size) == 0)
            return name;
    }
    return NULL;
}

static unsigned char list_matches(hbr_bytes typed)
{
    size_t index = 0;
    (void)fputc('\n', stderr);
    for (const char *name = NULL; (name = find_next_match(typed, &index));)
        (void)fprintf(stderr, "%s  ", name);
    (void)fputc('\n', stderr);
    return CC_REDISPLAY;
}

/* Inserts the common prefix of the matches, or lists them if that adds nothing. */
static unsigned char complete_name(EditLine *editor, hbr_bytes typed)
{
    size_t index = 0;
    const char *first = find_next_match(typed, &index);
    if (!first)
        return CC_REFRESH_BEEP;
    size_t prefix_size = strlen(first);
    bool is_unique = true;
    for (const char *name = NULL; (name = find_next_match(typed, &index)); is_unique = false) {
        while (strncmp(name, first, prefix_size) != 0)
            prefix_size--;
    }
    if (!is_unique && prefix_size == typed.size)
        return list_matches(typed);
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s%s", (int)prefix_size, first, is_unique ? " " : "");
    el_deletestr(editor, (int)typed.size);
    el_insertstr(editor, name);
    return CC_REFRESH;
}

/* Tab completes a command's name, also after "help"; among its arguments it shows the usage. */
static unsigned char handle_tab(EditLine *editor, int key)
{
    (void)key;
    const LineInfo *line = el_line(editor);
    const char *start = line->buffer;
    if (line->cursor - start >= 5 && strncasecmp(start, "help ", 5) == 0)
        start += 5;
    const size_t size = (size_t)(line->cursor - start);
    const char *space = memchr(start, ' ', size);
    if (!space)
        return complete_name(editor, hbr_mem(start, size));
    const hbr_command_info *info = hbr_command_find(hbr_mem(start, (size_t)(space - start)));
    if (!info)
        return CC_REFRESH_BEEP;
    (void)fprintf(stderr, "\n%s %s\n", info->name, info->usage);
    return CC_REDISPLAY;
}

static void load_history(prompt_state *prompt)
{
    const char *path = getenv("HBREST_HISTFILE");
    const char *home = getenv("HOME");
    /* libedit changes the mode of the file that it saves to. */
    if (path && strcmp(path, "/dev/null") != 0)
        (void)snprintf(prompt->history_path, sizeof prompt->history_path, "%s", path);
    else if (!path && home)
        (void)snprintf(prompt->history_path, sizeof prompt->history_path, "%s/.hbrest_history",
                       home);
    HistEvent event;
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    if (*prompt->history_path)
        history(prompt->history, &event, H_LOAD, prompt->history_path);
}

static void configure_editor(prompt_state *prompt)
{
    load_history(prompt);
    el_set(prompt->editor, EL_CLIENTDATA, prompt);
    el_set(prompt->editor, EL_PROMPT, format_prompt);
    el_set(prompt->editor, EL_EDITOR, "emacs");
    el_set(prompt->editor, EL_SIGNAL, 1);
    el_set(prompt->editor, EL_HIST, history, prompt->history);
    el_set(prompt->editor, EL_ADDFN, "complete", "Complete a command", handle_tab);
    el_set(prompt->editor, EL_BIND, "^I", "complete", NULL);
    el_set(prompt->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(prompt->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(prompt->editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(prompt->editor, NULL);
}

/* As in a shell, a line that starts with a space is not added to the history. */
static void add_to_history(prompt_state *prompt, const char *line)
{
    HistEvent event;
    if (*line == ' ' || !*line)
        return;
    history(prompt->history, &event, H_ENTER, line);
    if (*prompt->history_path)
        history(prompt->history, &event, H_SAVE, prompt->history_path);
}

static void run_line(prompt_state *prompt, const char *typed)
{
    char *line = strndup(typed, strcspn(typed, "\n"));
    if (!line) {
        cli_fail_memory();
        return;
    }
    add_to_history(prompt, line);
    if (strcasecmp(line, "clear") == 0) {
        (void)fputs("\033[H\033[2J", stdout);
    } else {
        cli_argv argv = {0};
        cli_request request = {.error = cli_argv_split(&argv, line, strlen(line))};
        if (!request.error)
            request = cli_session_prepare(prompt->session, argv.items, argv.count, 0);
        cli_session_run(prompt->session, &request);
        cli_argv_release(&argv);
    }
    (void)fflush(stdout);
    free(line);
}

/* Ctrl-C discards the line being typed, or cancels the running command. */
static void run_repl(prompt_state *prompt)
{
    while (!prompt->session->quit && !cli_should_stop()) {
        int size = 0;
        cli_set_reads_interruptible(true);
        const char *line = el_gets(prompt->editor, &size);
        const bool ended = !line && !(size < 0 && errno == EINTR);
        cli_set_reads_interruptible(false);
        if (line)
            run_line(prompt, line);
        else
            (void)fputc('\n', stderr);
        if (cli_get_caught_signal() == SIGINT)
            cli_clear_signal();
        else if (ended)
            break;
    }
}

void cli_run_prompt(cli_session *session)
{
    (void)setlocale(LC_CTYPE, "");
    prompt_state prompt = {.session = session, .history = history_init()};
    prompt.editor = el_init("hbrest", stdin, isatty(STDOUT_FILENO) ? stdout : stderr, stderr);
    if (prompt.editor && prompt.history) {
        configure_editor(&prompt);
        run_repl(&prompt);
    } else {
        session->status = cli_fail_memory();
    }
    if (prompt.editor)
        el_end(prompt.editor);
    if (prompt.history)
        history_end(prompt.history);
}
