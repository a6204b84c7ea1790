/* The checked heap: the parts that collectors/heap.c starts and drives. Each section belongs to the
 * file that it names. */
#ifndef GCSTRESS_HEAP_HEAP_H
#define GCSTRESS_HEAP_HEAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "gcstress.h"
#include "heap/table.h"
#include "platform/compiler.h"

/* requests.c: The malloc family as the checked heap serves it. */

/* Puts the heap between the exported functions and the allocator. Start all else first. */
void requests_start(void);

/* blocks.c: The life of a block: allocated, perhaps resized, and retired to the quarantine.
 *
 * Each block is one of the backing allocator's, with a redzone after it and nothing before it, or
 * else it has guard pages and skips the quarantine. An address that the table does not know goes to
 * that allocator as it is. */

enum method { BY_MALLOC, BY_CALLOC, BY_POSIX_MEMALIGN, BY_ALIGNED_ALLOC, BY_MEMALIGN, BY_MALLOCX };

struct request {
    enum method method;
    const char *function; /* the symbol that the program called */
    size_t size, alignment;
    int flags; /* of mallocx */
    int error; /* from posix_memalign */
    struct stack_start from;
};

bool blocks_start(void);

/* A new block or, given an old one, its successor. NULL as the allocator gives it. */
void *block_allocate(struct request *request, void *old_start);

void block_free(void *start, trace_id trace);

/* A copy of the record of the block at an address; its state is BLOCK_NONE if there is none. */
struct block block_look_up(const void *start);

/* False once there was no memory for a record. */
bool blocks_are_all_recorded(void);

/* A large block that the allocator resizes is in no table meanwhile. Between these none is. Hold
 * before any shard; it fails on a thread that a signal interrupted in the heap. */
bool blocks_lock_resizing(void);
void blocks_unlock_resizing(void);

/* quarantine.c: Freed blocks wait here, poisoned, and go back to the allocator oldest first, after
 * a last check.
 *
 * Threads that free take turns at a few lanes, which share STRESS_QUARANTINE equally. Call with no
 * lock held. */

bool quarantine_start(void);

/* Where other threads may have been changing the lanes, what the parent held stays held. */
void quarantine_forked(void);

/* `footprint` is the block's pattern_footprint. */
void quarantine_add(block_id id, size_t footprint);

/* Releases every block, for when memory runs out. Returns whether there was any. */
bool quarantine_empty(void);

/* moments.c: The heap's readings of the clock. Each is at most the true clock at the moment that it
 * stands for, so a window that starts at one is never too narrow. No other data hangs on them. */

struct timestamps {
    _Atomic uint64_t point;  /* the latest point; the exact clock would cost too much to stamp */
    _Atomic uint64_t intact; /* every block has been checked since */
};

extern HIDDEN struct timestamps timestamps;

static inline uint64_t timestamp(const _Atomic uint64_t *which)
{
    return atomic_load_explicit(which, memory_order_relaxed);
}

/* The exact clock, for the end of a window. At a point, which may be NULL, it leaves out the
 * request that is waiting, unless another thread has counted since. Takes the clock's lock. */
uint64_t timestamp_now(const struct gcstress_event *point);

/* Never sets it back, since threads reach their points in any order. */
void timestamp_advance(_Atomic uint64_t *which, uint64_t clock);

/* check.c: Checks the guards of blocks in use and the poison of freed ones. Other threads go on
 * running. */

void check_all(enum fault_moment found, const struct gcstress_event *point);

/* Goes on from where the last slice ended, for about `work` bytes. What it overdraws, as a large
 * block makes it, later slices make up for. One thread at a time. */
void check_slice(size_t work, const struct gcstress_event *point);

void check_forked(void);

/* snapshot.c: A marking from start to end: stop the threads, mark, let them go, and record what was
 * found. It never frees a block. One thread at a time. */

/* Each begins a journal's account of the heap. */
bool snapshots_start(void);
void snapshots_forked(void);

/* Blocks from the point `young_since` on are too young to judge.
 * Returns the work that it took, in bytes; or 0, with a note, if the marking had to be skipped. */
size_t snapshot_at_point(uint64_t young_since, const struct gcstress_event *point);

/* No block is too young here, and the frames of exit and its handlers are no roots. */
void snapshot_at_exit(void);

#endif
