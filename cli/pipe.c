/* Pipelining: many commands are in flight, and their replies print in input order. */
#include "pipe.h"

#include "input.h"
#include "interrupt.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_WINDOW = 4096,                  /* Commands whose replies are not printed yet. */
    MAX_WINDOW_BYTES = 8 * 1024 * 1024, /* The estimated size of those commands and replies. */
    MIN_WINDOW = 32,
    INITIAL_REPLY_BYTES = MAX_WINDOW_BYTES / MIN_WINDOW, /* Assumed until replies have arrived. */
    TARGET_LATENCY_MS = 250                              /* A slower reply shrinks the window. */
};

typedef struct slot {
    hbr_reply *reply; /* NULL until the reply arrives. */
    const hbr_command_info *info;
    uint64_t line;
    size_t bytes;
    int64_t sent_ms;
} slot;

typedef struct pipeline_state {
    cli_session *session;
    uint64_t submitted_count, printed_count;
    uint64_t last_line; /* The last line of the last command that was started. */
    size_t window, bytes;
    size_t
        estimated_reply_bytes; /* The size of the largest recent reply, with exponential decay. */
    bool show_progress;
    slot slots[MAX_WINDOW];
} pipeline_state;

static void handle_reply(hbr_reply *reply, void *arg)
{
    ((slot *)arg)->reply = reply;
}

static size_t estimate_reply_bytes(const hbr_reply *reply)
{
    enum {
        ELEMENT_OVERHEAD_BYTES = 48
    };
    size_t bytes = hbr_reply_size(reply);
    for (size_t i = 0; i < hbr_reply_count(reply); i++)
        bytes += ELEMENT_OVERHEAD_BYTES + hbr_reply_size(hbr_reply_at(reply, i));
    return bytes;
}

/* A command's timeout includes its time in the queue, so a slow gateway needs a small window. */
static void adapt_window(pipeline_state *pipeline, int64_t latency_ms)
{
    if (latency_ms <= TARGET_LATENCY_MS)
        pipeline->window +=
            pipeline->window < MAX_WINDOW &&
            pipeline->submitted_count - pipeline->printed_count >= pipeline->window / 2;
    else if (pipeline->window > MIN_WINDOW)
        pipeline->window -= pipeline->printed_count % 2;
}

/* Dispatches completed commands, and prints the replies that are next in input order. */
static void print_ready_replies(pipeline_state *pipeline)
{
    hbr_cache_dispatch(pipeline->session->cache, 0);
    for (; pipeline->printed_count < pipeline->submitted_count &&
           pipeline->slots[pipeline->printed_count % MAX_WINDOW].reply;
         pipeline->printed_count++) {
        const slot *next = &pipeline->slots[pipeline->printed_count % MAX_WINDOW];
        const size_t bytes = estimate_reply_bytes(next->reply);
        const size_t decayed =
            pipeline->estimated_reply_bytes - pipeline->estimated_reply_bytes / 64;
        pipeline->estimated_reply_bytes = bytes > decayed ? bytes : decayed;
        pipeline->bytes -= next->bytes;
        adapt_window(pipeline, cli_get_time_ms() - next->sent_ms);
        cli_session_handle_reply(pipeline->session, next->reply, next->info, next->line);
    }
    if (pipeline->show_progress)
        cli_show_progress("%" PRIu64 " commands", pipeline->printed_count);
}

static void wait_for_replies(pipeline_state *pipeline)
{
    cli_wait_readable(hbr_cache_fd(pipeline->session->cache), false);
    print_ready_replies(pipeline);
}

static void drain_pipeline(pipeline_state *pipeline)
{
    while (pipeline->printed_count < pipeline->submitted_count)
        wait_for_replies(pipeline);
}

static bool has_capacity(const pipeline_state *pipeline)
{
    return pipeline->submitted_count - pipeline->printed_count < pipeline->window &&
           pipeline->bytes < MAX_WINDOW_BYTES;
}

/* Returns false if the cache rejects the command although no other is pending. */
static bool submit_request(pipeline_state *pipeline, const cli_request *request, size_t size)
{
    slot *next = &pipeline->slots[pipeline->submitted_count % MAX_WINDOW];
    *next = (slot){.info = request->info,
                   .line = request->line,
                   .bytes = size + pipeline->estimated_reply_bytes,
                   .sent_ms = cli_get_time_ms()};
    while (hbr_cache_submit_argv(pipeline->session->cache, pipeline->session->table, handle_reply,
                                 next, request->count, request->args) != HBR_OK) {
        if (pipeline->printed_count == pipeline->submitted_count)
            return false;
        wait_for_replies(pipeline);
    }
    pipeline->submitted_count++;
    pipeline->bytes += next->bytes;
    return true;
}

static void run_request(pipeline_state *pipeline, const cli_request *request, size_t size)
{
    if (cli_request_is_pipelined(request) && submit_request(pipeline, request, size))
        return;
    drain_pipeline(pipeline);
    (void)fflush(stdout);
    cli_session_run(pipeline->session, request);
}

static void report_input_error(pipeline_state *pipeline, const cli_input_record *record)
{
    if (record->line) {
        run_request(pipeline, &(cli_request){.error = record->error, .line = record->line}, 0);
        return;
    }
    drain_pipeline(pipeline);
    cli_fail(CLI_REFUSED, "standard input: %s", record->error);
    pipeline->session->status = cli_max_exit_status(pipeline->session->status, CLI_REFUSED);
    pipeline->session->error_count++;
}

/* Returns false when no more input may be read. */
static bool process_input(pipeline_state *pipeline, cli_input *input)
{
    cli_input_record record = {0};
    cli_request request = {0};
    switch (cli_input_read(input, &record)) {
    case CLI_INPUT_COMMAND:
        request = cli_session_prepare(pipeline->session, record.args->items, record.args->count,
                                      record.line);
        pipeline->last_line = record.last_line;
        run_request(pipeline, &request, record.size);
        return !pipeline->session->quit && !pipeline->session->stop_line;
    case CLI_INPUT_WAIT:
        if (cli_wait_readable(hbr_cache_fd(pipeline->session->cache), true))
            cli_lines_fill(&input->lines);
        print_ready_replies(pipeline);
        return true;
    case CLI_INPUT_ERROR:
        report_input_error(pipeline, &record);
        break;
    case CLI_INPUT_END:
        break;
    }
    return false;
}

static void report_end(const pipeline_state *pipeline)
{
    const cli_session *session = pipeline->session;
    if (session->stop_line)
        cli_fail_at(session->stop_line, CLI_REFUSED,
                    "stopped here, because the later commands could change the wrong data; none "
                    "of them was run");
    else if (cli_get_caught_signal())
        cli_fail(CLI_DONE, "interrupted; nothing after line %" PRIu64 " was run",
                 pipeline->last_line);
    if (session->summary_only) {
        cli_clear_progress();
        printf("errors: %" PRIu64 ", replies: %" PRIu64 "\n", session->error_count,
               session->reply_count);
    }
}

void cli_run_pipe(cli_session *session)
{
    pipeline_state *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline) {
        session->status = cli_fail_memory();
        return;
    }
    pipeline->session = session;
    pipeline->window = MIN_WINDOW;
    pipeline->estimated_reply_bytes = INITIAL_REPLY_BYTES;
    pipeline->show_progress = session->summary_only || !isatty(STDOUT_FILENO);
    cli_input input = {.lines.fd = STDIN_FILENO};
    while (!cli_should_stop()) {
        if (!has_capacity(pipeline))
            wait_for_replies(pipeline);
        else if (!process_input(pipeline, &input))
            break;
    }
    drain_pipeline(pipeline);
    report_end(pipeline);
    cli_input_release(&input);
    free(pipeline);
}
