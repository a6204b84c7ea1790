/* Tags: addresses that stand in for a stale word, so that its first use proves the fault.
 *
 * A tag is the middle of an aligned range of 64 KiB, all of which faults. The signal handler
 * then reports the tag's fault, with the stack of the use, and lets the runtime's own handler go
 * on. A word that is never used reports nothing. Nothing here takes a lock or changes errno. */
#ifndef GCSTRESS_EVIDENCE_TAG_H
#define GCSTRESS_EVIDENCE_TAG_H

#include "evidence/fault.h"

/* Copies the fault and its strings. 0 when the tags have run out; then leave the word as it is. */
uintptr_t tag_new(const struct fault *fault);

/* The fault of the tag that an address lies in, or NULL. A verifier that sees a tag being used, as
 * in an argument, may report a copy itself. */
const struct fault *tag_fault(uintptr_t address);

#endif
