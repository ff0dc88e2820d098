#include "util/map.h"

#include "util/random.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_SINGLE_CHAIN_LENGTH = 8
};

static _Atomic uint64_t seed;

static uint64_t choose_seed(void)
{
    uint64_t none = 0;
    atomic_compare_exchange_strong(&seed, &none, hbr_random_next(&(hbr_random){0}) | 1);
    return seed;
}

uint64_t hbr_hash_bytes(hbr_bytes bytes)
{
    uint64_t hash = atomic_load_explicit(&seed, memory_order_relaxed), word = 0;
    hash = hbr_mix_bits((hash ? hash : choose_seed()) + bytes.size);
    for (; bytes.size >= sizeof word; bytes = hbr_bytes_skip(bytes, sizeof word)) {
        memcpy(&word, bytes.data, sizeof word);
        hash = hbr_mix_bits(hash ^ word);
    }
    word = 0;
    for (size_t i = 0; i < bytes.size; i++)
        word = word << 8 | (unsigned char)bytes.data[i];
    return hbr_mix_bits(hash ^ word);
}

static hbr_map_entry **get_chain(hbr_map *map, uint64_t hash)
{
    return map->buckets ? &map->buckets[hash & map->mask] : &map->single_chain;
}

hbr_map_entry *hbr_map_find(const hbr_map *map, hbr_bytes key)
{
    if (map->count == 1 && map->single_chain)
        return hbr_bytes_equal(map->single_chain->key, key) ? map->single_chain : NULL;
    if (!map->count)
        return NULL;
    const uint64_t hash = hbr_hash_bytes(key);
    hbr_map_entry *entry = map->buckets ? map->buckets[hash & map->mask] : map->single_chain;
    while (entry && (entry->hash != hash || !hbr_bytes_equal(entry->key, key)))
        entry = entry->next;
    return entry;
}

static void insert_entry(hbr_map *map, hbr_map_entry *entry)
{
    hbr_map_entry **chain = get_chain(map, entry->hash);
    entry->next = *chain;
    *chain = entry;
    map->count++;
}

/* If the allocation fails, the map stays correct, with longer chains. */
static void grow_table(hbr_map *map)
{
    const size_t size = (map->buckets ? map->mask + 1 : MAX_SINGLE_CHAIN_LENGTH) * 4;
    hbr_map grown = {.buckets = (hbr_map_entry **)calloc(size, sizeof(hbr_map_entry *)),
                     .mask = size - 1};
    if (!grown.buckets)
        return;
    for (size_t i = 0; i <= map->mask; i++) {
        for (hbr_map_entry *entry = *get_chain(map, i), *next; entry; entry = next) {
            next = entry->next;
            insert_entry(&grown, entry);
        }
    }
    free((void *)map->buckets);
    *map = grown;
}

void hbr_map_add(hbr_map *map, hbr_map_entry *entry)
{
    if (map->count >= MAX_SINGLE_CHAIN_LENGTH && map->count > map->mask)
        grow_table(map);
    entry->hash = hbr_hash_bytes(entry->key);
    insert_entry(map, entry);
}

void hbr_map_remove(hbr_map *map, hbr_map_entry *entry)
{
    hbr_map_entry **link = get_chain(map, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    map->count--;
}

void hbr_map_release(hbr_map *map, void (*release)(hbr_map_entry *entry))
{
    for (size_t i = 0; release && i <= map->mask; i++) {
        for (hbr_map_entry *entry = *get_chain(map, i), *next; entry; entry = next) {
            next = entry->next;
            release(entry);
        }
    }
    free((void *)map->buckets);
    *map = (hbr_map){0};
}
