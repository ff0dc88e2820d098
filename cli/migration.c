/* hbrest cache import, export and verify. */
#include "connect.h"
#include "escape.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_TYPES = 16,
    MAX_EXAMPLES = 3,
    MAX_PRINTED_KEY_BYTES = 200, /* Longer example keys and refused keys are truncated. */
    TYPE_SIZE = 32
};

typedef struct example_key {
    char bytes[MAX_PRINTED_KEY_BYTES];
    size_t size; /* The size before truncation. */
} example_key;

/* The count and some examples of the keys of one unsupported type. */
typedef struct type_counter {
    char type[TYPE_SIZE];
    uint64_t count;
    example_key examples[MAX_EXAMPLES];
} type_counter;

typedef struct migration_state {
    hbr_migration *migration;
    type_counter type_counters[MAX_TYPES]; /* The last element counts all further types. */
} migration_state;

static void print_key(FILE *out, const char *bytes, size_t size)
{
    cli_print_escaped(out,
                      hbr_mem(bytes, size < MAX_PRINTED_KEY_BYTES ? size : MAX_PRINTED_KEY_BYTES));
    fputs(size > MAX_PRINTED_KEY_BYTES ? "..." : "", out);
}

static void count_type(migration_state *state, hbr_bytes key, const char *type)
{
    type_counter *counter = state->type_counters;
    while (counter->count && strncmp(counter->type, type, TYPE_SIZE - 1) != 0 &&
           counter < state->type_counters + MAX_TYPES - 1)
        counter++;
    if (!counter->count)
        snprintf(counter->type, sizeof counter->type, "%s",
                 counter < state->type_counters + MAX_TYPES - 1 ? type : "other");
    if (counter->count < MAX_EXAMPLES) {
        example_key *next = &counter->examples[counter->count];
        next->size = key.size;
        memcpy(next->bytes, key.data,
               key.size < MAX_PRINTED_KEY_BYTES ? key.size : MAX_PRINTED_KEY_BYTES);
    }
    counter->count++;
}

static void handle_note(hbr_migration_note note, hbr_bytes key, const char *detail, void *arg)
{
    static const char *const labels[] = {[HBR_NOTE_REFUSED] = "refused",
                                         [HBR_NOTE_DIFFERENT] = "different",
                                         [HBR_NOTE_REPAIRED] = "repaired",
                                         [HBR_NOTE_BUSY] = "busy"};
    if (note == HBR_NOTE_OTHER_TYPE) {
        count_type(arg, key, detail);
        return;
    }
    cli_clear_progress();
    printf("%s\t", labels[note]);
    if (note == HBR_NOTE_REFUSED)
        print_key(stdout, key.data, key.size);
    else
        cli_print_escaped(stdout, key);
    printf("\t%s\n", detail);
    (void)cli_output_failed();
}

static bool handle_progress(const hbr_migration_counts *counts, void *arg)
{
    (void)arg;
    cli_show_progress("%" PRIu64 " keys", counts->keys);
    return !cli_should_stop();
}

static void print_count(const char *name, uint64_t count, bool always)
{
    if (count || always)
        printf("%s: %" PRIu64 "\n", name, count);
}

static void print_type_counter(const type_counter *skipped)
{
    printf("skipped %s: %" PRIu64 " (such as ", skipped->type, skipped->count);
    for (size_t i = 0; i < skipped->count && i < MAX_EXAMPLES; i++) {
        fputs(i ? ", " : "", stdout);
        print_key(stdout, skipped->examples[i].bytes, skipped->examples[i].size);
    }
    puts(")");
}

/* Prints the counts and frees the migration. `copied_label` is NULL for a verification. */
static cli_exit finish_migration(migration_state *state, hbr_status status, const hbr_error *error,
                                 const char *copied_label)
{
    const hbr_migration_counts *counts = hbr_migration_result(state->migration);
    const bool has_started = !status || counts->keys;
    cli_clear_progress();
    print_count(copied_label ? copied_label : "equal",
                copied_label ? counts->copied : counts->equal, has_started);
    print_count("kept as they were", counts->kept, false);
    print_count("different", counts->different, has_started && !copied_label);
    print_count("repaired", counts->repaired, false);
    print_count("busy", counts->busy, false);
    print_count("vanished", counts->vanished, false);
    print_count("refused", counts->refused, false);
    for (size_t i = 0; i < MAX_TYPES && state->type_counters[i].count; i++)
        print_type_counter(&state->type_counters[i]);
    hbr_migration_free(state->migration);
    if (status && error->cause == HBR_CAUSE_ARGUMENT)
        return cli_fail(CLI_USAGE, "%s", error->message);
    return status ? cli_fail_call(error) : CLI_DONE;
}

/* Returns false after reporting an invalid option. */
static bool create_migration(migration_state *state, const cli_invocation *invocation,
                             const char *prefix_option)
{
    int64_t rate = 0;
    if (!cli_get_number(invocation, "rate", 1, UINT32_MAX, &rate))
        return false;
    const hbr_bytes *prefix = cli_get_values(invocation, prefix_option, 0);
    const hbr_bytes *pattern = cli_get_values(invocation, "match", 0);
    state->migration = hbr_migration_new(invocation->url, invocation->table,
                                         invocation->args[0].data, cli_get_options());
    hbr_migration_rate(state->migration, (uint32_t)rate);
    hbr_migration_watch(state->migration, handle_progress, handle_note, state);
    if (prefix)
        hbr_migration_prefix(state->migration, *prefix);
    if (pattern)
        hbr_migration_match(state->migration, *pattern);
    return true;
}

static cli_exit run_copy(const cli_invocation *invocation, bool is_import)
{
    migration_state state = {0};
    hbr_error error;
    if (!create_migration(&state, invocation, is_import ? "strip-prefix" : "add-prefix"))
        return CLI_USAGE;
    const bool is_dry_run = cli_has_option(invocation, "dry-run");
    const unsigned flags =
        (is_dry_run ? HBR_COPY_DRY_RUN : 0U) |
        (cli_has_option(invocation, is_import ? "bulk" : "overwrite") ? HBR_COPY_OVERWRITE : 0U);
    const hbr_status status =
        (is_import ? hbr_migration_import : hbr_migration_export)(state.migration, flags, &error);
    return finish_migration(&state, status, &error, is_dry_run ? "fit to copy" : "copied");
}

static cli_exit run_import(cli_invocation *invocation)
{
    return run_copy(invocation, true);
}

static cli_exit run_export(cli_invocation *invocation)
{
    return run_copy(invocation, false);
}

static cli_exit run_verify(cli_invocation *invocation)
{
    migration_state state = {0};
    hbr_error error;
    int64_t tolerance = -1;
    hbr_repair repair =
        cli_has_option(invocation, "repair") ? HBR_REPAIR_TABLE : HBR_REPAIR_NOTHING;
    if (cli_has_option(invocation, "repair-redis")) {
        if (repair)
            return cli_fail_usage(invocation, "--repair and --repair-redis exclude each other");
        repair = HBR_REPAIR_REDIS;
    }
    if (!cli_get_number(invocation, "tolerance", 0, UINT32_MAX, &tolerance) ||
        !create_migration(&state, invocation, "strip-prefix"))
        return CLI_USAGE;
    if (tolerance >= 0)
        hbr_migration_tolerance(state.migration, (uint32_t)tolerance);
    hbr_migration_confirm_deletions(state.migration, cli_has_option(invocation, "yes"));
    return finish_migration(&state, hbr_migration_verify(state.migration, repair, &error), &error,
                            NULL);
}

#define REDIS_URL "redis://HOST:PORT[/DB]?prefix=PREFIX"
#define MATCH_IN_REDIS {"match", "GLOB", "Take only the keys whose names in Redis match.", false}
#define STRIP_PREFIX                                                                           \
    {"strip-prefix", "P", "Take only Redis's keys that start with P, which the table's lack.", \
     false}
#define DRY_RUN {"dry-run", "", "Read and check every key, but write nothing.", false}
#define RATE {"rate", "KEYS", "Take at most this many keys a second.", false}

const cli_command cli_migration_commands[] = {
    {"cache import", REDIS_URL,
     "Copy strings and hashes from Redis, but no key that the table has or has deleted.",
     CLI_OPTIONS(MATCH_IN_REDIS, STRIP_PREFIX,
                 {"bulk", "", "Replace the keys that the table has or has deleted.", false},
                 DRY_RUN, RATE),
     1, 1, true, run_import},
    {"cache export", REDIS_URL, "Copy the table's keys to Redis, but none that Redis has.",
     CLI_OPTIONS({"match", "GLOB", "Take only the keys whose names in the table match.", false},
                 {"add-prefix", "P", "Put P before each key in Redis.", false},
                 {"overwrite", "", "Replace the strings and hashes that Redis has.", false},
                 DRY_RUN, RATE),
     1, 1, true, run_export},
    {"cache verify", REDIS_URL, "Compare the table with Redis, and exit with 1 if they differ.",
     CLI_OPTIONS(
         MATCH_IN_REDIS, STRIP_PREFIX,
         {"tolerance", "MILLISECONDS", "Let expiry times differ by this much. Default: 1000.",
          false},
         {"repair", "", "Make the table equal Redis. Deleting over 5% of it needs --yes.", false},
         {"repair-redis", "", "Make Redis equal the table. Deleting over 5% of it needs --yes.",
          false},
         RATE),
     1, 1, true, run_verify},
    {0},
};
