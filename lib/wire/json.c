#include "wire/json.h"

#include "wire/base64.h"

static json_t *move_to_string(hbr_buffer *text)
{
    json_t *string = hbr_buffer_get_text(text) ? json_stringn(text->data, text->size) : NULL;
    hbr_buffer_release(text);
    return string;
}

json_t *hbr_json_new_base64(hbr_bytes bytes)
{
    hbr_buffer text = {0};
    hbr_base64_add(&text, bytes);
    return move_to_string(&text);
}

/* jansson ignores a failure to append an object's key, so the buffer records failures instead. */
static int append_text(const char *text, size_t size, void *out)
{
    hbr_buffer_add(out, hbr_mem(text, size));
    return 0;
}

void hbr_json_dump(hbr_buffer *out, const json_t *json)
{
    if (json_dump_callback(json, append_text, out, JSON_COMPACT) != 0)
        out->failed = true;
}

json_t *hbr_json_new_dump(const json_t *json)
{
    hbr_buffer text = {0};
    hbr_json_dump(&text, json);
    return move_to_string(&text);
}
