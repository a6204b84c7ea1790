/* Everything that is derived from the table of subcommands: the parser, --help, the manual page and
 * the completion script. Where a function returns a string or an array, the caller frees it. */
#ifndef GCSTRESS_CLI_USAGE_USAGE_H
#define GCSTRESS_CLI_USAGE_USAGE_H

#include "cli/usage/subcommand.h"

#include <stdio.h>

/* Fills `invocation` and the values of the subcommand's own flags. False if the user asked for
 * help. A mistake ends the command with one line that names it.
 *
 * A setting comes from its flag, else from its variable, else from the subcommand's default.
 * Flags cannot be abbreviated, so that adding one breaks no script. */
bool parse_arguments(const struct subcommand *subcommand, char **arguments,
                     struct invocation *invocation);

/* `subcommands` ends in NULL. The manual is gcstress(1) in roff, and the completion is for bash. */
void print_overview(FILE *out, const struct subcommand *const *subcommands);
void print_help(FILE *out, const struct subcommand *subcommand);
void print_manual(FILE *out, const struct subcommand *const *subcommands);
void print_completion(FILE *out, const struct subcommand *const *subcommands);

/* The rest is shared by the files of this folder. */

#define PURPOSE "force garbage collections to find bugs in native extensions, VMs and allocators"

#define SIZES_EXPLAINED                                                                            \
    "A SIZE is a number of bytes, such as 4096, 0x1000, 4k, 4KiB or 1.5M; units are powers of "    \
    "1024."

#define VARIABLES_EXPLAINED                                                                        \
    "Each option of the library is also a variable: --per-site is STRESS_PER_SITE. If both are "   \
    "given, the flag wins."

extern const struct flag allocator_flag, help_flag;

/* The flags that are given without a subcommand, such as --version. */
extern const struct flag top_level_flags[];

/* A flag that a subcommand accepts. `flag.value` is set for one of the subcommand's own, `row` for
 * an option of the library, and neither for --allocator and --help. */
struct accepted_flag {
    struct flag flag;
    const struct option_row *row;
};

/* The array ends with an entry that has no name. */
struct accepted_flag *accepted_flags(const struct subcommand *subcommand);

/* An option of the library as a flag, with the library's default. */
struct flag option_flag(const struct option_row *row);

/* "-o, --output FILE" */
char *flag_term(const struct flag *flag);

/* The flag's meaning, followed by the words that it accepts and by its default. */
char *flag_explanation(const struct flag *flag);

/* "text, json or trace" */
char *either_of(const char *const *words);

/* "[OPTIONS] PLAN [-- COMMAND]" */
char *synopsis_of(const struct subcommand *subcommand);

#endif
