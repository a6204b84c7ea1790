/* What run shows of a tree of processes once the command has ended. */
#ifndef GCSTRESS_CLI_RUN_SUMMARY_H
#define GCSTRESS_CLI_RUN_SUMMARY_H

#include "cli/read/unseen.h"

#include <stdio.h>

/* The totals, and a row for each process, or for each program where the processes are many. */
void print_tree(FILE *out, const struct tree *tree);

/* What the library left out and why, each note once. */
void print_notes(const struct tree *tree);

#define NOT_STRESSED "not stressed: "

/* The first few unseen programs, each once, but for one that `verdict` names. That may be NULL. */
void print_unseen(const struct unseen_list *unseen, const char *verdict);

#endif
