/* Raw pointers that an extension borrows from its runtime, such as that to a string's bytes.
 *
 * When such a pointer outlives its object, the fix belongs in the function that kept it. These
 * remember who that may be, for blocks that have guard pages. Call them under verifying_fully. */
#ifndef GCSTRESS_COLLECTORS_BORROWING_H
#define GCSTRESS_COLLECTORS_BORROWING_H

#include "evidence/fault.h"

/* The running function has been given a pointer into an object. `type` lasts for ever. */
void borrowing_note(const void *pointer, const char *type);

/* For a verifier's `explain`. If `fault` is a use of a freed block that was borrowed, this adds its
 * suspects and what holds the pointer, and returns true. */
bool borrowing_explain(struct fault *fault, const void *address);

#endif
