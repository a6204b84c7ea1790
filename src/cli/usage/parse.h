/* From a subcommand's arguments to an invocation. A flag is never abbreviated, so that a new one
 * breaks no script. A mistake ends the command with one line that names it. */
#ifndef GCSTRESS_CLI_USAGE_PARSE_H
#define GCSTRESS_CLI_USAGE_PARSE_H

#include "cli/usage/subcommand.h"

/* Also fills the values of the subcommand's own flags. False if the user asked for help.
 * A setting comes from its flag, else its variable, else the subcommand's default. */
bool parse_arguments(const struct subcommand *subcommand, char **arguments,
                     struct invocation *invocation);

#endif
