/* A backend that keeps keys in memory. */
#include "memory.h"

#include "cache/harness.h"

#include "cache/api/api.h"
#include "support/net.h"
#include "support/text.h"

#include <stdlib.h>
#include <time.h>

struct memory_key {
    hbr_map_entry entry;
    hbr_key key;
};

struct memory {
    hbr_backend backend;
    hbr_backend *replaced;
    hbr_map keys;
    hbr_arena arena; /* Every key, and the arguments that they may borrow. */
    int64_t max_ttl;
};

static int64_t fixed_time_ms;

void memory_set_time(int64_t now)
{
    fixed_time_ms = now;
}

static int64_t get_time_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return fixed_time_ms ? fixed_time_ms : now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static hbr_key *find_or_add_key(struct memory *memory, hbr_bytes name)
{
    hbr_map_entry *entry = hbr_map_find(&memory->keys, name);
    if (entry)
        return &HBR_CONTAINER_OF(entry, struct memory_key, entry)->key;
    struct memory_key *added = hbr_arena_alloc(&memory->arena, sizeof *added);
    *added = (struct memory_key){.entry.key = name};
    hbr_map_add(&memory->keys, &added->entry);
    return &added->key;
}

static hbr_reply *evaluate_command(struct memory *memory, hbr_command command,
                                   const hbr_eval_env *env)
{
    const hbr_argv args = {command.args, command.count};
    command.args = hbr_argv_copy(hbr_arena_alloc(&memory->arena, hbr_argv_get_size(args)), args);
    const size_t count = hbr_command_count_parts(&command);
    hbr_reply **replies = hbr_arena_alloc(&memory->arena, count * sizeof(hbr_reply *));
    for (size_t i = 0; i < count; i++) {
        const hbr_command part = hbr_command_get_part(&command, i);
        replies[i] = hbr_eval(find_or_add_key(memory, part.args[0]), &part, env);
    }
    return hbr_command_merge_replies(&command, replies, count);
}

static void start_job(hbr_backend *backend, hbr_job *job)
{
    struct memory *memory = HBR_CONTAINER_OF(backend, struct memory, backend);
    const hbr_eval_env env = {get_time_ms(), memory->max_ttl};
    hbr_reply *reply = job->is_atomic ? hbr_reply_new_array(job->count)
                                      : evaluate_command(memory, job->commands[0], &env);
    for (size_t i = 0; job->is_atomic && i < job->count; i++)
        hbr_reply_set(reply, i, evaluate_command(memory, job->commands[i], &env));
    hbr_job_finish(job, reply);
}

static void release_key(hbr_map_entry *entry)
{
    hbr_key_release(&HBR_CONTAINER_OF(entry, struct memory_key, entry)->key);
}

static void free_backend(hbr_backend *backend)
{
    struct memory *memory = HBR_CONTAINER_OF(backend, struct memory, backend);
    memory->replaced->ops->free(memory->replaced);
    hbr_map_release(&memory->keys, release_key);
    hbr_arena_release(&memory->arena);
    free(memory);
}

hbr_cache *memory_cache_open(int64_t max_ttl_ms)
{
    static const hbr_backend_ops ops = {.start = start_job, .free = free_backend};
    char *unused_url = test_format("http://127.0.0.1:%u", test_find_free_port());
    hbr_cache *new_cache = cache_open(unused_url, NULL);
    free(unused_url);
    struct memory *memory = calloc(1, sizeof *memory);
    *memory =
        (struct memory){.backend.ops = &ops, .replaced = new_cache->backend, .max_ttl = max_ttl_ms};
    new_cache->backend = &memory->backend;
    return new_cache;
}
