/* What the files of the checked heap share among themselves. The table of blocks is in table.h, and
 * what the collector calls is in heap.h. */
#ifndef GCSTRESS_HEAP_INTERNAL_H
#define GCSTRESS_HEAP_INTERNAL_H

#include "evidence/trace.h"
#include "gcstress.h"
#include "heap/table.h"
#include "journal/heap_format.h"
#include "platform/world/world.h"

/* pattern.c: What the heap writes in and after a block, and how it notices that the program wrote
 * there. */

/* The redzone follows a block's last byte at once. It also keeps the pointers that glibc holds to
 * the next chunk's header, which overlaps this chunk, from pointing into the block. */
enum { REDZONE_BYTES = 16 };

#define INTACT SIZE_MAX

void redzone_write(unsigned char *start, size_t size);

/* Whether a write has gone as far as the redzone's last byte. */
bool redzone_is_overrun(const struct block *block);

/* Fills new bytes, so that what the memory held before keeps nothing alive. */
void pattern_fill_fresh(unsigned char *start, size_t size);

/* Poisons a block that is being freed. */
void pattern_fill_freed(const struct block *block);

/* The memory that a block stands for once it is freed, and the bytes that a check then reads. */
size_t pattern_footprint(const struct block *block);

/* The offset of the first byte that the program should not have written, or INTACT. */
size_t pattern_damage(const struct block *block);

/* sampling.c: Under STRESS_VERIFY, which of the heap's blocks get guard pages, so that reads are
 * checked too.
 *
 * A small program gets them for every block. After that, each stack gets them for its first blocks,
 * and then for fewer and fewer, drawn from STRESS_SEED. The choice depends only on counts. */

/* A zeroed block that ends at a guard page, or NULL if this one goes without. */
void *sampled_allocate(size_t size, trace_id made);

/* fault.c: Tells of a fault and ends the process. Only the first fault counts: these return for a
 * later one, which a handler of SIGABRT or another thread may still meet. Call them with no lock
 * held. */

/* `block` is a copy of the record. `point` is the one at which it was found, or NULL. */
void fault_damaged(struct block block, size_t offset, enum fault_moment found,
                   const struct gcstress_event *point);
void fault_freed_twice(struct block block);

/* leaks.c: The journal's account of lost blocks. Each function needs the block's shard. */

/* Makes a block BLOCK_LOST. `leader` is the lost block that it hangs from, or itself. This one
 * needs every shard. */
void leak_add(struct block *block, const struct block *leader, struct journal_window window);

/* Takes that back for a block that turned out to be only hidden, and makes it BLOCK_NEW. */
void leak_recover(struct block *block);

void leaks_forked(void);

/* roots.c: The roots: all memory that the program may have written, outside blocks, and its
 * registers.
 *
 * Dead stack, the allocator's own memory and the library's are left out. Whatever cannot be told
 * apart stays in: that can hide a leak, but never invents one. */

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

/* mark.c: Conservative marking: any aligned word that points into a block in use reaches it.
 *
 * The mark is the block's `link`, which names what reached it first. Blocks are taken breadth
 * first, so the links make the shortest chains. All of this needs every shard. */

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

/* chains.c: What keeps blocks alive: for each origin that holds the most bytes, the way from a root
 * to its largest block. */

/* For the helper, after mark_heap. */
void chains_find(void);

/* Writes them to the journal, once the threads run again. */
void chains_record(const struct journal_snapshot *snapshot);

void chains_forked(void);

#endif
