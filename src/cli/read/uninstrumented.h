/* The programs that the processes of a tree started, and that cannot have loaded the library. */
#ifndef GCSTRESS_CLI_READ_UNINSTRUMENTED_H
#define GCSTRESS_CLI_READ_UNINSTRUMENTED_H

#include "cli/launch/settings.h"
#include "cli/read/tree.h"

struct uninstrumented {
    const struct member *starter; /* NULL for the command's own first program */
    char *path;                   /* absolute, with links resolved if the file is still there */
    const char *runtime;          /* as unforced_runtime gives it, or "musl", or NULL */
    char *reason;                 /* one line that names the program, and what to do */
    bool replaced;                /* the starter became this program */
    bool is_harmless; /* the starter only gave a child an environment of its own, as many do */
};

struct uninstrumented_list {
    struct uninstrumented *items; /* in order of their starters */
    size_t count;
};

/* Leaves out those whose path --program does not match. */
struct uninstrumented_list uninstrumented_in(const struct tree *tree,
                                             const struct settings *settings);

/* Adds the command's first word, as exec finds it in `folder`, if it cannot load the library. */
void uninstrumented_add_command(struct uninstrumented_list *list, const char *program,
                                const char *folder);
void uninstrumented_free(struct uninstrumented_list *list);

/* Whether a member ended by becoming one of them. */
bool became_uninstrumented(const struct uninstrumented_list *list, const struct member *member);

#endif
