/* Commands in Redis's protocol, as hbrest reads them from standard input. */
#include "targets.h"

#include "../../cli/resp.h"
#include "util/buffer.h"

static void encode_command(hbr_buffer *output, const cli_argv *args)
{
    hbr_buffer_printf(output, "*%zu\r\n", args->count);
    for (size_t i = 0; i < args->count; i++) {
        hbr_buffer_printf(output, "$%zu\r\n", args->items[i].size);
        hbr_buffer_add(output, args->items[i]);
        hbr_buffer_add_text(output, "\r\n");
    }
}

/* Parses `input` in chunks, and encodes its commands again. Returns the parser's error, or NULL. */
static const char *transcode(hbr_bytes input, size_t chunk_size, hbr_buffer *output)
{
    cli_resp_parser parser = {0};
    while (input.size && !parser.error) {
        hbr_bytes chunk = hbr_mem(input.data, input.size < chunk_size ? input.size : chunk_size);
        input = hbr_bytes_skip(input, chunk.size);
        while (cli_resp_parse(&parser, &chunk) == CLI_RESP_COMMAND) {
            FUZZ_REQUIRE(parser.args.count && parser.command_line <= parser.line_count);
            encode_command(output, &parser.args);
        }
    }
    FUZZ_REQUIRE(cli_resp_finish(&parser) == !parser.error);
    const char *error = parser.error;
    cli_resp_release(&parser);
    return error;
}

/* Chunk boundaries change nothing, and the commands survive being encoded and parsed again. */
void fuzz_resp(hbr_bytes input)
{
    hbr_buffer expected = {0}, bytewise = {0}, reparsed = {0};
    FUZZ_REQUIRE(transcode(input, SIZE_MAX, &expected) == transcode(input, 1, &bytewise));
    FUZZ_REQUIRE(expected.size <= input.size);
    FUZZ_REQUIRE(!transcode(hbr_buffer_get_bytes(&expected), SIZE_MAX, &reparsed));
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_buffer_get_bytes(&expected), hbr_buffer_get_bytes(&bytewise)));
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_buffer_get_bytes(&expected), hbr_buffer_get_bytes(&reparsed)));
    hbr_buffer_release(&reparsed);
    hbr_buffer_release(&bytewise);
    hbr_buffer_release(&expected);
}
