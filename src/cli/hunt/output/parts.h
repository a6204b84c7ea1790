/* The pieces that the verdicts of hunt and replay share. Each has a bounded height, so that a
 * verdict fits on one screen. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_PARTS_H
#define GCSTRESS_CLI_HUNT_OUTPUT_PARTS_H

#include "cli/base/memory.h"
#include "cli/hunt/exec/trial.h"
#include "cli/hunt/plan/landmark.h"

enum { SITES_SHOWN = 4 };

/* Wraps a sentence or a few, which may hold users' text. */
PRINTF_LIKE(2) void print_paragraph(FILE *out, const char *format, ...);

void print_landmark(FILE *out, const struct landmark *landmark);

/* The last lines, under a heading; nothing if there are none. */
void print_output_end(FILE *out, const struct output *output);

/* The checked heap's fault in a run, if there is one. */
void print_fault(FILE *out, const struct trial *trial);

#endif
