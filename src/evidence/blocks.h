/* Under STRESS_VERIFY=full, a runtime's process gets malloc's blocks from guard pages.
 *
 * A guarded block costs a page and several microseconds, so they are rationed. None is given before
 * the code under test arrives or a callback is set. From then on, blocks that an extension asks for
 * have the largest allowance, those of a test that the hunt wants come next, and all others have
 * the least. */
#ifndef GCSTRESS_EVIDENCE_BLOCKS_H
#define GCSTRESS_EVIDENCE_BLOCKS_H

#include "evidence/trace.h"

/* Puts guard pages between the exported functions and poison, which has been started. */
void guarded_blocks_start(void);

/* The code under test has arrived, or a collection has begun. */
void guarded_blocks_begin(void);

/* From now on no block gets guard pages, and one that has them stays readable when it is freed. */
void guarded_blocks_end(void);

/* For a runtime with an allocator of its own: a zeroed block under those rules, or NULL. */
void *guarded_malloc(size_t size);

/* Frees a block for which guard_holds is true, and reports a second free. */
void guarded_free(void *block);

/* Blocks that this thread frees from now on get this borrower, until NO_TRACE is given. It is for a
 * finalizer, which frees what its object owned. */
void guarded_blocks_pass_borrower(trace_id borrower);

/* bypasses.c: Leads the ways around the shim back to it.
 *
 * A plugin opened with RTLD_DEEPBIND, or an FFI that looks `free` up in libc, would free blocks
 * that only the checked heap or the guard pages know. jemalloc's `nallocx` would promise the bytes
 * of the redzone. */

void bypasses_redirect(void);

#endif
