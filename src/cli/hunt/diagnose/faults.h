/* Turns the faults and crashes that a process recorded into diagnoses. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_FAULTS_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_FAULTS_H

#include "cli/hunt/model/diagnosis.h"
#include "journal/reader.h"

/* The next one from `*cursor`, which starts at 0; NULL after the last. It lasts until exit. */
const struct diagnosis *next_diagnosis(const struct process *process, size_t *cursor);

/* The frame of a site or of any other return address, as a suspect is given. */
struct code_frame code_frame_at(const struct process *process, const struct journal_module *module,
                                uint64_t return_address);

/* Adds a suspect, unless there are enough or its function is already among them. */
void add_suspect(struct diagnosis *diagnosis, const struct code_frame *frame);

#endif
