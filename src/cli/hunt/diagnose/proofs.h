/* What run and report show of verifiers' faults and of crashes. The checked heap shows its own. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_PROOFS_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_PROOFS_H

#include "journal/reader.h"

#include <jansson.h>
#include <stdio.h>

/* Each with its advice. Faults of one class with one first suspect are shown once. */
void print_diagnoses(FILE *out, const struct process *process, bool with_crashes);

/* An array of objects with a hunt's members for a finding, and "evidence", "test" and "signal". */
json_t *diagnoses_json(const struct process *process);

#endif
