/* The journal's account of lost blocks. Each function needs the block's shard. */
#ifndef GCSTRESS_HEAP_LEAKS_H
#define GCSTRESS_HEAP_LEAKS_H

#include "heap/table.h"

/* Makes a block BLOCK_LOST. `leader` is the lost block that it hangs from, or itself. This one
 * needs every shard. */
void leak_add(struct block *block, const struct block *leader, struct journal_window window);

/* Takes that back for a block that turned out to be only hidden, and makes it BLOCK_NEW. */
void leak_recover(struct block *block);

void leaks_forked(void);

#endif
