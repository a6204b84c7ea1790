#include "cli/base/spawn.h"

#include "cli/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t spawn(int (*exec_in_child)(const void *data), const void *data)
{
    /* A successful exec closes the pipe with nothing in it. */
    int errors[2], error;
    pid_t child = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        fail("cannot start a process: %m");
    if (child == 0) {
        error = exec_in_child(data);
        _exit(write(errors[1], &error, sizeof error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }

    close(errors[1]);
    bool failed = TEMP_FAILURE_RETRY(read(errors[0], &error, sizeof error)) == sizeof error;
    close(errors[0]);
    if (!failed)
        return child;
    waitpid(child, NULL, 0);
    errno = error;
    return -1;
}
