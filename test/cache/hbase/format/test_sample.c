/*
 * Stored data keeps opening. format1.tsv is `hbrest row scan` of a table that this format's first
 * release wrote. It must never change: a new format adds a sample of its own.
 */
#include "cli/harness.h"
#include "support/files.h"
#include "support/gateway.h"
#include "support/main.h"

#include <stdlib.h>

static char *load_sample(void)
{
    char *table = test_create_table_from_schema(
        "format1", "{\"ColumnSchema\":[{\"name\":\"d\"},{\"name\":\"hbr\"}]}");
    char *path = test_get_source_path("test/cache/hbase/format/format1.tsv");
    char *cells = test_file_read(path, NULL);
    CHECK_INPUT(cells, 0, NULL, "", "-t", table, "row", "load");
    free(cells);
    free(path);
    return table;
}

START_TEST(test_format1_sample_reads_every_key)
{
    char *table = load_sample();
    CHECK_INPUT("MGET plain empty timed expired deleted \"\" _hbr \"\\x00\\xff\" counter was-hash\n"
                "PEXPIRETIME plain\nPEXPIRETIME timed\nPEXPIRETIME hash\n"
                "HGETALL hash\nHLEN hash\nHGETALL reborn\nHGETALL expired-hash\nDBSIZE\n",
                0,
                " 1) \"hello\"\n 2) \"\"\n 3) \"until 2200\"\n 4) (nil)\n 5) (nil)\n"
                " 6) \"empty key\"\n 7) \"_hbr\"\n 8) \"\\x01\\xfe\"\n 9) \"3\"\n10) \"string\"\n"
                "(integer) -1\n(integer) 7258118400000\n(integer) 7258118400001\n"
                "1) \"\"\n2) \"no name\"\n3) \"_hbr\"\n4) \"_hbr\"\n5) \"empty\"\n6) \"\"\n"
                "7) \"name\"\n8) \"Ada\"\n"
                "(integer) 4\n1) \"new\"\n2) \"2\"\n(empty array)\n(integer) 10\n",
                NULL, "-t", table, "--no-raw");
    free(table);
}
END_TEST

START_TEST(test_format1_sample_accepts_writes_and_hides_stale_cells)
{
    char *table = load_sample();
    CHECK_INPUT("INCR counter\nHSET hash removed again\nHLEN hash\n"
                "HSET expired-hash fresh 1\nHKEYS expired-hash\n"
                "DEL was-hash\nHSET was-hash fresh 1\nHKEYS was-hash\n",
                0, "4\n1\n5\n1\nfresh\n1\n1\nfresh\n", NULL, "-t", table);
    free(table);
}
END_TEST

Suite *test_suite(void)
{
    TCase *format1 = tcase_create("format1");
    tcase_add_test(format1, test_format1_sample_reads_every_key);
    tcase_add_test(format1, test_format1_sample_accepts_writes_and_hides_stale_cells);
    Suite *suite = suite_create("sample");
    suite_add_tcase(suite, format1);
    return suite;
}
