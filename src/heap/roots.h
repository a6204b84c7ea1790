/* The roots: all memory that the program may have written, outside blocks, and its registers.
 *
 * Dead stack, the allocator's own memory and the library's are left out. Whatever cannot be told
 * apart stays in: that can hide a leak, but never invents one. */
#ifndef GCSTRESS_HEAP_ROOTS_H
#define GCSTRESS_HEAP_ROOTS_H

#include "journal/heap_format.h"
#include "platform/world/world.h"

bool roots_start(void);

/* The functions below are for the helper of world_stop. `own_frames` is an address in the deepest
 * frame of the library on the calling thread. False if /proc cannot be read. */
bool roots_find(const struct world *world, uintptr_t own_frames);

/* Globals come apart, since a chain from one says the most. No visit crosses a page's end, and a
 * page may be unreadable. */
enum root_group { ROOTS_GLOBAL, ROOTS_OTHER };
void roots_each(enum root_group group, void (*visit)(uintptr_t from, uintptr_t to));

/* The `place` of a global is still its address. */
struct journal_root root_describe(uintptr_t address);

#endif
