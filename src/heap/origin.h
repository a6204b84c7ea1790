/* Origins: each distinct stack that allocated or freed, once, under a small number.
 *
 * Their table takes no lock. An origin never moves or ends. A forked child makes its own, so the
 * origin of a block also tells whether the block was inherited. */
#ifndef GCSTRESS_HEAP_ORIGIN_H
#define GCSTRESS_HEAP_ORIGIN_H

#include "heap/table.h"
#include "platform/stack/stack.h"

typedef uint32_t origin_id; /* 0 stands for all that found no room */

struct origin {
    struct origin *next;
    uint64_t hash;
    uint64_t homes;             /* a hash of the modules that its frames lie in */
    _Atomic unsigned confirmed; /* how many modules had arrived when `homes` last held */
    unsigned generation;        /* of the journal */
    origin_id id;
    uint32_t depth;
    const uint32_t *outline;       /* or NULL */
    struct journal_stack *counter; /* NULL if the journal had no room at its first use */
    journal_ref ref;
    unsigned ref_generation;

    /* For the marking: what it reached of this origin's blocks, and the largest of them. */
    struct journal_tally held;
    block_id example;

    const void *frames[];
};

bool origins_start(void);
void origins_forked(void);

/* Tells that a module may have taken the addresses of one that was unloaded. */
void origins_doubt(void);

/* The calling thread's stack, to STRESS_DEPTH frames. */
origin_id origin_at(const struct stack_start *start);

/* NULL for an id that no block has, since its origin is still being made. */
struct origin *origin_of(origin_id id);
origin_id origin_count(void);
bool origin_is_inherited(origin_id id);

void origin_count_allocated(origin_id id, size_t size);
void origin_count_freed(origin_id id, size_t size);

/* Its record in the journal, for a finding to name. Some room is kept for these. */
journal_ref origin_ref(origin_id id);

/* An address as the journal keeps it. */
journal_location location_of(const void *address);

#endif
