/* gcstress report: what a folder of journals holds, for a person or for a tool. */
#ifndef GCSTRESS_CLI_REPORT_REPORT_H
#define GCSTRESS_CLI_REPORT_REPORT_H

#include "cli/usage/subcommand.h"

extern const struct subcommand report_subcommand;

#endif
