/* gcstress hunt and gcstress replay. Each folder uses only those after it:
 *
 *     show/    verdicts, and JUnit
 *     plan/    the plan's file, and finding its sites again in changed code
 *     search/  which schedules to run, what a failure proves, and the reduction
 *     run/     one run of the command: its input, output, time limit, processes and sites */
#ifndef GCSTRESS_CLI_HUNT_HUNT_H
#define GCSTRESS_CLI_HUNT_HUNT_H

#include "cli/usage/subcommand.h"

extern const struct subcommand hunt_subcommand, replay_subcommand;

#endif
