/* From the journals and the output of one run to an observation. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_JOURNALS_H
#define GCSTRESS_CLI_HUNT_EXEC_JOURNALS_H

#include "cli/hunt/exec/subject.h"
#include "cli/hunt/model/observation.h"
#include "cli/read/tree.h"

/* Adds the tests, spots and programs. */
void read_journals(struct observation *observation, const struct tree *tree,
                   const struct subject *subject, const struct schedule *schedule);

/* Adds the failures, once the rest is there. A run without the library has an empty tree. Poison or
 * a crash report is no evidence if `usual`, the output of such a run, has one too. */
void read_failures(struct observation *observation, const struct tree *tree,
                   const struct output *usual);

/* NULL for no reference. */
struct known_test *test_at(const struct process *process, journal_ref ref);

static inline bool has_own_collector(const struct process *process)
{
    return (process->header.flags & (JOURNAL_RUNTIME | JOURNAL_CALLBACK)) != 0;
}

#endif
