/* Runs a command as if gcstress were not there. It shares our descriptors, process group and
 * terminal, gets the signals that are sent to us, and does not outlive us. */
#ifndef GCSTRESS_CLI_RUN_CHILD_H
#define GCSTRESS_CLI_RUN_CHILD_H

#include <sys/types.h>

/* A shell reports a child's death by a signal as this plus its number. */
enum { SHELL_SIGNAL_BASE = 128 };

enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

struct child {
    pid_t pid;
    int status; /* as from waitpid */
};

/* Returns once the command has ended. If it cannot start, says so and exits as env does. */
struct child child_run(char **command, char **environment);

/* Ends this process by the signal that ended the child, and leaves no core of its own. */
_Noreturn void die_by(int number);

#endif
