/* Usage: starter WAY PROGRAM [bare]
 * Allocates, then starts the program from / in that way, with no environment if "bare". */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;

static void execute(const char *way, char **words, char **environment)
{
    if (strcmp(way, "execl") == 0)
        execl(words[0], words[0], NULL);
    else if (strcmp(way, "execlp") == 0)
        execlp(words[0], words[0], NULL);
    else if (strcmp(way, "execle") == 0)
        execle(words[0], words[0], NULL, environment);
    else if (strcmp(way, "execv") == 0)
        execv(words[0], words);
    else if (strcmp(way, "execvp") == 0)
        execvp(words[0], words);
    else if (strcmp(way, "execvpe") == 0)
        execvpe(words[0], words, environment);
    else
        execve(words[0], words, environment);
    _exit(1);
}

int main(int count, char **arguments)
{
    const char *way = arguments[1];
    char *words[] = {arguments[2], NULL}, **environment = count > 3 ? NULL : environ;
    pid_t pid = 0;
    int status = 1;

    block = malloc(1 << 20);
    if (chdir("/") != 0)
        return 1;
    if (strcmp(way, "posix_spawn") == 0)
        posix_spawn(&pid, words[0], NULL, NULL, words, environment);
    else if (strcmp(way, "posix_spawnp") == 0)
        posix_spawnp(&pid, words[0], NULL, NULL, words, environment);
    else if ((pid = fork()) == 0)
        execute(way, words, environment);
    return waitpid(pid, &status, 0) != pid || status != 0;
}
