/* One collection, run as R runs it at the start of an allocation: the allocation's arguments are
 * protected, and finalizers wait for the next call of the evaluator. */
#ifndef GCSTRESS_COLLECTORS_R_COLLECTION_H
#define GCSTRESS_COLLECTORS_R_COLLECTION_H

#include "collectors/r/api.h"
#include "core/visit.h"

/* The arguments of an allocation; NULL where it has fewer. */
struct r_arguments {
    SEXP objects[3];
};

/* False if finalizers cannot be held back. */
bool r_collection_attach(void);

/* Once R runs: settles which kinds it has. */
void r_collection_prepare(void);

/* Collects for an admitted visit, unless R has turned its collector off. Like the allocation that
 * it precedes, it may leave by an R error. */
void r_collect(struct visit *visit, const struct r_arguments *arguments);

#endif
