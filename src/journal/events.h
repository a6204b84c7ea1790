/* The record of each collection in a journal on disk. The events form a ring of blocks: once the
 * file has no room for another block, or they reach JOURNAL_EVENTS_LIMIT, the newest replaces the
 * oldest. */
#ifndef GCSTRESS_JOURNAL_EVENTS_H
#define GCSTRESS_JOURNAL_EVENTS_H

#include "journal/format.h"

/* Gives `event` its number and its time, and stores it. Returns its slot, or NULL if there is
 * none. */
struct journal_event *event_begin(struct journal_event *event);

/* These do nothing to a slot that the ring has since reused for another event. */
void event_end(struct journal_event *slot, uint64_t number);
void event_cancel(struct journal_event *slot, uint64_t number);

void events_forked(void);

#endif
