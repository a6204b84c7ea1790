/* The fault with which the checked heap ended a process. A process has at most one. */
#ifndef GCSTRESS_CLI_HEAP_FAULT_H
#define GCSTRESS_CLI_HEAP_FAULT_H

#include "cli/heap/stacks.h"

struct fault {
    const char *kind;   /* "overflow", "use-after-free" or "double-free"; static */
    const char *access; /* as in "a write"; static */
    const char *found;  /* when, as in "at a point"; static */
    uint64_t size, offset;
    uint64_t from, until; /* the clock window in which it happened */
    struct stack allocated, freed, noticed;
};

/* The next record of any class, from `*cursor`, which starts at 0. A short one is filled out. */
bool next_fault_record(const struct process *process, size_t *cursor,
                       struct journal_full_fault *full);

/* False if the process has none. */
bool fault_read(const struct process *process, struct fault *fault);

/* The headline and each stack, after `indent` spaces. */
void fault_print(FILE *out, int indent, const struct fault *fault);

json_t *fault_json(const struct fault *fault);

#endif
