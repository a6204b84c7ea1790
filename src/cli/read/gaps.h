/* The reasons why a run that passed may still prove nothing: a runtime that cannot be stressed, a
 * record that is incomplete, and a program that never loaded the library (uninstrumented.h). */
#ifndef GCSTRESS_CLI_READ_GAPS_H
#define GCSTRESS_CLI_READ_GAPS_H

#include "cli/read/tree.h"
#include "cli/read/uninstrumented.h"

/* A runtime in this process whose collector gcstress cannot force, such as "the JVM" or "Go", as a
 * static string; NULL if there is none. */
const char *unforced_runtime(const struct process *process);

/* Whether some child could not reach the library or the journals, as after a change of user. */
bool has_lost_child(const struct tree *tree);

/* NULL if every journal is whole and the checked heap checked every block. Else a clause in lower
 * case, which the caller frees. */
char *why_incomplete(const struct tree *tree);

#endif
