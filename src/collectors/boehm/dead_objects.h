/* Poison for what a collection of libgc found dead.
 *
 * libgc sweeps lazily and clears an object before it hands it out again, so between the end of
 * marking and the sweep, whatever has no mark may be filled. Only plain and pointer-free objects
 * are: libgc reads the others, dead or not, to learn their layout or to finalize them. */
#ifndef GCSTRESS_COLLECTORS_BOEHM_DEAD_OBJECTS_H
#define GCSTRESS_COLLECTORS_BOEHM_DEAD_OBJECTS_H

#include "platform/elf/module.h"

/* If this libgc cannot be poisoned, notes why. */
void dead_objects_attach(const struct module *libgc);
void dead_objects_adopt(const struct module *module);

/* Poisons at every collection from now on. Call it without libgc's lock. */
void dead_objects_watch(void);

#endif
