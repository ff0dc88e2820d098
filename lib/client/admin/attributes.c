/*
 * The attributes that HBase interprets, and their valid values. The client validates them because
 * the gateway disables a table before HBase sees a new schema, and may leave it disabled if HBase
 * rejects the schema.
 */
#include "client/admin/admin.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_ATTRIBUTE_BYTES = 32767
};

typedef struct attribute_rule {
    const char *name;
    bool is_on_family;
    const char *choices; /* Separated by spaces. NULL for an integer, and "" for any text. */
    int64_t min, max;    /* Of an integer. */
    bool is_unalterable; /* Only the cluster can validate its value. */
} attribute_rule;

#define BOOLEAN "true false"
#define CODECS "NONE GZ SNAPPY LZ4 LZO ZSTD BZIP2 LZMA BROTLI"
#define MIB (INT64_C(1) << 20)
#define CHOICE(name, is_on_family, choices) {name, is_on_family, choices, 0, 0, false}
#define INTEGER(name, is_on_family, min, max) {name, is_on_family, NULL, min, max, false}
#define UNALTERABLE(name, is_on_family) {name, is_on_family, "", 0, 0, true}

static const attribute_rule RULES[] = {
    INTEGER("VERSIONS", true, 1, INT32_MAX),
    INTEGER("MIN_VERSIONS", true, 0, INT32_MAX),
    INTEGER("TTL", true, 1, HBR_TTL_FOREVER),
    INTEGER("BLOCKSIZE", true, 1024, 16 * MIB),
    INTEGER("REPLICATION_SCOPE", true, 0, 1),
    INTEGER("DFS_REPLICATION", true, 0, INT16_MAX),
    INTEGER("MOB_THRESHOLD", true, 0, INT64_MAX),
    CHOICE("COMPRESSION", true, CODECS),
    CHOICE("COMPRESSION_COMPACT", true, CODECS),
    CHOICE("COMPRESSION_COMPACT_MAJOR", true, CODECS),
    CHOICE("COMPRESSION_COMPACT_MINOR", true, CODECS),
    CHOICE("BLOOMFILTER", true, "NONE ROW ROWCOL"),
    CHOICE("DATA_BLOCK_ENCODING", true, "NONE PREFIX DIFF FAST_DIFF ROW_INDEX_V1"),
    CHOICE("INDEX_BLOCK_ENCODING", true, "NONE"),
    CHOICE("KEEP_DELETED_CELLS", true, "FALSE TRUE TTL"),
    CHOICE("IN_MEMORY_COMPACTION", true, "NONE BASIC EAGER ADAPTIVE"),
    CHOICE("MOB_COMPACT_PARTITION_POLICY", true, "DAILY WEEKLY MONTHLY"),
    CHOICE("STORAGE_POLICY", true, ""),
    CHOICE("ENCRYPTION", true, ""),
    CHOICE("BLOCKCACHE", true, BOOLEAN),
    CHOICE("IN_MEMORY", true, BOOLEAN),
    CHOICE("IS_MOB", true, BOOLEAN),
    CHOICE("NEW_VERSION_BEHAVIOR", true, BOOLEAN),
    CHOICE("COMPRESS_TAGS", true, BOOLEAN),
    CHOICE("CACHE_DATA_ON_WRITE", true, BOOLEAN),
    CHOICE("CACHE_INDEX_ON_WRITE", true, BOOLEAN),
    CHOICE("CACHE_BLOOMS_ON_WRITE", true, BOOLEAN),
    CHOICE("EVICT_BLOCKS_ON_CLOSE", true, BOOLEAN),
    CHOICE("PREFETCH_BLOCKS_ON_OPEN", true, BOOLEAN),
    UNALTERABLE("ENCRYPTION_KEY", true),

    INTEGER("MAX_FILESIZE", false, 2 * MIB, INT64_MAX),
    /* HBase multiplies this one, and an overflow would block every write. */
    INTEGER("MEMSTORE_FLUSHSIZE", false, MIB, INT64_C(1) << 40),
    INTEGER("PRIORITY", false, 0, INT32_MAX),
    INTEGER("NORMALIZER_TARGET_REGION_COUNT", false, 1, INT32_MAX),
    INTEGER("NORMALIZER_TARGET_REGION_SIZE", false, 1, INT64_MAX),
    INTEGER("NORMALIZER_TARGET_REGION_SIZE_MB", false, 1, INT64_MAX),
    CHOICE("MUTABILITY", false, "MUTABLE_LATEST MUTABLE_ALL"),
    CHOICE("DURABILITY", false, "USE_DEFAULT SKIP_WAL ASYNC_WAL SYNC_WAL FSYNC_WAL"),
    CHOICE("READONLY", false, BOOLEAN),
    CHOICE("COMPACTION_ENABLED", false, BOOLEAN),
    CHOICE("SPLIT_ENABLED", false, BOOLEAN),
    CHOICE("MERGE_ENABLED", false, BOOLEAN),
    CHOICE("NORMALIZATION_ENABLED", false, BOOLEAN),
    CHOICE("REGION_MEMSTORE_REPLICATION", false, BOOLEAN),
    CHOICE("IS_META", false, "false"),
    {"REGION_REPLICATION", false, NULL, 1, UINT16_MAX, true},
    UNALTERABLE("SPLIT_POLICY", false),
    UNALTERABLE("FLUSH_POLICY", false),
    UNALTERABLE("ERASURE_CODING_POLICY", false),
};

int64_t hbr_attribute_parse_integer(const char *value, int64_t fallback)
{
    if (!value || !*value || value[strspn(value, "0123456789")])
        return fallback;
    errno = 0;
    const long long number = strtoll(value, NULL, 10);
    return errno ? fallback : number;
}

static const attribute_rule *find_rule(hbr_bytes name)
{
    for (size_t i = 0; i < HBR_COUNT(RULES); i++) {
        if (hbr_bytes_equal_ignore_case(name, RULES[i].name))
            return &RULES[i];
    }
    return NULL;
}

static void validate_choice(hbr_op *op, hbr_edit *edit, const char *choices)
{
    for (const char *choice = choices; *choice; choice += strspn(choice, " ")) {
        const hbr_bytes candidate = hbr_mem(choice, strcspn(choice, " "));
        if (hbr_bytes_equal_ignore_case(candidate, edit->value)) {
            edit->value = hbr_arena_copy(&op->arena, candidate).data;
            return;
        }
        choice += candidate.size;
    }
    hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "%s cannot be '%.100s'; it must be one of: %s",
                      edit->name, edit->value, choices);
}

static void validate_integer(hbr_op *op, hbr_edit *edit, const attribute_rule *rule)
{
    const bool is_ttl = strcmp(rule->name, "TTL") == 0;
    const int64_t number = hbr_attribute_parse_integer(edit->value, -1);
    if (is_ttl && hbr_bytes_equal_ignore_case(hbr_str(edit->value), "FOREVER"))
        edit->value = "2147483647";
    else if (number < rule->min || number > rule->max)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "%s cannot be '%.100s'; it must be an integer from %lld to %lld%s",
                          edit->name, edit->value, (long long)rule->min, (long long)rule->max,
                          is_ttl ? " (seconds), or FOREVER" : "");
}

static void validate_by_rule(hbr_op *op, hbr_edit *edit, const attribute_rule *rule)
{
    edit->name = rule->name;
    if (rule->is_on_family != (edit->family != NULL))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "%s is an attribute of a %s, not of a %s",
                          rule->name, rule->is_on_family ? "family" : "table",
                          rule->is_on_family ? "table" : "family");
    else if (edit->value && !rule->choices)
        validate_integer(op, edit, rule);
    else if (edit->value && *rule->choices)
        validate_choice(op, edit, rule->choices);
}

static bool is_text(const char *text)
{
    return strlen(text) <= MAX_ATTRIBUTE_BYTES && hbr_bytes_are_utf8(hbr_str(text));
}

/* HBase reads every attribute as configuration too, and a bad value can keep regions closed. */
static bool is_configuration(hbr_bytes name)
{
    static const char *const prefixes[] = {"hbase.", "hfile.", "io.", "coprocessor$"};
    for (size_t i = 0; i < HBR_COUNT(prefixes); i++) {
        const size_t size = strlen(prefixes[i]);
        if (name.size >= size && hbr_bytes_equal_ignore_case(hbr_mem(name.data, size), prefixes[i]))
            return true;
    }
    return false;
}

/* HBase before 2.5 lacks these codecs, and an alter with one hangs with the table disabled. */
static bool is_recent_codec(const char *value)
{
    return value && (strcmp(value, "LZMA") == 0 || strcmp(value, "BROTLI") == 0);
}

static void reject_shell_syntax(hbr_op *op, const char *name)
{
    const hbr_bytes key = hbr_directive_strip_syntax(name);
    const char *advice = hbr_directive_get_advice(key, !op->table);
    const attribute_rule *rule = op->table ? find_rule(key) : NULL;
    if (advice)
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "%.*s is a directive of HBase shell, not an attribute; %s", (int)key.size,
                          key.data, advice);
    else if (rule && key.size != strlen(name))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "'%.100s' is in HBase shell's syntax; write %s=VALUE, without braces, "
                          "quotes or spaces",
                          name, rule->name);
}

void hbr_attribute_validate(hbr_op *op, hbr_edit *edit, bool is_alter)
{
    const hbr_bytes name = hbr_str(edit->name);
    if (!name.size || !is_text(edit->name) || (edit->value && !is_text(edit->value))) {
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT,
                          "an attribute needs a name, and both name and value are UTF-8 text of at "
                          "most %d bytes",
                          MAX_ATTRIBUTE_BYTES);
        return;
    }
    /* An empty value may remove a directive that is stored as an attribute. */
    if (edit->value)
        reject_shell_syntax(op, edit->name);
    if (!op->table)
        return;
    const attribute_rule *rule = find_rule(name);
    if (rule)
        validate_by_rule(op, edit, rule);
    if (hbr_bytes_equal_ignore_case(name, "name") ||
        hbr_bytes_equal_ignore_case(name, "ColumnSchema"))
        hbr_op_invalidate(op, HBR_CAUSE_ARGUMENT, "'%s' cannot be an attribute's name", edit->name);
    if (is_alter &&
        (rule ? rule->is_unalterable || is_recent_codec(edit->value) : is_configuration(name)))
        hbr_op_invalidate(
            op, HBR_CAUSE_UNSUPPORTED,
            "%.100s cannot be validated in advance, and an invalid value would leave the table "
            "disabled; alter it in HBase shell",
            edit->name);
}
