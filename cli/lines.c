/* The buffered line reader. */
#include "lines.h"

#include "escape.h"
#include "interrupt.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 64 * 1024
};

static void fail_reader(cli_lines *lines, const char *error)
{
    lines->failed = true;
    lines->error = error;
}

/* Ensures capacity for BLOCK_BYTES and a NUL after the unread bytes. */
static bool reserve_block(cli_lines *lines)
{
    if (lines->start) {
        memmove(lines->data, lines->data + lines->start, lines->end - lines->start);
        lines->scanned -= lines->start;
        lines->end -= lines->start;
        lines->start = 0;
    }
    if (lines->capacity - lines->end > BLOCK_BYTES)
        return true;
    const size_t capacity = 2 * (lines->end + BLOCK_BYTES);
    char *data = realloc(lines->data, capacity);
    if (!data)
        return false;
    lines->data = data;
    lines->capacity = capacity;
    return true;
}

void cli_lines_fill(cli_lines *lines)
{
    if (!reserve_block(lines)) {
        fail_reader(lines, "out of memory");
        return;
    }
    const ssize_t read_size = read(lines->fd, lines->data + lines->end, BLOCK_BYTES);
    if (read_size > 0)
        lines->end += (size_t)read_size;
    else if (read_size == 0)
        lines->ended = true;
    else if (errno != EINTR && errno != EAGAIN)
        fail_reader(lines, strerror(errno));
}

/*
 * A line is rejected as soon as it exceeds the limit, and its remainder is discarded as it arrives.
 */
static cli_lines_state split_line(cli_lines *lines, cli_line *line)
{
    for (;;) {
        if (lines->start == lines->end)
            return lines->ended ? CLI_LINES_END : CLI_LINES_WAIT;
        const char *newline =
            memchr(lines->data + lines->scanned, '\n', lines->end - lines->scanned);
        lines->scanned = newline ? (size_t)(newline - lines->data) : lines->end;
        *line = (cli_line){lines->data + lines->start, lines->scanned - lines->start};
        const bool skipped = lines->skipping;
        const bool too_long = line->size > CLI_MAX_LINE_BYTES;
        if (!newline && !lines->ended && !skipped && !too_long)
            return CLI_LINES_WAIT;
        lines->scanned += newline ? 1 : 0;
        lines->start = lines->scanned;
        lines->skipping = !newline && (skipped || too_long);
        if (skipped)
            continue;
        lines->number++;
        lines->error = "the line is longer than the limit of 64 MiB";
        return too_long ? CLI_LINES_TOO_LONG : CLI_LINES_LINE;
    }
}

/* Removes byte-order marks, which concatenated files have on any line, and trailing CRs. */
static void trim_line(cli_line *line)
{
    const size_t bom_size = sizeof CLI_BYTE_ORDER_MARK - 1;
    while (line->size >= bom_size && memcmp(line->text, CLI_BYTE_ORDER_MARK, bom_size) == 0)
        *line = (cli_line){line->text + bom_size, line->size - bom_size};
    while (line->size && line->text[line->size - 1] == '\r')
        line->size--;
    line->text[line->size] = '\0';
}

static bool is_utf16(const cli_line *line)
{
    return line->size >= 2 &&
           (!line->text[0] || !line->text[1] || memcmp(line->text, "\xFF\xFE", 2) == 0 ||
            memcmp(line->text, "\xFE\xFF", 2) == 0);
}

cli_lines_state cli_lines_next(cli_lines *lines, cli_line *line)
{
    while (!lines->failed) {
        const cli_lines_state state = split_line(lines, line);
        if (state != CLI_LINES_LINE)
            return state;
        trim_line(line);
        if (strspn(line->text, " \t") == line->size)
            continue;
        if (lines->seen_text || !is_utf16(line)) {
            lines->seen_text = true;
            return state;
        }
        fail_reader(lines, "the text is UTF-16; save it as UTF-8, or use iconv -f UTF-16 -t UTF-8");
    }
    return CLI_LINES_FAILED;
}

hbr_bytes cli_lines_get_unread(const cli_lines *lines)
{
    return hbr_mem(lines->data + lines->start, lines->end - lines->start);
}

void cli_lines_consume(cli_lines *lines, size_t size)
{
    lines->start += size;
    lines->scanned = lines->start;
}

void cli_lines_release(cli_lines *lines)
{
    free(lines->data);
}

cli_exit cli_read_input(char **data, size_t *size)
{
    cli_lines reader = {.fd = STDIN_FILENO};
    while (!reader.ended && !reader.failed && reader.end <= HBR_MAX_COMMAND)
        cli_lines_fill(&reader);
    *data = reader.data;
    *size = reader.end;
    if (reader.failed)
        return cli_fail(CLI_REFUSED, "standard input: %s", reader.error);
    if (!reader.ended)
        return cli_fail(CLI_REFUSED, "standard input is longer than the limit of 64 MiB");
    reader.data[reader.end] = '\0';
    return CLI_DONE;
}

bool cli_wait_readable(int fd, bool poll_stdin)
{
    struct pollfd fds[] = {
        {fd, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {cli_get_signal_fd(), POLLIN, 0}};
    const nfds_t count = poll_stdin ? 3 : 1;
    if (poll(fds, count, 0) == 0) {
        (void)fflush(stdout);
        if (!cli_output_failed() || !poll_stdin)
            (void)poll(fds, count, -1);
    }
    return fds[1].revents != 0;
}
