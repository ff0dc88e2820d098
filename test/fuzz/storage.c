/* The stored format: headers, escaped names and settings. */
#include "targets.h"

#include "cache/hbase/format/settings.h"

#include <stdlib.h>

/* A check-and-put compares a header's bytes, so each header must have exactly one encoding. */
static void require_canonical_header(hbr_bytes cell)
{
    hbr_header header;
    if (!hbr_header_decode(&header, cell))
        return;
    FUZZ_REQUIRE(hbr_header_get_size(&header) == cell.size && header.expire_at >= 0);
    char *round_tripped = calloc(cell.size, 1);
    hbr_header_encode(round_tripped, &header);
    FUZZ_REQUIRE(hbr_bytes_equal(hbr_mem(round_tripped, cell.size), cell));
    free(round_tripped);
}

/* `bytes` round-trips as a name. As stored bytes it is a name's only encoding, or is rejected. */
static void require_canonical_escape(hbr_bytes bytes, void (*encode)(hbr_buffer *, hbr_bytes),
                                     bool (*decode)(hbr_bytes *, hbr_bytes))
{
    hbr_buffer stored = {0};
    hbr_bytes name;
    encode(&stored, bytes);
    FUZZ_REQUIRE(!hbr_is_deleted_field_marker(hbr_buffer_get_bytes(&stored)));
    FUZZ_REQUIRE(decode(&name, hbr_buffer_get_bytes(&stored)) && hbr_bytes_equal(name, bytes));
    hbr_buffer_clear(&stored);
    if (bytes.size && decode(&name, bytes)) {
        encode(&stored, name);
        FUZZ_REQUIRE(hbr_bytes_equal(hbr_buffer_get_bytes(&stored), bytes));
    }
    hbr_buffer_release(&stored);
}

void fuzz_header(hbr_bytes input)
{
    require_canonical_header(input);
    require_canonical_escape(input, hbr_add_escaped, hbr_decode_qualifier);
    require_canonical_escape(input, hbr_add_row_key, hbr_decode_row_key);
}

void fuzz_settings(hbr_bytes input)
{
    hbr_settings decoded, round_tripped;
    hbr_error error;
    if (hbr_settings_decode(&decoded, input, "t", &error) != HBR_OK) {
        fuzz_require_failure(&error);
        FUZZ_REQUIRE(error.status == HBR_REFUSED && error.cause == HBR_CAUSE_FORMAT);
        return;
    }
    FUZZ_REQUIRE(decoded.max_ttl_seconds >= 0 &&
                 decoded.max_ttl_seconds <= HBR_MAX_TTL_LIMIT_SECONDS);
    FUZZ_REQUIRE(decoded.strict || decoded.client_timestamps);
    FUZZ_REQUIRE(decoded.family[0] && !strchr(decoded.family, ':'));
    hbr_buffer cell = {0};
    hbr_settings_encode(&cell, &decoded);
    FUZZ_REQUIRE(hbr_settings_decode(&round_tripped, hbr_buffer_get_bytes(&cell), "t", NULL) ==
                 HBR_OK);
    FUZZ_REQUIRE(strcmp(round_tripped.family, decoded.family) == 0 &&
                 round_tripped.strict == decoded.strict &&
                 round_tripped.client_timestamps == decoded.client_timestamps &&
                 round_tripped.max_ttl_seconds == decoded.max_ttl_seconds);
    hbr_buffer_release(&cell);
}
