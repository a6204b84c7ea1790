/* gdb would start a command through a shell, and preload the library into that too. So it attaches
 * to a child that waits for it and then becomes the command. That child is gdb's own, since many
 * systems let a process trace only its descendants. */
#include "cli/hunt/run/debugger.h"

#include "cli/base/fail.h"
#include "cli/hunt/run/descendants.h"
#include "cli/hunt/run/halt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GLANCE_US = 20000, STATUS_SIZE = 4096 };

/* All processes stay attached and run. The end of any stops gdb with no thread selected, and it
 * goes on from the first unless that was the one. Runtimes use many signals for their own ends. */
static const char script[] = "set pagination off\n"
                             "set breakpoint pending on\n"
                             "set detach-on-fork off\n"
                             "set schedule-multiple on\n"
                             "set print inferior-events off\n"
                             "set print thread-events off\n"
                             "handle SIGPIPE SIGUSR1 SIGUSR2 SIGPWR SIGXCPU SIGTERM noprint\n"
                             "break gcstress_breakpoint\n"
                             "continue\n"
                             "while $_thread == 0 && $_inferior != 1\n"
                             "  inferior 1\n"
                             "  continue\n"
                             "end\n";

static bool is_traced(void)
{
    char status[STATUS_SIZE] = "";
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    bool known = read(file, status, sizeof status - 1) > 0;
    close(file);
    return known && strstr(status, "TracerPid:\t0\n") == NULL;
}

static _Noreturn void await_debugger(const struct launch *launch, const char *input)
{
    int file = open(input, O_RDONLY);
    if (file < 0 || dup2(file, STDIN_FILENO) < 0)
        fail("cannot read %s: %m", input);
    close(file);
    for (pid_t debugger = getppid(); !is_traced(); usleep(GLANCE_US))
        if (getppid() != debugger)
            _exit(failure_status);
    errno = become_command(launch);
    fail("cannot run '%s': %m", launch->command[0]);
}

static _Noreturn void become_debugger(const struct launch *launch, const char *input,
                                      char *script_path, int errors)
{
    pid_t command = fork();
    if (command == 0) {
        close(errors);
        await_debugger(launch, input);
    }
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    if (command > 0)
        execvp("gdb", (char *[]){"gdb", "-q", "-iex", "set print symbol-loading off", "-p",
                                 formatted("%d", command), "-x", script_path, NULL});
    _exit(write(errors, &errno, sizeof errno) < 0);
}

struct ending debug(const struct subject *subject, const struct schedule *schedule,
                    const char *input)
{
    char *folder = formatted("%s/0000", subject->scratch);
    struct launch launch = subject_launch(subject, schedule, folder);
    char *script_path = formatted("%s/commands.gdb", subject->scratch);
    FILE *file = fopen(script_path, "we");
    if (file == NULL || fputs(script, file) < 0 || fclose(file) != 0)
        fail("cannot write %s: %m", script_path);

    int errors[2], error = 0, status = 0;
    descendants_adopt();
    pid_t debugger = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (debugger < 0)
        fail("cannot start a process: %m");
    if (debugger == 0)
        become_debugger(&launch, input, script_path, errors[1]);
    close(errors[1]);
    bool has_started = read(errors[0], &error, sizeof error) == 0;
    close(errors[0]);

    halt_leave_interrupts();
    while (waitpid(debugger, &status, WNOHANG) == 0 && !halted())
        halt_pause();
    descendants_end();
    if (!has_started)
        fail("--gdb: cannot run gdb: %s", strerror(error));
    free_strings(launch.environment);
    free(script_path);
    free(folder);
    return ending_of(status);
}
