/* What run shows of a tree of processes once the command has ended. */
#ifndef GCSTRESS_CLI_RUN_SUMMARY_H
#define GCSTRESS_CLI_RUN_SUMMARY_H

#include "cli/read/uninstrumented.h"

#include <stdio.h>

/* The totals, and a row for each process, or for each program where the processes are many. */
void print_tree(FILE *out, const struct tree *tree);

/* The library's notes on what it could not do. Processes with the same notes share a line. */
void print_notes(const struct tree *tree);

#define NOT_STRESSED "not stressed: "

/* Names the first few programs that never loaded the library. It leaves out the one that `verdict`
 * already names; `verdict` may be NULL. */
void print_uninstrumented(const struct uninstrumented_list *uninstrumented, const char *verdict);

#endif
