#include "cli/hunt/exec/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void descendants_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* A child keeps its pid until it is reaped, so a signal that follows cannot reach a stranger. */
static bool has_child(idtype_t type, pid_t pid)
{
    siginfo_t unused;
    return waitid(type, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Not every kernel lists a process's children, but each lists the processes. */
static size_t kill_children(void)
{
    DIR *processes = opendir("/proc");
    if (processes == NULL)
        return 0;
    size_t killed = 0;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && has_child(P_PID, pid) && kill(pid, SIGKILL) == 0)
            killed++;
    }
    closedir(processes);
    return killed;
}

void descendants_end(void)
{
    /* Each round's deaths bring up the next generation. */
    for (size_t killed; has_child(P_ALL, 0) && (killed = kill_children()) > 0;)
        while (killed-- > 0)
            wait(NULL);
}
