/* A marking from start to end: stop the threads, mark, let them go, and record what was found.
 * It never frees a block. One thread at a time. */
#ifndef GCSTRESS_HEAP_SNAPSHOT_H
#define GCSTRESS_HEAP_SNAPSHOT_H

#include "gcstress.h"

#include <stdbool.h>

/* Each begins a journal's account of the heap. */
bool snapshots_start(void);
void snapshots_forked(void);

/* Blocks from the point `young_since` on are too young to judge.
 * Returns the work that it took, in bytes; or 0, with a note, if the marking had to be skipped. */
size_t snapshot_at_point(uint64_t young_since, const struct gcstress_event *point);

/* No block is too young here, and the frames of exit and its handlers are no roots. */
void snapshot_at_exit(void);

#endif
