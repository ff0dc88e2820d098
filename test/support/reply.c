#include "reply.h"

#include "require.h"

#include <stdio.h>

static void print_reply(FILE *out, const hbr_reply *reply)
{
    if (hbr_reply_type(reply) == HBR_REPLY_INTEGER) {
        fprintf(out, "%lld", (long long)hbr_reply_integer(reply));
    } else if (hbr_reply_type(reply) != HBR_REPLY_ARRAY) {
        fputs(hbr_reply_type(reply) == HBR_REPLY_NIL ? "nil" : hbr_reply_text(reply), out);
    } else {
        fputc('[', out);
        for (size_t i = 0; i < hbr_reply_count(reply); i++) {
            fputs(i ? " " : "", out);
            print_reply(out, hbr_reply_at(reply, i));
        }
        fputc(']', out);
    }
}

char *take_reply_text(hbr_reply *reply)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    TEST_REQUIRE_OS(out);
    print_reply(out, reply);
    fclose(out);
    hbr_reply_free(reply);
    return text;
}
