/* All the flags of a subcommand in one list: its own, those of the options, and --help. */
#ifndef GCSTRESS_CLI_USAGE_FLAGS_H
#define GCSTRESS_CLI_USAGE_FLAGS_H

#include "cli/usage/subcommand.h"

/* Has `value` if it is the subcommand's own, `row` if it is an option, and may have neither. */
struct offer {
    struct flag flag;
    const struct option_row *row;
};

extern const struct flag allocator_flag, help_flag;

/* Ends with an offer that has no name. The caller frees it. */
struct offer *offers_of(const struct subcommand *subcommand);

/* An option as a flag, with the library's default. */
struct flag option_flag(const struct option_row *row);

/* "-o, --output FILE". The caller frees it. */
char *flag_term(const struct flag *flag);

/* The meaning, with the words that it accepts and its default. The caller frees it. */
char *flag_explanation(const struct flag *flag);

/* "text, json or trace". The caller frees it. */
char *either_of(const char *const *words);

/* "[OPTIONS] PLAN [-- COMMAND]". The caller frees it. */
char *synopsis_of(const struct subcommand *subcommand);

#endif
