/* Helpers for request bodies that are built with jansson. NULL stands for a failed allocation. */
#ifndef HBR_WIRE_JSON_H
#define HBR_WIRE_JSON_H

#include "util/buffer.h"

#include <jansson.h>

/* Returns a new JSON string with the padded base64 encoding of `bytes`. */
json_t *hbr_json_new_base64(hbr_bytes bytes);

/* Appends `json` as compact text. Sets `out->failed` if `json` is NULL or an allocation fails. */
void hbr_json_dump(hbr_buffer *out, const json_t *json);

/* Returns a new JSON string with the compact text of `json`. */
json_t *hbr_json_new_dump(const json_t *json);

#endif
