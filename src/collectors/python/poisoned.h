/* The allocator that takes the place of CPython's own under poison, since that one hands a freed
 * block to the very next request. A fresh block holds one pattern, and a dead one holds the other
 * while it waits in a quarantine. It counts nothing.
 *
 * The main interpreter's small blocks come from slabs, which its GIL guards. malloc and the shared
 * quarantine serve the rest, at several times the cost. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_POISONED_H
#define GCSTRESS_COLLECTORS_PYTHON_POISONED_H

#include "collectors/python/layout.h"
#include "evidence/fault.h"

#include <stdatomic.h>

extern HIDDEN const struct py_allocator python_poisoned;

/* slabs.c: blocks in sizes that are multiples of SLAB_STEP, in memory that is never given back. */

enum { SLAB_STEP = 16, SLAB_LIMIT = 1024 };

/* `size` is such a multiple, up to SLAB_LIMIT. A free block's last word is overwritten. */
void *slab_allocate(size_t size);
void slab_free(void *block, size_t size);

/* The size of a block, or 0 if it is not from a slab. Any thread may ask. */
size_t slab_size_of(const void *block);

/* quarantine.c: where those blocks wait. Under STRESS_VERIFY, a dead object there has a count of 1
 * and a type that faults, so that the next Py_DECREF traps like any other use. Poison alone would
 * make it immortal. */

struct dead_block {
    void *block;
    size_t size;              /* 0 for one with guard pages, which is only remembered here */
    struct py_object *object; /* the rest is known only under STRESS_VERIFY, and of an object */
    const struct py_type *type;
    const void *released_by; /* the extension's Py_DECREF that freed it, or NULL */
    const void *call;        /* the latest address in an extension by then */
};

/* Under STRESS_VERIFY, before the first block is freed. */
void python_quarantine_prepare_traps(void);

void python_quarantine_add(void *block, size_t size, bool may_be_object);

/* Reports each waiting block that has been written to. Safe in a signal handler. */
void python_quarantine_check(enum fault_moment moment);

/* Whether an address lies in the type of a dead object, and which that is if it still waits. */
bool python_quarantine_traps(const void *address);
const struct dead_block *python_quarantine_find_trapped(const void *address);

/* The latest waiting block that holds an address, or NULL. */
const struct dead_block *python_quarantine_find(const void *address);

/* The object in a block that is being freed, or NULL. This is a guess from the block's bytes. */
struct py_object *python_dying_object(void *block, size_t size);

#endif
