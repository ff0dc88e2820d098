/* Runs each fuzz target on its seeds, which include the inputs of past failures. */
#include "targets.h"

#include "support/files.h"
#include "support/main.h"
#include "support/text.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

START_TEST(test_target_passes_seeds)
{
    const struct fuzz_target *target = &fuzz_targets[_i];
    char *corpus = test_get_source_path("test/fuzz/corpus");
    char *pattern = test_format("%s/%s/*", corpus, target->name);
    glob_t seeds;
    ck_assert_msg(glob(pattern, 0, NULL, &seeds) == 0, "%s has no seeds", target->name);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        size_t size = 0;
        char *bytes = test_file_read(seeds.gl_pathv[i], &size);
        puts(seeds.gl_pathv[i]);
        target->run(hbr_mem(bytes, size));
        free(bytes);
    }
    globfree(&seeds);
    free(pattern);
    free(corpus);
}
END_TEST

Suite *test_suite(void)
{
    int count = 0;
    while (fuzz_targets[count].name)
        count++;
    TCase *seeds = tcase_create("seeds");
    tcase_add_loop_test(seeds, test_target_passes_seeds, 0, count);
    Suite *suite = suite_create("corpus");
    suite_add_tcase(suite, seeds);
    return suite;
}
