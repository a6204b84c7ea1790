/* The functions that only some allocators have, such as jemalloc's mallocx and C23's free_sized.
 * Exporting them would fool programs that probe for them, so they are hooked instead, and only
 * where the backing allocator defines them. */
#ifndef GCSTRESS_INTERPOSE_OPTIONAL_H
#define GCSTRESS_INTERPOSE_OPTIONAL_H

/* Covers the modules that are loaded, those to come, and dlsym. Call it again whenever poison or
 * the checked heap may have started. */
void optional_functions_hook(void);

#endif
