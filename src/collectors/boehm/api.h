/* The public functions of libgc that are called here. Every release from 8.0 on has them. */
#ifndef GCSTRESS_COLLECTORS_BOEHM_API_H
#define GCSTRESS_COLLECTORS_BOEHM_API_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

/* The unit of its heap, in 8.0 and 8.2. */
enum { BLOCK_BYTES = 4096 };

struct boehm_api {
    unsigned (*GC_get_version)(void);
    int (*GC_is_init_called)(void);
    int (*GC_is_disabled)(void);
    void (*GC_gcollect)(void);
    size_t (*GC_get_gc_no)(void);
    size_t (*GC_get_heap_size)(void);
    size_t (*GC_get_free_bytes)(void);
    int (*GC_get_all_interior_pointers)(void);
    int (*GC_get_find_leak)(void);
    int (*GC_is_incremental_mode)(void);
    void *(*GC_base)(void *address);
    int (*GC_get_kind_and_size)(const void *object, size_t *size);
    int (*GC_is_marked)(const void *object);
    void (*GC_end_stubborn_change)(const void *address);
    void (*GC_exclude_static_roots)(uintptr_t start, uintptr_t end);

    int (*GC_thread_is_registered)(void);             /* NULL in a build without threads */
    int (*GC_get_disable_automatic_collection)(void); /* NULL before 8.2 */
};

extern HIDDEN struct boehm_api boehm;

/* Returns the name of a function that is missing, or NULL. */
const char *boehm_bind(const struct module *libgc);

/* libgc itself might start a collection inside an allocation if both hold. Only the second takes
 * its lock. */
bool boehm_is_running(void);
bool boehm_may_collect_here(void);

#endif
