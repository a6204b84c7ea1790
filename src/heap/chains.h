/* What keeps blocks alive: for each origin that holds the most bytes, the way from a root to its
 * largest block. */
#ifndef GCSTRESS_HEAP_CHAINS_H
#define GCSTRESS_HEAP_CHAINS_H

#include "journal/heap_format.h"

/* For the helper, after mark_heap. */
void chains_trace(void);

/* Writes them to the journal, once the threads run again. */
void chains_record(const struct journal_snapshot *snapshot);

void chains_forked(void);

#endif
