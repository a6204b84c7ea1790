/* A schedule under which the command has failed, and the evidence that the schedule is why. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_FINDING_H
#define GCSTRESS_CLI_HUNT_SEARCH_FINDING_H

#include "cli/hunt/search/baseline.h"

/* Owns its sites and its witness. All zero, it is no finding. */
struct finding {
    struct schedule schedule; /* `everywhere` only if no list of sites will do */
    struct ending ending;
    struct tally tally;   /* under this very schedule */
    struct trial witness; /* a run that ended so */
    size_t first_sites;   /* before any reduction */
    bool is_reduced;      /* nothing cut the reduction short */
    bool fails_under_major;
};

/* Takes over a trial that failed, with the sites at which it collected. */
struct finding finding_from(struct trial *failed);
void finding_free(struct finding *finding);

/* Frees `kept`, and moves a finding into it. */
void finding_keep(struct finding *kept, struct finding *finding);

/* Gives up its sites for a schedule that collects everywhere. */
void finding_widen(struct finding *finding, struct schedule everywhere);

/* A cheap first look: whether the failure comes again, and more often than without stress. If
 * another failure is the one that comes again, the finding becomes that. It repeats the
 * whole of the run that failed, and if one of those passes, `passed` takes it. */
bool finding_recurs(struct finding *finding, struct baseline *baseline, struct trial *passed);

/* Starts the tally afresh, since the runs that chose a schedule flatter it, and runs with and
 * without stress until luck is ruled out or the case is lost. Halted, it gives false. */
bool finding_prove(struct finding *finding, struct baseline *baseline);

/* The process in which the checked heap recorded a fault, or NULL. */
const struct process *finding_fault(const struct finding *finding);

#endif
