/* The memory that is the backing allocator's own: its blocks, its free space and its books, all of
 * which hold stale addresses. Only glibc's and jemalloc's is known. */
#ifndef GCSTRESS_ALLOCATOR_TERRITORY_H
#define GCSTRESS_ALLOCATOR_TERRITORY_H

#include "platform/elf/module.h"
#include "platform/world/mappings.h"
#include "platform/world/thread_stacks.h"

/* Call before the allocator has mapped anything. False if it is of another kind. */
bool territory_start(void);
void territory_adopt(const struct module *module);
void territory_forked(void);

/* For a helper. Together these list it: what can be told from a mapping, and the rest. A range
 * that ends before its start is empty. */
void territory_in(const struct mapping *mapping, void (*visit)(struct range range));
void territory_each(void (*visit)(struct range range));

#endif
