/* Reads one journal, which may be cut off, damaged, or still being written. Time and memory are in
 * proportion to the file's size, and a file past JOURNAL_LIMIT is refused. */
#ifndef GCSTRESS_JOURNAL_READER_H
#define GCSTRESS_JOURNAL_READER_H

#include "journal/lookup.h"

#define ALL_EVENTS SIZE_MAX

/* Reads a journal and keeps its `newest` events. False, with `problem` set, if there is nothing to
 * report. Either way the caller ends with process_free. */
bool process_read(struct process *process, int file, size_t newest);
void process_free(struct process *process);

#endif
