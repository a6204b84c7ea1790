/* The life of a block: allocated, perhaps resized, and retired to the quarantine.
 *
 * Each block is one of the backing allocator's, with a redzone after it and nothing before it, or
 * else it has guard pages and skips the quarantine. An address that the table does not know goes to
 * that allocator as it is. */
#ifndef GCSTRESS_HEAP_BLOCKS_H
#define GCSTRESS_HEAP_BLOCKS_H

#include "heap/table.h"

enum way { BY_MALLOC, BY_CALLOC, BY_POSIX_MEMALIGN, BY_ALIGNED_ALLOC, BY_MEMALIGN, BY_MALLOCX };

struct request {
    enum way way;
    const char *function; /* the symbol that the program called */
    size_t size, alignment;
    int flags; /* of mallocx */
    int error; /* from posix_memalign */
    struct stack_start from;
};

bool blocks_start(void);

/* A new block or, given an old one, its successor. NULL as the allocator gives it. */
void *block_serve(struct request *request, void *old_start);

void block_retire(void *start, trace_id origin);

/* A copy of the record of the block at an address; its state is BLOCK_NONE if there is none. */
struct block block_look_up(const void *start);

/* False once there was no memory for a record. */
bool blocks_are_all_recorded(void);

/* A large block that the allocator resizes is in no table meanwhile. Between these none is. Hold
 * before any shard; it fails on a thread that a signal interrupted in the heap. */
bool blocks_hold_resizing(void);
void blocks_allow_resizing(void);

#endif
