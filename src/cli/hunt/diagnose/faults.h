/* Turns the faults and crashes that a process recorded into diagnoses. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_FAULTS_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_FAULTS_H

#include "cli/hunt/diagnose/frames.h"

/* The next one from `*cursor`, which starts at 0; NULL after the last. It lasts until exit. */
const struct diagnosis *next_diagnosis(const struct process *process, size_t *cursor);

/* Whether a verifier or the checked heap proved a fault. It reads no debug information. */
bool has_proof(const struct process *process);

#endif
