/* Guard pages: blocks on pages of their own, which fault once the block is freed.
 *
 * The signal handler reports the first access with the places where the block was made and freed.
 * No address is used twice, and a freed block takes no memory. Pages are closed by
 * MADV_GUARD_INSTALL where the kernel has it (from Linux 6.13), and by mprotect elsewhere.
 * Nothing here takes a lock or changes errno. */
#ifndef GCSTRESS_EVIDENCE_GUARD_H
#define GCSTRESS_EVIDENCE_GUARD_H

#include "evidence/fault.h"

#include <stdatomic.h>

enum {
    GUARD_ALIGNMENT = 16,
    GUARD_SIZE_LIMIT = 64 << 20,   /* of one block */
    GUARD_SLACK_LIMIT = 256 << 20, /* of the memory that blocks in use take beyond their sizes */
};

enum guard_layout {
    GUARD_WHEN_FREED, /* the block begins at the start of a page */
    GUARD_END_TOO,    /* it ends, rounded up to GUARD_ALIGNMENT, at a page that always faults */
};

/* A zeroed block, or NULL past those limits; then use the ordinary allocator. */
void *guard_allocate(size_t size, enum guard_layout layout, trace_id made);

/* `type` may be NULL, and lasts for ever. False if this is no block in use. */
bool guard_free(void *block, trace_id freed, const char *type);

/* For guard_holds alone. `start` is set before `size` first grows. */
extern HIDDEN struct guard_range {
    uintptr_t start;
    _Atomic size_t size;
} guard_range;

/* Whether an address lies among these blocks. */
static inline bool guard_holds(const void *address)
{
    /* Pairs with the store in grow. */
    size_t size = atomic_load_explicit(&guard_range.size, memory_order_acquire);

    return size != 0 && (uintptr_t)address - guard_range.start < size;
}

struct guarded_block {
    unsigned char *start;
    size_t size;
    trace_id made, freed, borrower;
    const char *type; /* once it is freed; or NULL */
    bool is_freed, guards_end;
};

/* Finds the block, in use or freed, on whose pages an address lies. Under STRESS_VERIFY=full this
 * tells where one of malloc's blocks was made and freed, and whether it may still be read. */
bool guard_find(const void *address, struct guarded_block *block);

/* Remembers the latest function to take a raw pointer into a block. If the block is used after it
 * was freed, that function is the first suspect. An address in no guarded block is ignored. */
void guard_set_borrower(const void *address, trace_id borrower);

/* Gives a block its type ahead of guard_free. The name lasts for ever. */
void guard_set_type(const void *address, const char *type);

/* The share of GUARD_SLACK_LIMIT, or of the kernel's limit on mappings, that is taken, in percent.
 */
unsigned guard_load(void);

/* For whole pages of a runtime's own private memory: makes them fault and drops what they held, and
 * makes them usable again. The verifier's `explain` gets the faults. */
bool guard_close_pages(void *start, size_t size);

#endif
