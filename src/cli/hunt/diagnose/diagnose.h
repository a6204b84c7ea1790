/* From a finding's plan to its object, its holder and its suspects. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_DIAGNOSE_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_DIAGNOSE_H

#include "cli/hunt/model/verdict.h"

/* Runs the plan with the dear checks, and gives the finding the fullest diagnosis. That never costs
 * the finding itself. Then marks it if a suppression names one of its suspects. */
void diagnose_finding(struct finding *finding, struct observer *observer);

#endif
