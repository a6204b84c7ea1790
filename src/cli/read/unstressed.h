/* Whether a tree of processes was stressed, and if not, why.
 *
 * Where any process has a runtime or a callback, only those collections count: purging the shell
 * that started Ruby proves nothing. */
#ifndef GCSTRESS_CLI_READ_UNSTRESSED_H
#define GCSTRESS_CLI_READ_UNSTRESSED_H

#include "cli/launch/settings.h"
#include "cli/read/tree.h"

/* The words for a process that never reached exit, in a run that passed. */
#define NO_EXIT_SEEN "never called exit, so it may have become a program that kept no journal"

/* Whether only the collections of runtimes and callbacks count in this run. */
bool purges_prove_nothing(const struct tree *tree, const struct settings *settings);

/* A process's collections that count, given that answer. */
uint64_t stress_of(const struct process *process, bool without_purges);

/* NULL if any collection counts. Else the reason and what to do about it, as one line in lower
 * case that the caller frees. `program` is the command's first word, as exec would find it from
 * this process's working folder. */
char *why_unstressed(const struct tree *tree, const struct settings *settings, const char *program);

#endif
