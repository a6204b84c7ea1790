/* Starts copies of itself by vfork and by posix_spawn with an empty environment,
   and reads a shell's merged stdout and stderr through popen. */
#include "check.h"
#include <spawn.h>
#include <sys/wait.h>

static void expect_seven(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

int main(int argc, char **argv)
{
    churn(2 * MIB);
    if (argc > 1)
        return 7;
    char *args[] = {argv[0], "child", NULL}, *empty[] = {NULL};
    pid_t child = vfork();
    if (child == 0) {
        execv(args[0], args);
        _exit(1);
    }
    expect_seven(child);
    if ((child = vfork()) == 0)
        _exit(7);
    expect_seven(child);
    CHECK(posix_spawn(&child, args[0], NULL, NULL, args, empty) == 0);
    expect_seven(child);

    char text[256] = "";
    FILE *shell = popen("exec 2>&1; /bin/echo hello", "r");
    CHECK(shell && fread(text, 1, sizeof text - 1, shell) == 6);
    CHECK(pclose(shell) == 0 && strcmp(text, "hello\n") == 0);
    churn(2 * MIB);
    return ok();
}
