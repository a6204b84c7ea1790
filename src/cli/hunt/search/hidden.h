/* Failures that the command's status does not show, as in `ruby test.rb | tee log`.
 *
 * A run without the library keeps no journal and so cannot be compared. They therefore prove no
 * bug, but a hunt that has seen more of them under stress than in its survey is not clean. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_HIDDEN_H
#define GCSTRESS_CLI_HUNT_SEARCH_HIDDEN_H

#include "cli/read/tree.h"

static inline bool has_own_collector(const struct process *process)
{
    return (process->header.flags & (JOURNAL_RUNTIME | JOURNAL_CALLBACK)) != 0;
}

struct hidden_failures {
    size_t count;
    const struct process *last; /* NULL if there is none */
};

struct hidden_failures hidden_failures_in(const struct tree *tree);

#endif
