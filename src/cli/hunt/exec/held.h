/* A process that waits at its start, as /proc shows it: all that it takes to start it afresh. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_HELD_H
#define GCSTRESS_CLI_HUNT_EXEC_HELD_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct held_process {
    char *program, *folder;
    char **arguments, **environment; /* each ends in NULL */
    struct rlimit limits[RLIM_NLIMITS];
};

/* False if it cannot be read, or if it is confined otherwise than this process, since a copy would
 * then escape from its sandbox. Either way the caller ends with held_process_free. */
bool held_process_read(struct held_process *process, pid_t pid);

/* Leaves it all zero. */
void held_process_free(struct held_process *process);

#endif
