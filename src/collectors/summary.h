/* The line that a process ends with: its totals, and why anything was not stressed. */
#ifndef GCSTRESS_COLLECTORS_SUMMARY_H
#define GCSTRESS_COLLECTORS_SUMMARY_H

/* Async-signal-safe. Call it once. */
void summary_write(void);

#endif
