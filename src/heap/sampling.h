/* Under STRESS_VERIFY, which of the heap's blocks get guard pages, so that reads are checked too.
 *
 * A small program gets them for every block. After that, each stack gets them for its first blocks,
 * and then for fewer and fewer, drawn from STRESS_SEED. The choice depends only on counts. */
#ifndef GCSTRESS_HEAP_SAMPLING_H
#define GCSTRESS_HEAP_SAMPLING_H

#include "evidence/trace.h"

/* A zeroed block that ends at a guard page, or NULL if this one goes without. */
void *sampled_allocate(size_t size, trace_id made);

#endif
