/* Everything that is written from the table of subcommands, which ends in NULL. */
#ifndef GCSTRESS_CLI_USAGE_PAGES_H
#define GCSTRESS_CLI_USAGE_PAGES_H

#include "cli/usage/subcommand.h"

#include <stdio.h>

#define PURPOSE "run a program with a collection at each multiple of a number of allocated bytes"

#define SIZES_EXPLAINED                                                                            \
    "A SIZE is a number of bytes, such as 4096, 0x1000, 4k, 4KiB or 1.5M; units are powers of "    \
    "1024."

#define VARIABLES_EXPLAINED                                                                        \
    "Each option of the library is also a variable, as --per-site is STRESS_PER_SITE; the flag "   \
    "comes first."

/* The flags that stand in place of a subcommand. */
extern const struct flag lone_flags[];

void print_overview(FILE *out, const struct subcommand *const *subcommands);
void print_help(FILE *out, const struct subcommand *subcommand);

/* gcstress(1), in roff. */
void print_manual(FILE *out, const struct subcommand *const *subcommands);

/* A script for bash. */
void print_completion(FILE *out, const struct subcommand *const *subcommands);

#endif
