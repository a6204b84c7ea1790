/* Usage: starter WAY PROGRAM [bare | crowded]
 * Allocates, then starts the program from / in that way. "bare" gives it no environment. "crowded"
 * gives it only 5000 variables of its own, from a thread with the smallest stack. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CROWD = 5000 };

static void *volatile block;
static const char *way;
static char *words[2];

static void execute(void)
{
    if (strcmp(way, "execl") == 0)
        execl(words[0], words[0], NULL);
    else if (strcmp(way, "execlp") == 0)
        execlp(words[0], words[0], NULL);
    else if (strcmp(way, "execle") == 0)
        execle(words[0], words[0], NULL, environ);
    else if (strcmp(way, "execv") == 0)
        execv(words[0], words);
    else if (strcmp(way, "execvp") == 0)
        execvp(words[0], words);
    else if (strcmp(way, "execvpe") == 0)
        execvpe(words[0], words, environ);
    else if (strcmp(way, "fexecve") == 0)
        fexecve(open(words[0], O_RDONLY), words, environ ? environ : words + 1);
    else if (strcmp(way, "execveat") == 0)
        execveat(open("/", O_PATH), words[0], words, environ, 0);
    else
        execve(words[0], words, environ);
    _exit(1);
}

static void *start(void *result)
{
    int *status = result;
    pid_t pid = 0;

    if (strcmp(way, "system") == 0)
        *status = system(words[0]);
    else if (strcmp(way, "popen") == 0)
        *status = pclose(popen(words[0], "w"));
    else if (strcmp(way, "posix_spawn") == 0)
        posix_spawn(&pid, words[0], NULL, NULL, words, environ);
    else if (strcmp(way, "posix_spawnp") == 0)
        posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
    else if ((pid = strcmp(way, "vfork") == 0 ? vfork() : fork()) == 0) /* NOLINT(*Vfork) */
        execute(); /* NOLINT(clang-analyzer-unix.Vfork): it only calls exec */
    if (pid > 0)
        waitpid(pid, status, 0);
    return NULL;
}

static void start_crowded(int *status)
{
    static char *crowd[CROWD + 1];
    pthread_attr_t attributes;
    pthread_t thread;

    for (int i = 0; i < CROWD; i++)
        if (asprintf(&crowd[i], "OWN_%d=%d", i, i) < 0)
            return;
    environ = crowd;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, start, status) == 0)
        pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    int status = 1;

    way = arguments[1];
    words[0] = arguments[2];
    block = malloc(1 << 20);
    if (chdir("/") != 0 || (count > 3 && clearenv() != 0))
        return 1;
    if (count > 3 && strcmp(arguments[3], "crowded") == 0)
        start_crowded(&status);
    else
        start(&status);
    return status != 0;
}
