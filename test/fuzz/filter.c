/* HBase shell's filter language: a parsed filter encodes to valid JSON and to parsable text. */
#include "targets.h"

#include "client/filter/filter.h"

#include <jansson.h>

static void require_valid_encodings(const hbr_filter *filter)
{
    hbr_buffer text = {0};
    hbr_json_dump(&text, filter->json);
    json_t *tree = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    hbr_buffer_release(&text);
    FUZZ_REQUIRE(json_is_string(json_object_get(tree, "type")));
    json_decref(tree);
    if (filter->flags & HBR_FILTER_NEEDS_SCANNER)
        return;
    hbr_filter *round_tripped = hbr_filter_parse(hbr_buffer_get_bytes(&filter->text));
    /* The encoder may add parentheses, so a deep filter may exceed the nesting limit. */
    FUZZ_REQUIRE(!hbr_filter_error(round_tripped) || filter->depth > HBR_MAX_FILTER_DEPTH / 4);
    hbr_filter_free(round_tripped);
}

void fuzz_filter(hbr_bytes input)
{
    hbr_filter *filter = hbr_filter_parse(input);
    const hbr_error *error = hbr_filter_error(filter);
    if (error) {
        fuzz_require_failure(error);
        FUZZ_REQUIRE(error->status == HBR_REFUSED);
    } else if (filter->json) {
        require_valid_encodings(filter);
    }
    hbr_filter_free(filter);
}
