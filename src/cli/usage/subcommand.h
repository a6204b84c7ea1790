/* A subcommand, declared once. Its parsing, --help, manual and completion all come from here. */
#ifndef GCSTRESS_CLI_USAGE_SUBCOMMAND_H
#define GCSTRESS_CLI_USAGE_SUBCOMMAND_H

#include "cli/launch/settings.h"

#include <stdbool.h>
#include <stdint.h>

enum flag_type {
    FLAG_SWITCH, /* takes no value */
    FLAG_TEXT,
    FLAG_FILE,
    FLAG_FOLDER,
    FLAG_WORD,   /* one of `words`, in any letter case; `number` is its place among them */
    FLAG_NUMBER, /* from `least` to `most` */
};

struct flag_value {
    bool given;
    const char *text; /* as typed, else the fallback, else NULL */
    uint64_t number;
};

/* A table of flags ends with a row that has no name. */
struct flag {
    const char *name; /* without the hyphens */
    char letter;      /* or 0 */
    enum flag_type type;
    const char *value_name;   /* as in "FILE" */
    const char *const *words; /* ends in NULL; other types only offer them for completion */
    uint64_t least, most;
    const char *fallback; /* parsed like a typed value; or NULL */
    const char *meaning;  /* whole sentences */
    struct flag_value *value;
};

/* What the user typed, once every value has been checked. */
struct invocation {
    const char *operand; /* NULL unless the subcommand takes one */
    char **command;      /* ends in NULL; NULL if none was given */
    struct settings settings;
};

enum command_use { COMMAND_NONE, COMMAND_OPTIONAL, COMMAND_REQUIRED };

/* A row of a list in the help. The list ends with a row that has no term. */
struct definition {
    const char *term, *meaning;
};

enum { FLAG_TABLES = 2 };

struct subcommand {
    const char *name;
    const char *summary;     /* one short sentence */
    const char *description; /* plain paragraphs with "\n" between them; they are wrapped */

    const char *operand; /* the one word that it requires, as in "PLAN"; or NULL */
    bool operand_is_folder;
    enum command_use command;
    const struct flag *flags[FLAG_TABLES];

    /* Takes --allocator and the rows of options.def as flags, and reads their variables. */
    bool takes_settings;
    const char *const *withheld; /* options that it sets itself and so refuses; ends in NULL */
    struct settings defaults;    /* where they differ from the library's */

    const struct definition *examples; /* a command line, and what it does */
    const struct definition *statuses;

    int failure_status;
    int (*main)(struct invocation *invocation);
};

extern const struct subcommand run_subcommand, report_subcommand;

#endif
