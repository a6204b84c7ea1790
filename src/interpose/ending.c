#include "interpose/ending.h"

#include "core/thread.h"
#include "journal/launches.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/message.h"

#include <stdio.h>
#include <unistd.h>

/* How a function that starts a program takes it, as a hook's data. With neither of the last two,
 * the environment is taken to be the process's own. */
enum { BY_PATH = 0, BY_NAME = 1, BY_DESCRIPTOR = 2, EXEC_ENVIRONMENT = 4, SPAWN = 8 };

static void (*announce)(const int *status);

static void before_exit(struct call *call)
{
    announce(&(int){(int)call->arguments[0]});
}

/* It forks, and its caller then ends inside libc. */
static void before_daemon(struct call *call)
{
    (void)call;
    announce(&(int){0});
}

static void record_launch(struct call *call)
{
    uintptr_t how = call->hook->data;

    /* A signal handler may have interrupted the library, and a bare clone has no journal yet. */
    if (how & BY_DESCRIPTOR || this_thread.uncounted || *process_generation == 0)
        return;

    const char *program = (const char *)call->arguments[how & SPAWN ? 1 : 0];
    char **environment = how & SPAWN              ? (char **)call->arguments[5]
                         : how & EXEC_ENVIRONMENT ? (char **)call->arguments[2]
                                                  : environ;
    uncounted_begin();
    journal_launch(program, how & BY_NAME, !(how & SPAWN), environment);
    uncounted_end();
}

static void before_exec(struct call *call)
{
    record_launch(call);
    announce(NULL);
}

static void before_fclose(struct call *call)
{
    /* A forked child that closes it is a daemon, and someone waits for the end of that pipe. */
    if ((FILE *)call->arguments[0] == stderr && !journal_has_flag(JOURNAL_FORKED))
        message_keep_open();
}

// clang-format off
#define HOOK(function, before) {#function, .on_entry = (before), .reach = REACH_POINTERS}
#define START(function, how) {#function, .on_entry = (how) & SPAWN ? record_launch : before_exec, \
                              .data = (how), .reach = REACH_POINTERS}

static struct hook hooks[] = {
    HOOK(_exit, before_exit), HOOK(_Exit, before_exit), HOOK(quick_exit, before_exit),
    HOOK(daemon, before_daemon),
    START(execl, BY_PATH),  START(execv, BY_PATH),  START(execve, BY_PATH | EXEC_ENVIRONMENT),
    START(execlp, BY_NAME), START(execvp, BY_NAME), START(execvpe, BY_NAME | EXEC_ENVIRONMENT),
    START(execle, BY_PATH), START(execveat, BY_DESCRIPTOR), START(fexecve, BY_DESCRIPTOR),
    START(posix_spawn, BY_PATH | SPAWN), START(posix_spawnp, BY_NAME | SPAWN),
    HOOK(fclose, before_fclose), /* last, so that it can be left out */
};
// clang-format on

void ending_start(void (*leaving)(const int *status), bool keep_stderr)
{
    announce = leaving;
    hooks_resolve(hooks, COUNT_OF(hooks) - !keep_stderr, NULL);
}

void ending_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
}
