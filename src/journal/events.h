/* The collections of a journal on disk, as a ring of blocks: once the file has no room for another
 * block, or they reach JOURNAL_EVENTS_LIMIT, the newest event replaces the oldest. */
#ifndef GCSTRESS_JOURNAL_EVENTS_H
#define GCSTRESS_JOURNAL_EVENTS_H

#include "journal/format.h"

/* Gives `event` its number and its time, and stores it. NULL if there is nowhere to. */
struct journal_event *event_begin(struct journal_event *event);

/* The slot is left alone if it has since passed to another number. */
void event_end(struct journal_event *slot, uint64_t number);
void event_cancel(struct journal_event *slot, uint64_t number);

void events_forked(void);

#endif
