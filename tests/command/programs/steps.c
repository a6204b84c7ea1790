/* Does what its arguments say, in order:
 *   take N       N requests of 1000 bytes
 *   thread NAME  a thread of that name makes 8 such requests
 *   task NAME    so does a task
 *   at SCRIPT    line 14 of that script accounts for one
 *   pass NAME    a test of that name makes 8 such requests, and passes
 *   fail NAME    the same, and it fails
 *   wait         prints its pid, and waits for a line
 *   crash, exit N, exec PROGRAM ... */
#include "gcstress.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OPTIONAL(function) ((__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))

enum { REQUEST = 1000, NAMED_REQUESTS = 8, FATAL_COLLECTION = 7, SCRIPT_LINE = 14 };

static void *volatile block;

static inline __attribute__((always_inline)) void take_one(void)
{
    void *taken = malloc(REQUEST); /* the site */
    block = taken;
    free(taken);
}

__attribute__((noinline)) static void take(long count)
{
    for (long i = 0; i < count; i++)
        take_one();
}

static void *as_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    take(NAMED_REQUESTS);
    return NULL;
}

static void as_task(const char *name)
{
    struct gcstress_task *task = OPTIONAL(gcstress_task_new)(name);
    __typeof__(gcstress_task_enter) *enter = OPTIONAL(gcstress_task_enter);
    enter(task);
    take(NAMED_REQUESTS);
    enter(NULL);
}

/* For STRESS_CALLBACK. */
void idle(const struct gcstress_event *event, void *data)
{
    (void)event, (void)data;
}

void killed_inside(const struct gcstress_event *event, void *data)
{
    static int calls;
    (void)event, (void)data;
    if (++calls == FATAL_COLLECTION)
        raise(SIGKILL);
}

static void as_test(const char *name, int passes)
{
    OPTIONAL(gcstress_test_begin)(name);
    take(NAMED_REQUESTS);
    if (!passes)
        OPTIONAL(gcstress_test_explain)("expected 1, got 2");
    OPTIONAL(gcstress_test_end)(passes);
}

static void wait_for_line(void)
{
    char line[32];
    int length = snprintf(line, sizeof line, "%d\n", getpid());
    if (write(STDOUT_FILENO, line, (size_t)length) < 0 || read(STDIN_FILENO, line, sizeof line) < 0)
        abort();
}

static int is(const char *word, const char *step)
{
    return strcmp(word, step) == 0;
}

int main(int count, char **words)
{
    pthread_t thread;
    for (int i = 1; i < count; i++) {
        const char *step = words[i];
        if (is(step, "take"))
            take(strtol(words[++i], NULL, 10));
        else if (is(step, "thread") && !pthread_create(&thread, NULL, as_thread, words[++i]))
            pthread_join(thread, NULL);
        else if (is(step, "task"))
            as_task(words[++i]);
        else if (is(step, "pass") || is(step, "fail"))
            as_test(words[++i], is(step, "pass"));
        else if (is(step, "at"))
            OPTIONAL(gcstress_account_at)(REQUEST, words[++i], SCRIPT_LINE);
        else if (is(step, "wait"))
            wait_for_line();
        else if (is(step, "crash"))
            raise(SIGSEGV);
        else if (is(step, "exit"))
            return (int)strtol(words[i + 1], NULL, 10);
        else if (is(step, "exec"))
            return execvp(words[i + 1], words + i + 1);
    }
    return 0;
}
