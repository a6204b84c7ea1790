/* The calls through which a program allocates from libgc. Each is charged to the clock, and its
 * entry is a legal place. libgc's calls to itself are never hooked, so a byte counts once. */
#ifndef GCSTRESS_COLLECTORS_BOEHM_ALLOCATORS_H
#define GCSTRESS_COLLECTORS_BOEHM_ALLOCATORS_H

#include "platform/elf/module.h"

void allocators_attach(const struct module *libgc);

/* Returns whether the module allocates from libgc. */
bool allocators_adopt(const struct module *module);

#endif
