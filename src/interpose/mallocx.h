/* jemalloc's own interface. Exporting it would fool programs that probe for it, so it is hooked,
 * and only when jemalloc is the backing allocator. */
#ifndef GCSTRESS_INTERPOSE_MALLOCX_H
#define GCSTRESS_INTERPOSE_MALLOCX_H

/* Covers the modules that are there, those to come, and dlsym. */
void mallocx_start(void);

#endif
