/* The environment of a stressed child. */
#ifndef GCSTRESS_CLI_LAUNCH_ENVIRONMENT_H
#define GCSTRESS_CLI_LAUNCH_ENVIRONMENT_H

#include "cli/launch/settings.h"

/* If this command runs inside a hunt, removes that hunt's variables from its own environment, so
 * that it does not take them for its user's options. */
void environment_leave_hunt(void);

/* This process's environment, in which the variables of options.def are exactly `settings`, with
 * every path absolute, and LD_PRELOAD is the library, then the allocator, then the user's own.
 * Fails if the library or the allocator cannot be found. Release it with free_strings. */
char **stressed_environment(const struct settings *settings);

/* A copy of this process's environment with no variable of options.def, and the allocator but not
 * the library in LD_PRELOAD. `allocator` may be NULL. */
char **plain_environment(const char *allocator);

/* Takes the library and the allocator out again if the command's first word, as exec finds it in
 * `folder`, is a musl executable. musl's loader would refuse to start it. */
void environment_unpreload_if_musl(char ***environment, const char *program, const char *folder);

/* Sets a variable in an environment from above; a NULL value removes it. */
void environment_set(char ***environment, const char *name, const char *value);

#endif
