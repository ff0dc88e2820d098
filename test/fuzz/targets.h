/*
 * Fuzz targets. Each accepts any input, does no network I/O, and aborts if an invariant is
 * violated.
 */
#ifndef TEST_FUZZ_TARGETS_H
#define TEST_FUZZ_TARGETS_H

#include <hbrest/common.h>

typedef void fuzz_fn(hbr_bytes input);

/* Its seeds are in corpus/NAME. */
struct fuzz_target {
    const char *name;
    fuzz_fn *run;
};

/* Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

fuzz_fn fuzz_arguments, fuzz_cellset, fuzz_protobuf, fuzz_command, fuzz_filter, fuzz_format,
    fuzz_gateway_url, fuzz_glob, fuzz_header, fuzz_line, fuzz_option, fuzz_redis_url, fuzz_resp,
    fuzz_row_url, fuzz_settings, fuzz_error_response;

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Consumes and returns the first byte of `*input`, or returns 0 if it is empty. */
unsigned fuzz_take_byte(hbr_bytes *input);

/*
 * Consumes `*input` through the first `separator`, or all of it. The result excludes `separator`.
 */
hbr_bytes fuzz_take_until(hbr_bytes *input, char separator);

/* Returns a NUL-terminated copy of exactly `bytes.size` + 1 bytes, which the caller frees. */
char *fuzz_copy(hbr_bytes bytes);

/* Requires that `error` is a failure with a non-empty, single-line message. */
void fuzz_require_failure(const hbr_error *error);

#endif
