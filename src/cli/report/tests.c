#include "cli/report/formats.h"

#include "cli/base/memory.h"

#include <stdlib.h>

static const char *state_name(uint32_t state)
{
    static const char *const names[] = {
        [JOURNAL_TEST_RUNNING] = "unfinished",
        [JOURNAL_TEST_PASSED] = "passed",
        [JOURNAL_TEST_FAILED] = "failed",
        [JOURNAL_TEST_INHERITED] = "inherited",
    };
    return names[state < COUNT_OF(names) ? state : JOURNAL_TEST_RUNNING];
}

/* Records lie in memory in the file's order, and so do the runs. */
static int by_record(const void *record, const void *run)
{
    return order_of((uintptr_t)record, (uintptr_t)((const struct test_summary *)run)->record);
}

struct test_summary *summarise_tests(const struct process *process, size_t *count)
{
    struct test_summary *tests = NULL;
    const struct journal_test *record;
    *count = 0;
    for (size_t at = 0; (record = process_next_record(process, &at, JOURNAL_TEST, 0));)
        APPEND(tests, *count, (struct test_summary){record, .state = state_name(record->state)});

    const struct journal_visits_block *block;
    for (size_t at = 0; *count > 0 && (block = process_next_record(process, &at, JOURNAL_VISITS,
                                                                   sizeof *block));) {
        for (size_t i = 0; i < JOURNAL_VISITS_PER_BLOCK; i++) {
            record = process_record(process, block->entries[i].test, JOURNAL_TEST, 0);
            struct test_summary *test = bsearch(record, tests, *count, sizeof *tests, by_record);
            if (test != NULL) {
                test->visits += block->entries[i].visits;
                test->collections += block->entries[i].collections;
            }
        }
    }
    return tests;
}
