/* Checks the guards of blocks in use and the poison of freed ones. Other threads go on running. */
#ifndef GCSTRESS_HEAP_CHECK_H
#define GCSTRESS_HEAP_CHECK_H

#include "gcstress.h"
#include "heap/table.h"

void check_all(enum fault_moment found, const struct gcstress_event *point);

/* Goes on from where the last slice ended, for about `work` bytes. What it overdraws, as a large
 * block makes it, later slices make up for. One thread at a time. */
void check_slice(size_t work, const struct gcstress_event *point);

void check_forked(void);

#endif
