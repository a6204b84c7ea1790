/* The options of one stressed run, each as the text that a person typed, or NULL if unset.
 * A struct settings owns none of its strings, so it may be copied and changed freely. */
#ifndef GCSTRESS_CLI_LAUNCH_SETTINGS_H
#define GCSTRESS_CLI_LAUNCH_SETTINGS_H

#include "core/options.h"

struct settings {
    union {
        struct {
#define OPTION(field, ...) const char *field;
#include "core/options.def"
#undef OPTION
        };
        const char *rows[OPTION_ROWS]; /* in the order of option_rows */
    };
    const char *allocator; /* a name from allocator_names, or a library's name or path */
    bool judges_leaks;     /* under --leaks fail, where the marking at exit counts as stress */
};

/* NULL if the library accepts this value. Else a line that names `label`, the value and what is
 * accepted, which the caller frees. */
char *setting_refusal(const struct option_row *row, const char *label, const char *typed);

/* The values that the library will read, as in settings_parsed(&settings).factor.number.
 * Fails on one that it would refuse. */
struct options settings_parsed(const struct settings *settings);

/* The word that the collector's setting stands for, such as "auto". */
const char *collector_name(const struct settings *settings);

#endif
