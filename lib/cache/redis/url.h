/* redis[s]://[[USER:]PASSWORD@]HOST[:PORT][/DB][?NAME=VALUE&...], and the prefixes of keys. */
#ifndef HBR_CACHE_REDIS_URL_H
#define HBR_CACHE_REDIS_URL_H

#include "util/arena.h"
#include "util/buffer.h"
#include "util/options.h"

/* Text lives in the arena or in the options, and is NULL when unset. */
typedef struct hbr_redis_url {
    hbr_arena arena;
    bool tls;
    const char *host, *port;
    const char *server; /* HOST:PORT, for messages. */
    const char *user, *password;
    const char *database; /* NULL for 0. */
    const char *cacert, *cert, *key;
    /* A key's prefix is `before`; with `per_table`, the table's name and `after`; and `extra`. */
    hbr_bytes before, after, extra;
    bool per_table;
    bool has_prefix; /* The URL has the parameter `prefix`. */
} hbr_redis_url;

/*
 * Fills in a zeroed `url`, whose arena the caller releases in either case. `extra` is as for
 * hbr_redis_open. No message quotes the text, any part of which may be a password.
 */
hbr_status hbr_redis_url_parse(hbr_redis_url *url, const char *text, const hbr_bytes *extra,
                               const hbr_options *options, hbr_error *error);

/* Appends the prefix of a table by its short name. No table's prefix starts with another's. */
void hbr_redis_url_append_prefix(const hbr_redis_url *url, const char *table, hbr_buffer *prefix);

#endif
