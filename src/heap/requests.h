/* The malloc family as the checked heap serves it. */
#ifndef GCSTRESS_HEAP_REQUESTS_H
#define GCSTRESS_HEAP_REQUESTS_H

/* Puts the heap between the exported functions and the allocator. Start all else first. */
void requests_start(void);

#endif
