/*
 * Keys that HBase shell interprets itself in create, alter and alter_namespace. They are not
 * attributes: the gateway would store them as text, and nothing would act on them.
 */
#include "client/admin/admin.h"

#define SPLIT_ADVICE "the gateway cannot pre-split a table, so create the table in HBase shell"
#define DROP_ADVICE "drop a family with `table alter --drop-family F --yes` or hbr_op_drop_family"
#define UNSET_ADVICE "remove an attribute by giving it an empty value"

static const struct {
    const char *name;
    const char *advice;
} DIRECTIVES[] = {
    {"SPLITS", SPLIT_ADVICE},
    {"SPLITS_FILE", SPLIT_ADVICE},
    {"NUMREGIONS", SPLIT_ADVICE},
    {"SPLITALGO", SPLIT_ADVICE},
    {"METHOD", DROP_ADVICE ", and " UNSET_ADVICE},
    {"DELETE", DROP_ADVICE},
    {"NAME", "write a family as FAMILY,ATTRIBUTE=VALUE, or add it with hbr_op_family"},
    {"METADATA", "give each of its entries as an attribute of its own"},
    {"CONFIGURATION", "give each of its entries as an attribute of its own when you create the "
                      "table, or alter the table in HBase shell"},
    {"COPROCESSOR", "give the attribute coprocessor$1 the value JAR|CLASS|PRIORITY|ARGUMENTS when "
                    "you create the table, or alter the table in HBase shell"},
    {"REOPEN_REGIONS", "the gateway always disables the table for an alter, so alter it in HBase "
                       "shell to keep its regions open"},
    {"DEFERRED_LOG_FLUSH", "set the table's DURABILITY to ASYNC_WAL instead"},
};

const char *hbr_directive_get_advice(hbr_bytes name, bool on_namespace)
{
    if (on_namespace)
        return hbr_bytes_equal_ignore_case(name, "METHOD")
                   ? "set an attribute by its name, and " UNSET_ADVICE
                   : NULL;
    for (size_t i = 0; i < HBR_COUNT(DIRECTIVES); i++) {
        if (hbr_bytes_equal_ignore_case(name, DIRECTIVES[i].name))
            return DIRECTIVES[i].advice;
    }
    return NULL;
}

hbr_bytes hbr_directive_strip_syntax(const char *name)
{
    static const char punctuation[] = "{'\" \t";
    hbr_bytes key = hbr_str(name + strspn(name, punctuation));
    while (key.size && strchr(punctuation, key.data[key.size - 1]))
        key.size--;
    return key;
}
