/* Stale pointers in dead stack frames keep garbage alive under a conservative collector. */
#ifndef GCSTRESS_PLATFORM_SCRUB_H
#define GCSTRESS_PLATFORM_SCRUB_H

/* Zeroes the dead stack below the caller, as deep as a collector's frames will reach, and never
 * past the stack's end. Call it just before the collector, from a shallow frame. */
void scrub_dead_stack(void);

#endif
