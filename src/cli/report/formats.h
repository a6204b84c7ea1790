/* The formats of a report; docs/formats.md describes them. The caller checks the stream for
 * write errors. */
#ifndef GCSTRESS_CLI_REPORT_FORMATS_H
#define GCSTRESS_CLI_REPORT_FORMATS_H

#include "cli/read/tree.h"

#include <stdio.h>

enum { LAST_COLLECTIONS = 5 };

/* Shows the `top` threads and sites of each process. */
void write_text(FILE *out, const struct tree *tree, size_t top);
void write_json(FILE *out, const struct tree *tree);
void write_trace(FILE *out, const struct tree *tree);

/* A table of the events that were read, under a title; nothing if there are none. */
void print_last_collections(FILE *out, const struct process *process);

/* One run of one test, with its sums over all sites. */
struct test_summary {
    const struct journal_test *record;
    const char *state;
    uint64_t visits, collections;
};

/* The tests of a process in the order in which they began. The caller frees the array. */
struct test_summary *summarise_tests(const struct process *process, size_t *count);

#endif
