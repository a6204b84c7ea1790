/* Starts a child process, and learns whether its exec succeeded. */
#ifndef GCSTRESS_CLI_BASE_SPAWN_H
#define GCSTRESS_CLI_BASE_SPAWN_H

#include <sys/types.h>

/* Forks, and calls `exec_in_child` in the child. That returns only on failure, with an errno value.
 * Returns the child's pid, or -1 with errno set to that value once the child is gone. */
pid_t spawn(int (*exec_in_child)(const void *data), const void *data);

#endif
