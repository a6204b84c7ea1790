/* Poison for R's nodes and small vectors, which never pass through free.
 *
 * R keeps the young nodes of each size in a ring: those in use, then the free ones. A collection
 * takes the survivors out, and all that stays is free. */
#ifndef GCSTRESS_COLLECTORS_R_FREE_RINGS_H
#define GCSTRESS_COLLECTORS_R_FREE_RINGS_H

#include "collectors/r/api.h"

/* R 4.2 to 4.6: the bytes of data in each size of node. The first is that of non-vectors. */
enum { R_SMALL_SIZES = 6 };
extern HIDDEN const unsigned char r_data_bytes[R_SMALL_SIZES];

/* Finds the rings of a running R whose layout is known. Until it has, nothing is poisoned. */
bool free_rings_find(void);

/* Tells the journal how many nodes have survived a collection. It takes a few loads. */
void r_count_live(void);

/* Poisons the nodes that have just died and moves them to the end, to be reused last. After a
 * minor collection they all lie at the start; a major one sorts the rings by address. */
void free_rings_poison(bool is_minor);

/* Keeps a free node from being reused, and ends that. */
void free_rings_take_out(SEXP node);
void free_rings_give_back(SEXP node, size_t size);

/* The first node of an old generation that `is_wanted` accepts, or NULL. */
SEXP free_rings_find_old(bool (*is_wanted)(SEXP node, void *data), void *data);

#endif
