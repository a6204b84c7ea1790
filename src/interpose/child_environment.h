/* The environment of a program that this process starts.
 *
 * Launchers such as tox and `env -i` clear the environment. In a hunt, LD_PRELOAD and the library's
 * variables are therefore put back. A variable that the launcher sets is never changed, and an
 * environment that another gcstress has prepared is left alone. The library in the new program
 * hides what was put back, so that the program sees only what it was given.
 *
 * Only child_environment_start allocates or takes a lock, so a child of vfork may call the rest. */
#ifndef GCSTRESS_INTERPOSE_CHILD_ENVIRONMENT_H
#define GCSTRESS_INTERPOSE_CHILD_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* Remembers the variables, before the program can change them. Returns whether it hid any. */
bool child_environment_start(void);

struct child_environment {
    char *const *given; /* by the launcher; may be NULL */
    const char *test;   /* the name of the test that the program belongs to, or NULL */
    bool is_followed;   /* the library and its variables are put back */
    bool is_unloadable; /* the program cannot load the library, which is taken out instead */
};

/* Whether the library is put back into this environment. It is not outside a hunt, nor if the
 * environment belongs to a nested gcstress. */
bool hunt_follows_child(char *const *given);

/* Whether the user that this process now runs as can load the library and keep a journal. */
bool child_can_reach_library(void);

bool preloads_library(char *const *environment);

/* The bytes that the changed environment needs; 0 if the given one will do. */
size_t child_environment_size(const struct child_environment *child);

/* Builds the environment in `room`, of that size. It shares strings with the given one. */
char **child_environment_build(const struct child_environment *child, void *room, size_t size);

#endif
