/* Stale pointers in dead stack frames keep garbage alive under a conservative collector. */
#ifndef GCSTRESS_PLATFORM_STACK_SCRUB_H
#define GCSTRESS_PLATFORM_STACK_SCRUB_H

/* A collector scans no deeper than its own frames, and those of Boehm 8.2 and Ruby 3.1 take less
 * than 1,800 bytes. Nothing can tell where a coroutine's stack ends, so going deeper is unsafe as
 * well as useless. This much is always there: libgc zeroes as much below its own allocations, Ruby
 * keeps more in reserve, and the frame of any signal is larger. */
#define SCRUB_BYTES 2048

/* Zeroes SCRUB_BYTES of dead stack below the caller, and the scratch registers, which a collector
 * may save there. Call it just before the collector, from a shallow frame. It is written in
 * assembly, because a compiler pads a frame, and a stale pointer survives in the padding. */
void scrub_dead_stack(void);

#endif
