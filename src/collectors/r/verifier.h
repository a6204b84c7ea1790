/* R's verifier, for a known layout: where a dead object was made, collected and used.
 *
 * It remembers the objects that are made in a package's calls. When one dies in a forced collection
 * it is kept from reuse, and what a package passes to R is checked for dead objects. */
#ifndef GCSTRESS_COLLECTORS_R_VERIFIER_H
#define GCSTRESS_COLLECTORS_R_VERIFIER_H

#include "collectors/r/api.h"
#include "evidence/verifier.h"

/* Set once R has booted. */
extern HIDDEN bool r_is_verified;

/* verifier.c */

void r_verifier_start(void);
void r_verifier_adopt(const struct module *package);

/* Says whether the hook of a package's import is wanted even if its function does not allocate.
 * Its `on_entry` must pass each call to r_verify_call. */
bool r_verifier_choose(struct hook *hook);
void r_verify_call(const struct call *call);

/* Sets the class of a dead object's use, and all that is known of the object and its holder. */
struct r_object_record;
void r_explain_use(struct fault *fault, const struct r_object_record *death);

/* quarantine.c */

struct r_object_record {
    SEXP node;
    trace_id made, lost;
    unsigned char type, size; /* the index of its ring */
    bool died_young;
};

/* `made` is NO_TRACE for an object that no package's call made. */
void r_remember(SEXP object, trace_id made);
trace_id r_birth_of(SEXP object);

void r_quarantine_start(void);

/* For each node that a collection has just freed and poisoned. True if the node now waits here,
 * outside R's rings. */
bool r_quarantine_take(const struct r_object_record *death);

/* Reports the writes to nodes that have come since it was last called, or to all of them. */
void r_quarantine_check(enum fault_moment moment);

/* The dead object that a pointer leads to, or whose field held it. False if it is neither. */
bool r_find_dead(const void *pointer, struct r_object_record *death);
bool r_quarantine_traps(const void *address);

#endif
