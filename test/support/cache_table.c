#include "cache_table.h"

#include "gateway.h"
#include "text.h"

#include <stdbool.h>
#include <stdlib.h>

static void write_settings(const char *table, bool strict, bool timestamps)
{
    char *settings = test_format(
        "{\"format\":1,\"family\":\"d\",\"strict\":%s,\"max_ttl\":0,\"client_timestamps\":%s}",
        strict ? "true" : "false", timestamps ? "true" : "false");
    test_gateway_put_cell(table, "_hbr", "hbr:settings", settings);
    free(settings);
}

char *test_create_cache_table(const char *prefix, enum test_profile profile)
{
    const bool timestamps = profile != TEST_NO_TIMESTAMPS;
    char *schema = test_format(
        "{%s\"ColumnSchema\":[{\"name\":\"d\",\"VERSIONS\":\"%d\"},{\"name\":\"hbr\"}]}",
        timestamps ? "" : "\"MUTABILITY\":\"MUTABLE_LATEST\",",
        profile == TEST_THREE_VERSIONS ? 3 : 1);
    char *name = test_create_table_from_schema(prefix, schema);
    write_settings(name, profile == TEST_STRICT || !timestamps, timestamps);
    free(schema);
    return name;
}
