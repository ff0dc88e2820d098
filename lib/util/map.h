/* An intrusive hash table keyed by bytes. All zeros is an empty map, and adding cannot fail. */
#ifndef HBR_UTIL_MAP_H
#define HBR_UTIL_MAP_H

#include "util/bytes.h"

typedef struct hbr_map_entry {
    struct hbr_map_entry *next;
    hbr_bytes key; /* Set by the owner, who keeps the bytes alive. */
    uint64_t hash;
} hbr_map_entry;

typedef struct hbr_map {
    hbr_map_entry **buckets; /* NULL while `single_chain` holds all entries. */
    hbr_map_entry *single_chain;
    size_t mask, count;
} hbr_map;

/* A hash with a secret seed for each process, so that users' keys cannot be chosen to collide. */
uint64_t hbr_hash_bytes(hbr_bytes bytes);

hbr_map_entry *hbr_map_find(const hbr_map *map, hbr_bytes key);

/* Adds an entry whose key is not in the map yet. */
void hbr_map_add(hbr_map *map, hbr_map_entry *entry);
void hbr_map_remove(hbr_map *map, hbr_map_entry *entry);

/* Empties the map, passing each entry to `release` unless that is NULL. */
void hbr_map_release(hbr_map *map, void (*release)(hbr_map_entry *entry));

#endif
