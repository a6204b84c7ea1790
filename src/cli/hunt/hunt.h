/* gcstress hunt and gcstress replay.
 *
 *     model/     schedules, observations, failures and findings, as plain data
 *     search/    which runs to make, and what they prove; it meets the world through an observer
 *     exec/      the observer that runs the command: its processes, input, output and time limits
 *     diagnose/  from a plan to the object, its holder and the suspects
 *     plan/      the plan's file, and finding its sites again in changed code
 *     output/    progress, and the verdict as text, JSON and JUnit */
#ifndef GCSTRESS_CLI_HUNT_HUNT_H
#define GCSTRESS_CLI_HUNT_HUNT_H

#include "cli/usage/subcommand.h"

extern const struct subcommand hunt_subcommand, replay_subcommand;

#endif
