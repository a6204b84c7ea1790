#include "interpose/hooks.h"

#include "core/test.h"
#include "core/thread.h"
#include "interpose/child_environment.h"
#include "journal/launches.h"
#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/elf/program.h"
#include "platform/pages.h"
#include "platform/text.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STACK_ROOM = 2048,          /* a larger environment is built in pages of its own */
    ARGUMENT_LIMIT = 128 << 10, /* the kernel's, on one argument */
};

/* The hooked functions. Those from execv on are implemented here by way of execve and execvpe, so
 * that they can be given another environment. */
// clang-format off
#define FUNCTIONS(X) \
    X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
    X(execv) X(execvp) X(execl) X(execlp) X(execle)
#define AS_CONSTANT(name) CALL_##name,
enum function { FUNCTIONS(AS_CONSTANT) CALLS, FIRST_EMULATED = CALL_execv };
// clang-format on

static struct hook hooks[CALLS];
#define ORIGINAL(name) ((__typeof__(name) *)hooks[CALL_##name].original)

static void (*notify_leaving)(const int *status);

/* One call of a function that takes an environment. */
struct launch {
    enum function function;
    const char *program;
    char *const *arguments, *const *environment;
    int descriptor, flags; /* of fexecve and execveat */
    pid_t *pid;            /* these three are posix_spawn's */
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static bool spawns(const struct launch *launch)
{
    return launch->function == CALL_posix_spawn || launch->function == CALL_posix_spawnp;
}

static int call_original(const struct launch *launch, char *const *environment)
{
    switch (launch->function) {
    case CALL_execve:
        return ORIGINAL(execve)(launch->program, launch->arguments, environment);
    case CALL_execvpe:
        return ORIGINAL(execvpe)(launch->program, launch->arguments, environment);
    case CALL_fexecve:
        return ORIGINAL(fexecve)(launch->descriptor, launch->arguments, environment);
    case CALL_execveat:
        return ORIGINAL(execveat)(launch->descriptor, launch->program, launch->arguments,
                                  environment, launch->flags);
    default:
        return ((__typeof__(posix_spawn) *)hooks[launch->function].original)(
            launch->pid, launch->program, launch->actions, launch->attributes, launch->arguments,
            environment);
    }
}

/* It may not if a signal handler has interrupted the library, nor in a child of a bare clone, which
 * has no journal yet. */
static bool may_use_journal(void)
{
    return !this_thread.uncounted && *process_generation != 0;
}

static uint32_t launch_flags(const struct launch *launch)
{
    uint32_t flags = !spawns(launch) && journal->pid == getpid() ? JOURNAL_LAUNCH_REPLACES : 0;

    if (hunt_follows_child(NULL))
        return hunt_follows_child(launch->environment) ? flags : flags | JOURNAL_LAUNCH_NESTED;
    return preloads_library(launch->environment) ? flags : flags | JOURNAL_LAUNCH_UNPRELOADED;
}

/* Journals the launch, and returns the program's traits. It is out of line so that its large frame
 * is gone before the new environment goes on the stack. */
static NOINLINE unsigned record_launch(const struct launch *launch)
{
    char path[LAUNCH_PATH_SIZE];
    bool searched = launch->function == CALL_execvpe || launch->function == CALL_posix_spawnp;
    bool at_descriptor = launch->function == CALL_fexecve || launch->function == CALL_execveat;

    if (!launch->program || !launch_find(path, at_descriptor ? launch->descriptor : AT_FDCWD,
                                         launch->program, searched))
        return 0;

    unsigned traits = program_traits(path);
    if (may_use_journal()) {
        uncounted_begin();
        journal_launch(path, traits, launch_flags(launch));
        journal_launch_via_setuid(path, launch->arguments);
        uncounted_end();
    }
    return traits;
}

/* Decides whether the child gets the library put back, taken out, or its environment as it was
 * given. */
static struct child_environment plan_environment(char *const *given, unsigned traits)
{
    /* musl's loader refuses to start a program whose LD_PRELOAD holds a library for glibc. */
    struct child_environment child = {.given = given, .is_unloadable = traits & PROGRAM_MUSL};

    if (child.is_unloadable || !hunt_follows_child(given))
        return child;
    if (!child_can_reach_library()) {
        journal_set_flag(JOURNAL_LOST_CHILD, true);
        child.is_unloadable = true;
        return child;
    }
    child.is_followed = true;
    child.test = *process_generation != 0 ? test_current_name() : NULL;
    return child;
}

/* A child of vfork that succeeds in its exec cannot unmap what it mapped, since that is its
 * parent's memory. The parent's thread finds it here at its next launch. */
static THREAD_LOCAL struct mapping {
    void *start;
    size_t size;
} vfork_leftover;

static void release(struct mapping *mapping)
{
    if (mapping->start)
        pages_unmap(mapping->start, mapping->size);
    mapping->start = NULL;
}

/* Records the launch and makes it, with the environment that the child should have. */
static int launch_program(const struct launch *launch)
{
    int saved = errno;
    struct child_environment child = plan_environment(launch->environment, record_launch(launch));

    release(&vfork_leftover);

    size_t size = child_environment_size(&child);
    struct mapping mapping = {size > STACK_ROOM ? pages_map(size) : NULL, size};
    void *room = size == 0 || size > STACK_ROOM ? mapping.start : alloca(size);
    char *const *environment =
        room ? child_environment_build(&child, room, size) : launch->environment;

    if (!spawns(launch)) {
        notify_leaving(NULL);
        vfork_leftover = mapping;
    }
    errno = saved;

    int result = call_original(launch, environment);
    vfork_leftover.start = NULL;
    release(&mapping);
    return result;
}

static int execute(enum function function, const char *program, char *const *arguments,
                   char *const *environment)
{
    return launch_program(
        &(struct launch){function, program, arguments, .environment = environment});
}

static int hooked_execve(const char *path, char *const *arguments, char *const *environment)
{
    return execute(CALL_execve, path, arguments, environment);
}

static int hooked_execvpe(const char *name, char *const *arguments, char *const *environment)
{
    return execute(CALL_execvpe, name, arguments, environment);
}

static int hooked_execv(const char *path, char *const *arguments)
{
    return execute(CALL_execve, path, arguments, environ);
}

static int hooked_execvp(const char *name, char *const *arguments)
{
    return execute(CALL_execvpe, name, arguments, environ);
}

static int hooked_fexecve(int file, char *const *arguments, char *const *environment)
{
    return launch_program(
        &(struct launch){CALL_fexecve, "", arguments, environment, .descriptor = file});
}

static int hooked_execveat(int folder, const char *path, char *const *arguments,
                           char *const *environment, int flags)
{
    return launch_program(&(struct launch){CALL_execveat, path, arguments, environment,
                                           .descriptor = folder, .flags = flags});
}

/* Gathers the arguments on the stack, as libc's own execl does. */
static int execute_list(enum function function, const char *program, const char *first,
                        va_list rest)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(function == CALL_execlp ? CALL_execvpe : CALL_execve, program, arguments,
                   function == CALL_execle ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_CALL(name)                                                                     \
    static int hooked_##name(const char *program, const char *first, ...)                          \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(CALL_##name, program, first, rest);                              \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
DEFINE_LIST_CALL(execl)
DEFINE_LIST_CALL(execlp)
DEFINE_LIST_CALL(execle)

#define DEFINE_SPAWN_CALL(name)                                                                    \
    static int hooked_##name(                                                                      \
        pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,                \
        const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment)     \
    {                                                                                              \
        return launch_program(&(struct launch){CALL_##name, program, arguments, environment,       \
                                               .pid = pid, .actions = actions,                     \
                                               .attributes = attributes});                         \
    }
DEFINE_SPAWN_CALL(posix_spawn)
DEFINE_SPAWN_CALL(posix_spawnp)

static void add_quoted(struct text *text, const char *word)
{
    text_add(text, "'");
    for (; *word; word++)
        text_add_bytes(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(text, "'");
}

/* system and popen read `environ` themselves. So the missing variables are put back there, and for
 * good, since other threads may be reading it. The test's name is passed in a wrapper around the
 * shell command. Returns that wrapper, or an empty mapping if none is needed. */
static struct mapping prepare_shell(const char *command)
{
    int saved = errno;
    struct child_environment child = plan_environment(environ, 0);
    const char *test = child.test;

    child.test = NULL;

    size_t size = child_environment_size(&child);
    void *room = size > 0 ? pages_map(size) : NULL;
    if (room)
        environ = child_environment_build(&child, room, size);

    struct mapping wrapped = {test && command ? pages_map(ARGUMENT_LIMIT) : NULL, ARGUMENT_LIMIT};
    if (wrapped.start) {
        struct text text = text_in(wrapped.start, wrapped.size);

        text_add(&text, TEST_VARIABLE "=");
        add_quoted(&text, test);
        text_add(&text, " exec " _PATH_BSHELL " -c ");
        add_quoted(&text, command);
        text_add(&text, " sh");
        if (text.length + 1 >= text.capacity)
            release(&wrapped);
    }
    errno = saved;
    return wrapped;
}

static int hooked_system(const char *command)
{
    struct mapping wrapped = prepare_shell(command);
    int status = ORIGINAL(system)(wrapped.start ? wrapped.start : command);

    release(&wrapped);
    return status;
}

static FILE *hooked_popen(const char *command, const char *mode)
{
    struct mapping wrapped = prepare_shell(command);
    FILE *stream = ORIGINAL(popen)(wrapped.start ? wrapped.start : command, mode);

    release(&wrapped);
    return stream;
}

#define AS_HOOK(name) {#name, .replacement = (any_fn *)hooked_##name, .reach = REACH_POINTERS},
static struct hook hooks[CALLS] = {FUNCTIONS(AS_HOOK)};

void exec_hooks_start(void (*before_leaving)(const int *status))
{
    struct module libc = {0};

    module_at((void *)execv, &libc);
    notify_leaving = before_leaving;
    hooks_resolve(hooks, CALLS, NULL);
    /* A program's own execv, such as a test's mock, must still be the one that is called. */
    for (size_t i = FIRST_EMULATED; i < CALLS; i++)
        if (!module_holds(&libc, (void *)hooks[i].original))
            hooks[i].original = NULL;

    bool has_hidden = child_environment_start();
    /* Outside a hunt these two have nothing to put back. */
    if (!hunt_follows_child(NULL))
        hooks[CALL_system].original = hooks[CALL_popen].original = NULL;
    /* With the variables hidden, a function that a program finds with dlsym must put them back too.
     */
    for (size_t i = 0; i < CALLS && has_hidden; i++)
        if (module_holds(&libc, (void *)hooks[i].original))
            hooks_publish(&hooks[i], 1, &libc);
}

void exec_hooks_adopt(const struct module *module)
{
    hooks_apply(hooks, CALLS, module);
}
