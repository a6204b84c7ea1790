/* Conservative marking: any aligned word that points into a block in use reaches it.
 *
 * The mark is the block's `link`, which names what reached it first. Blocks are taken breadth
 * first, so the links make the shortest chains. All of this needs every shard. */
#ifndef GCSTRESS_HEAP_MARK_H
#define GCSTRESS_HEAP_MARK_H

#include "heap/table.h"
#include "platform/world/world.h"

struct marking {
    uint64_t young_since; /* a block from this point on is too young to judge */
    uintptr_t own_frames; /* as for roots_find */
    size_t work;          /* the result: about the bytes that were read */
};

/* Makes room for the marking of the table as it is now. */
bool mark_prepare(void);

/* For the helper of world_stop. Afterwards each block in use has a link. A block that is neither
 * reached nor spared judgement is `unreached`, and mark_leader gives the lost block from which it
 * hangs. The caller clears both fields. False if the roots cannot be found. */
bool mark_heap(const struct world *world, struct marking *marking);

/* The blocks that were reached from roots, nearest first. */
const block_id *mark_reached(size_t *count);

block_id mark_leader(block_id id);

/* Whether a link names a root rather than a block, and that root's address, or 0. */
bool link_is_root(block_id link);
uintptr_t link_root(block_id link);

/* For the helper: the first word of `from` that points into `held`, or NULL. */
const uintptr_t *mark_pointer_to(const struct block *from, const struct block *held);

#endif
