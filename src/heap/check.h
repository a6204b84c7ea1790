/* Checks the guards of blocks in use and the poison of freed ones. Other threads go on running.
 * `pending` is as in fault.h. */
#ifndef GCSTRESS_HEAP_CHECK_H
#define GCSTRESS_HEAP_CHECK_H

#include "heap/table.h"

void check_all(enum fault_moment found, size_t pending);

/* Goes on from where the last slice ended, for about `work` bytes. What it overdraws, as a large
 * block makes it, later slices make up for. One thread at a time. */
void check_slice(size_t work, size_t pending);

void check_forked(void);

#endif
