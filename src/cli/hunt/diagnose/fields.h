/* The name of a word in a struct or in a static variable, from debug information.
 *
 * Nothing records the type of a block, so it is inferred. Where more than one answer fits, there is
 * none. Results last until exit. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_FIELDS_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_FIELDS_H

#include "cli/heap/stacks.h"

struct field {
    const char *name;      /* as in "writer.stream" or "cache[3]"; NULL if it is not known */
    const char *structure; /* as in "label_t" or "struct box"; NULL for a variable */
    bool has_types;        /* whether the code had debug information */
};

struct field field_of_variable(struct location word);

/* `code` is a function that takes the struct, if one is known, and `made` the stack that allocated
 * it. `size` is 0 if it is not known. */
struct field field_of_block(struct location code, const struct stack *made, uint64_t size,
                            uint64_t offset);

#endif
