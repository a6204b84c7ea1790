/* Usage: start_many TIMES PROGRAM [VARIABLE=VALUE...]
 * Prints the microseconds that it takes to start the program and wait for it. */
#include "timing.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    int times = atoi(argv[1]);
    double started = now_ns();
    for (int i = 0; i < times; i++) {
        pid_t child;
        int status;

        if (posix_spawn(&child, argv[2], NULL, NULL, (char *[]){argv[2], NULL}, argv + 3) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            return 1;
    }
    printf("%.1f\n", (now_ns() - started) / 1000 / times);
    return 0;
}
