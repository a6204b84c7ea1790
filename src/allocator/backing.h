/* The allocator behind the shim, and the table through which every request is forwarded. */
#ifndef GCSTRESS_ALLOCATOR_BACKING_H
#define GCSTRESS_ALLOCATOR_BACKING_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

struct allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *block);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    size_t (*malloc_usable_size)(void *block);

    /* jemalloc's own interface; NULL on other allocators. */
    void *(*mallocx)(size_t size, int flags);
    void *(*rallocx)(void *block, size_t size, int flags);
    size_t (*xallocx)(void *block, size_t size, size_t extra, int flags);
    size_t (*sallocx)(const void *block, int flags);
    void (*dallocx)(void *block, int flags);
    void (*sdallocx)(void *block, size_t size, int flags);
};

/* The allocator's own functions, which neither count nor check. */
extern HIDDEN struct allocator backing;

/* Where the exported functions go once they have charged the clock. It equals `backing`, unless
 * poison or the checked heap is layered on top. Entries change one by one while threads run. */
extern HIDDEN struct allocator forward;

/* Puts a layer in front of what `forward` holds now. An entry of the layer that is NULL changes
 * nothing. Other threads may be allocating meanwhile. */
void forward_install(const struct allocator *layer);

extern HIDDEN struct module backing_module;

/* Finds the allocator, once. Allocates nothing, so it may run inside the first malloc. */
void backing_resolve(void);

/* "glibc", "jemalloc", "tcmalloc", "mimalloc", or the file name of another. */
const char *backing_name(void);

enum family { FAMILY_GLIBC, FAMILY_JEMALLOC, FAMILY_TCMALLOC, FAMILY_MIMALLOC, FAMILY_OTHER };
enum family backing_family(void);

#endif
