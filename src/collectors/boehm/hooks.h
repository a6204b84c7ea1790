/* How the collector follows a program that uses libgc. */
#ifndef GCSTRESS_COLLECTORS_BOEHM_HOOKS_H
#define GCSTRESS_COLLECTORS_BOEHM_HOOKS_H

#include "platform/elf/module.h"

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
