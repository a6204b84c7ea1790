/* When a process's heap was marked, and what each marking counted. */
#ifndef GCSTRESS_CLI_HEAP_SNAPSHOTS_H
#define GCSTRESS_CLI_HEAP_SNAPSHOTS_H

#include "journal/heap_format.h"
#include "journal/reader.h"

#include <jansson.h>
#include <stdio.h>

/* NULL unless the process ran under the heap. */
const struct journal_heap *heap_of(const struct process *process);

/* A table of the first and the last few. */
void snapshots_print(FILE *out, int indent, const struct process *process);

/* All that the journal kept, oldest first. */
json_t *snapshots_json(const struct process *process);

#endif
