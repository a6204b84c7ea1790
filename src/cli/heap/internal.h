/* What the files that report on the checked heap share among themselves. */
#ifndef GCSTRESS_CLI_HEAP_INTERNAL_H
#define GCSTRESS_CLI_HEAP_INTERNAL_H

#include <jansson.h>
#include <stdio.h>

#include "cli/heap/stacks.h"
#include "journal/reader.h"

/* leaks.c: A process's leaks, one for each stack that allocated lost blocks, the largest first. A
 * suppression covers a stack's blocks, and the lost blocks that hang from them. */

struct leak {
    journal_ref stack;
    journal_ref holder; /* the stack of a lost block that they hang from; none if any is direct */
    struct journal_tally lost;
    struct journal_window first; /* in which the first block was lost */
    uint64_t until;              /* by which the last one was */
};

struct leaks {
    struct leak *items; /* the caller frees it */
    size_t count;
    struct journal_tally total, suppressed;
    uint64_t recovered; /* blocks that seemed lost, and were then reached or freed */
};

struct leaks leaks_of(const struct process *process);

void leak_print(FILE *out, int indent, const struct process *process, const struct leak *leak);
json_t *leak_json(const struct process *process, const struct leak *leak);

/* chains.c: What keeps blocks alive: for the stacks that hold the most bytes, the way from a root
 * to a block. Each function covers the marking that reached the most bytes and, if it is another,
 * the latest. */

void chains_print(FILE *out, int indent, const struct process *process);
json_t *chains_json(const struct process *process);

#endif
