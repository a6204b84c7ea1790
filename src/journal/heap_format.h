/* The checked heap's records in a journal, under the rules of format.h. */
#ifndef GCSTRESS_JOURNAL_HEAP_FORMAT_H
#define GCSTRESS_JOURNAL_HEAP_FORMAT_H

#include "journal/fault_format.h"

enum {
    JOURNAL_SNAPSHOTS_KEPT = 4096, /* past this, new snapshots replace the oldest */
    JOURNAL_CHAINS_KEPT = 8,
    JOURNAL_CHAIN_LINKS = 12, /* of a longer chain, half as many from each end */
};

enum {
    JOURNAL_HEAP_FULL = 1 << 0,          /* STRESS_CHECK=full */
    JOURNAL_HEAP_UNMARKED = 1 << 1,      /* STRESS_MARKING=off */
    JOURNAL_HEAP_EXIT_UNMARKED = 1 << 2, /* the marking at exit was skipped */
};

/* One in each process that ran under the heap. */
struct journal_heap {
    struct journal_record record;
    uint32_t flags;
    uint32_t reserved;
    uint64_t markings, markings_skipped;
};

/* Leaked blocks that one stack allocated. `holder` is the stack of the leaked blocks that point to
 * them, or none if they leaked directly. A block that is later reached or freed was only hidden
 * from the marking, and moves from `lost` to `recovered`. */
struct journal_leak {
    struct journal_record record;
    journal_ref stack, holder;
    struct journal_tally lost;
    uint64_t recovered;
    struct journal_window first; /* in which the first of them was lost */
    uint64_t until;              /* the clock by which the last of them was lost */
};

/* The longer form of a leak's record. It adds the allocation function that each of its two stacks
 * called, as a symbol in a journal_text, or none. */
struct journal_named_leak {
    struct journal_leak leak;
    journal_ref function, holder_function;
};

enum { JOURNAL_SNAPSHOT_AT_EXIT = 1 << 0 };

/* The result of one marking. Each block in use is counted in one of `alive`, `young`, `lost` and
 * `lost_before`. */
struct journal_snapshot {
    struct journal_record record;
    uint64_t number; /* from 1; 0 while it is rewritten */
    uint64_t clock, started_ns, duration_ns;
    uint64_t flags;
    struct journal_tally alive, young, lost, lost_before;
    struct journal_tally freed; /* since the previous snapshot */
};

enum root_kind {
    ROOT_UNKNOWN,
    ROOT_GLOBAL, /* `place` is a journal_location */
    ROOT_STACK,
    ROOT_REGISTER, /* `place` is DWARF's number for a general one, or higher for the vectors */
    ROOT_TLS,
    ROOT_MAPPING, /* `place` is the address */
    ROOT_KINDS,
};

struct journal_root {
    uint32_t kind;
    int32_t tid; /* of a stack, a register or TLS */
    uint64_t place;
};

struct journal_link {
    uint64_t size;
    uint64_t entered; /* the offset in this block at which the pointer to it points */
    uint64_t left;    /* the offset of its pointer to the next block; 0 in the last */
    journal_ref stack;
    uint32_t reserved;
};

/* A path of pointers from a root to one block that a stack allocated. The last link is that
 * block. */
struct journal_chain {
    struct journal_tally held; /* all that is reachable of this stack's blocks */
    struct journal_root root;
    uint64_t length; /* in blocks, kept or not */
    struct journal_link links[JOURNAL_CHAIN_LINKS];
};

/* Chains for the stacks that hold the most bytes. There are two such records, each rewritten in
 * place: one for the latest marking, and one for the marking that reached the most bytes. */
struct journal_chains {
    struct journal_record record;
    uint64_t number; /* of the snapshot; 0 while it is rewritten */
    uint64_t clock;
    uint64_t count;
    struct journal_chain chains[JOURNAL_CHAINS_KEPT];
};

static_assert(sizeof(struct journal_leak) == 64, "format 1 is fixed");
static_assert(sizeof(struct journal_snapshot) == 128, "format 1 is fixed");
static_assert(sizeof(struct journal_chain) == 424, "format 1 is fixed");

#endif
