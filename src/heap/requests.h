/* The malloc family as the checked heap serves it.
 *
 * Each block is one of the backing allocator's, with a guard after it and nothing before it. An
 * address that the table does not know goes to that allocator as it is. */
#ifndef GCSTRESS_HEAP_REQUESTS_H
#define GCSTRESS_HEAP_REQUESTS_H

#include <stdbool.h>

/* Puts the heap between the exported functions and the allocator. */
bool requests_start(void);

/* A large block that the allocator resizes is in no table meanwhile. Between these none is. Hold
 * before any shard; it fails on a thread that a signal interrupted in the heap. */
bool requests_hold_resizing(void);
void requests_allow_resizing(void);

#endif
