/* gcstress run: one run under stress, which never passes if nothing was stressed. */
#ifndef GCSTRESS_CLI_RUN_RUN_H
#define GCSTRESS_CLI_RUN_RUN_H

#include "cli/usage/subcommand.h"

extern const struct subcommand run_subcommand;

#endif
