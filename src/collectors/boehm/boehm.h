/* What the files of the Boehm collector share. */
#ifndef GCSTRESS_COLLECTORS_BOEHM_BOEHM_H
#define GCSTRESS_COLLECTORS_BOEHM_BOEHM_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

/* api.c: The public functions of libgc that are called here. Every release from 8.0 on has them. */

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

/* hooks.c: How the collector follows a program that uses libgc. */

/* allocators.c hooks the calls through which a program allocates from libgc. Each is charged to the
 * clock, and its entry is a legal place. libgc's calls to itself are never hooked, so a byte counts
 * once. The second returns whether the module allocates from libgc. */
void allocators_attach(const struct module *libgc);
bool allocators_adopt(const struct module *module);

/* counters.c notes when a program reads libgc's counters, which stress changes. */
void counters_attach(const struct module *libgc);
void counters_adopt(const struct module *extension);

/* dead_objects.c poisons what a collection found dead, or notes why it cannot.
 *
 * libgc sweeps lazily and clears an object before it hands it out again, so between the end of
 * marking and the sweep, whatever has no mark may be filled. Only plain and pointer-free objects
 * are: libgc reads the others, dead or not, to learn their layout or to finalize them. */
void dead_objects_attach(const struct module *libgc);
void dead_objects_adopt(const struct module *module);

/* Poisons at every collection from now on. Call it without libgc's lock. */
void dead_objects_watch(void);

/* Under STRESS_VERIFY, reports the dead objects whose poison has been overwritten. */
void dead_objects_check(void);

/* verifier.c, under STRESS_VERIFY=full, gives objects pages of their own and closes them once the
 * object is dead. */
void boehm_verifier_attach(const struct module *libgc);

/* Calls `allocate`, which is GC_malloc or GC_malloc_atomic, for such an object or an ordinary one.
 */
void *boehm_allocate_guarded(void *(*allocate)(size_t size), size_t size);

/* Closes the pages of the objects that have died since the last call. Call it without libgc's lock.
 */
void boehm_guard_dead(void);

#endif
