/* The list of fuzz targets, and what they share. */
#include "targets.h"

#include "util/bytes.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>

const struct fuzz_target fuzz_targets[] = {
    {"arguments", fuzz_arguments},
    {"cellset", fuzz_cellset},
    {"command", fuzz_command},
    {"protobuf", fuzz_protobuf},
    {"filter", fuzz_filter},
    {"format", fuzz_format},
    {"gateway_url", fuzz_gateway_url},
    {"glob", fuzz_glob},
    {"header", fuzz_header},
    {"line", fuzz_line},
    {"option", fuzz_option},
    {"redis_url", fuzz_redis_url},
    {"resp", fuzz_resp},
    {"row_url", fuzz_row_url},
    {"settings", fuzz_settings},
    {"error_response", fuzz_error_response},
    {NULL, NULL},
};

void fuzz_fail(const char *condition, const char *file, int line)
{
    printf("%s:%d: does not hold: %s\n", file, line, condition);
    fflush(stdout);
    abort();
}

unsigned fuzz_take_byte(hbr_bytes *input)
{
    if (!input->size)
        return 0;
    const unsigned char byte = (unsigned char)input->data[0];
    *input = hbr_bytes_skip(*input, 1);
    return byte;
}

hbr_bytes fuzz_take_until(hbr_bytes *input, char separator)
{
    const char *found = input->size ? memchr(input->data, separator, input->size) : NULL;
    const hbr_bytes part = found ? hbr_mem(input->data, (size_t)(found - input->data)) : *input;
    *input = hbr_bytes_skip(*input, part.size + (found ? 1 : 0));
    return part;
}

char *fuzz_copy(hbr_bytes bytes)
{
    char *copy = calloc(bytes.size + 1, 1);
    FUZZ_REQUIRE(copy);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

void fuzz_require_failure(const hbr_error *error)
{
    FUZZ_REQUIRE(hbr_is_failure(error->status) && error->cause != HBR_CAUSE_NONE);
    FUZZ_REQUIRE(error->message[0] && !strpbrk(error->message, "\r\n\x1B"));
}
