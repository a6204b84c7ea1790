/* Poison for R's nodes and small vectors, which never pass through free.
 *
 * R keeps the young nodes of each size in a ring: those in use, then the free ones. A collection
 * takes the survivors out, and all that stays is free. */
#ifndef GCSTRESS_COLLECTORS_R_FREE_RINGS_H
#define GCSTRESS_COLLECTORS_R_FREE_RINGS_H

#include "collectors/r/api.h"

/* Finds the rings of a running R whose layout is known. Until it has, nothing is poisoned. */
void free_rings_find(void);

/* Tells the journal how many nodes have survived a collection. It takes a few loads. */
void r_count_live(void);

/* Poisons the nodes that have just died and moves them to the end, to be reused last. After a
 * minor collection they all lie at the start; a major one sorts the rings by address. */
void free_rings_poison(bool sorted);

#endif
