/* Poison is a pattern that is written over dead memory. Without it, a dead object that nobody has
 * reused would still read correctly. A freed block also waits in a quarantine before it is reused.
 */
#ifndef GCSTRESS_EVIDENCE_POISON_H
#define GCSTRESS_EVIDENCE_POISON_H

#include "journal/fault_format.h"
#include "platform/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Eight of either byte make an aligned address that no process can map. */
enum { POISON_DEAD = 0xd8, POISON_FRESH = 0xc8 };

/* realloc moves a block of up to this size, so that a stale pointer to it meets dead memory. Moving
 * a larger one at each small growth would take quadratic time. */
enum { MOVE_LIMIT = 64 << 10 };

/* Whether this process poisons. Settled before a runtime attaches. */
extern HIDDEN bool poisoning;

/* Sets `poisoning`, and makes free and realloc fill the blocks that they give up, and hold
 * them back from reuse for a while. */
void poison_start(void);

/* From now on, freed blocks are neither filled nor checked. */
void poison_stop(void);

/* Fills the latest freed blocks again, at each collection. A dead buffer that is written before it
 * is read would otherwise work for as long as it is held back. */
void poison_renew(void);

/* Under STRESS_VERIFY, reports each freed block whose poison has been overwritten: at exit all that
 * wait, and at the end of a test those that it freed. A block is also checked when it is filled
 * again, and at the end of its wait. */
void poison_check(enum fault_moment moment);

/* Poison that has changed proves a write to a dead block. Reports that, and returns whether the
 * block is intact. No other thread may free or reuse the block meanwhile. */
bool poison_check_block(const unsigned char *block, size_t size, enum fault_moment moment);

/* Fills a block with one of the patterns; of a huge one, only the start. */
void poison_fill(void *block, int pattern, size_t size);

#endif
