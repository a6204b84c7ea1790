/* The options of options.def: their values in this process, and the parser that the library and
 * the command share. Parsing allocates nothing through malloc and reads no locale. */
#ifndef GCSTRESS_CORE_OPTIONS_H
#define GCSTRESS_CORE_OPTIONS_H

#include "platform/compiler.h"
#include "platform/text.h"

#include <stdbool.h>
#include <stdint.h>

#define OPTION_PREFIX "STRESS_"

/* Journals store these numbers. */
enum kind { KIND_MAJOR, KIND_MINOR, KIND_PROMOTE, KIND_COMPACT, KIND_STEP, KIND_EMERGENCY, KINDS };
#define KIND_BIT(kind) (1u << (kind))
extern HIDDEN const char *const kind_names[KINDS + 1];

enum { POISON_AUTO, POISON_ON, POISON_OFF };
enum { VERIFY_OFF, VERIFY_ON, VERIFY_FULL };
enum { CHECK_PACED, CHECK_FULL };
enum { SUMMARY_AUTO, SUMMARY_ALWAYS, SUMMARY_NEVER };
enum { DEPTH_LIMIT = 64, STATUS_REFUSED = 125 };

/* The types of options. Unset text is NULL, and a word is stored as its index in option_words. */
enum option_type {
    OPTION_SIZE,
    OPTION_LIMIT,    /* a size; UINT64_MAX when unset */
    OPTION_NUMBER,   /* any 64 bits */
    OPTION_COUNT,    /* 0 when unset or "off" */
    OPTION_DEPTH,    /* 1 to DEPTH_LIMIT */
    OPTION_FRACTION, /* in units of 1 / FRACTION_ONE */
    OPTION_COLLECTOR,
    OPTION_KIND,
    OPTION_SWITCH,
    OPTION_POISON,
    OPTION_VERIFY,
    OPTION_CHECK,
    OPTION_SUMMARY,
    OPTION_TEXT,
    OPTION_FOLDER,
    OPTION_CALLBACK,
    OPTION_SITES,
};

union option_value {
    uint64_t number;
    const char *text; /* OPTION_TEXT and the types after it */
};

/* As in options.factor.number and options.journal.text. */
struct options {
#define OPTION(field, ...) union option_value field;
#include "core/options.def"
#undef OPTION
};

struct option_row {
    const char *field, *variable;
    enum option_type type;
    const char *value_name, *fallback, *meaning;
};

enum { OPTION_ROWS = sizeof(struct options) / sizeof(union option_value) };

extern HIDDEN struct options options;
extern HIDDEN const struct option_row option_rows[OPTION_ROWS];

/* The words that STRESS_COLLECTOR accepts, "auto" first, ending in NULL. Call before parsing. */
void options_name_collectors(const char *const *names);

/* The words that an option accepts, ending in NULL; NULL if it takes something else. */
const char *const *option_words(const struct option_row *row);

/* Reads a value as a person typed it; blank means the default. On failure it appends to `error` a
 * line with `label`, the value and what is accepted. A site list is checked too, even in a file. */
bool option_parse(const struct option_row *row, const char *label, const char *typed,
                  union option_value *value, struct text *error);

/* Appends such a line, for a value that proves wrong only when it is used. */
void option_refuse(struct text *error, const char *label, const char *typed, const char *cause);

/* Fills `options` from an environment, and stops at the first value that it refuses. */
bool options_read(char *const *environment, struct text *error);

#endif
