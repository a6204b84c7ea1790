/* gdb can follow a whole tree of processes, but version 13 then hangs when one ends while another
 * is in vfork. So the command runs free, and core/debugger.c holds the process that matters. */
#include "cli/hunt/exec/debugger.h"

#include "cli/base/fail.h"
#include "cli/base/spawn.h"
#include "cli/hunt/exec/descendants.h"
#include "cli/hunt/exec/halt.h"
#include "cli/launch/environment.h"
#include "cli/launch/executable.h"
#include "journal/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PID_TEXT = 16 };

/* Runtimes use many signals for their own ends. On `quit`, gdb would let the process go on to print
 * its crash report, so the hook ends it first. */
#define SCRIPT                                                                                     \
    "set pagination off\n"                                                                         \
    "set print thread-events off\n"                                                                \
    "handle SIGPIPE SIGUSR1 SIGUSR2 SIGPWR SIGXCPU SIGTERM noprint\n"                              \
    "define hook-quit\nif $_thread\nset confirm off\nkill\nend\nend\n"                             \
    "break %s\n"                                                                                   \
    "continue\n"

struct redirected_launch {
    const struct launch *launch;
    int input;
};

static int exec_redirected(const void *data)
{
    const struct redirected_launch *redirected = data;

    dup2(redirected->input, STDIN_FILENO);
    return become_command(redirected->launch);
}

static pid_t start_command(struct launch launch, const char *input)
{
    int file = open(input, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        fail("cannot read %s: %m", input);
    char *own_pid = formatted("%d", getpid());
    environment_set(&launch.environment, JOURNAL_DEBUGGER_VARIABLE, own_pid);

    pid_t child = spawn(exec_redirected, &(struct redirected_launch){&launch, file});
    if (child < 0)
        fail("cannot run '%s': %s", launch.command[0], why_not_started(launch.command[0], errno));
    free_strings(launch.environment);
    free(own_pid);
    close(file);
    return child;
}

static struct ending attach(char *pid, char *script_path)
{
    char *words[] = {"gdb", "-q",        "-iex", "set print symbol-loading off", "-p", pid,
                     "-x",  script_path, NULL};
    struct launch launch = {words, environ, ".", true, .signal_mask = first_signal_mask()};
    pid_t debugger = spawn(exec_redirected, &(struct redirected_launch){&launch, STDIN_FILENO});
    int status = 0, error = errno;
    if (debugger < 0) {
        descendants_end();
        fail("--gdb: cannot run gdb: %s", strerror(error));
    }
    halt_leave_interrupts();
    while (waitpid(debugger, &status, WNOHANG) == 0 && !halted())
        halt_pause();
    return ending_of(status);
}

struct debugging debug(const struct subject *subject, const struct schedule *schedule,
                       const char *input)
{
    char *folder = formatted("%s/0000", subject->scratch);
    char *link = formatted("%s" JOURNAL_DEBUGGER_LINK, folder), waiting[PID_TEXT] = "";
    char *script_path = formatted("%s/commands.gdb", subject->scratch);
    const char *stop =
        schedule->verifies_fully ? "gcstress_fault_breakpoint" : "gcstress_breakpoint";
    FILE *file = fopen(script_path, "we");
    if (file == NULL || fprintf(file, SCRIPT, stop) < 0 || fclose(file) != 0)
        fail("cannot write %s: %m", script_path);

    int status = 0;
    descendants_adopt();
    struct launch launch = subject_launch(subject, schedule, folder);
    if (schedule->verifies_fully)
        environment_set(&launch.environment, JOURNAL_DEBUGGER_AT_USE_VARIABLE, "1");
    pid_t command = start_command(launch, input);
    while (readlink(link, waiting, sizeof waiting - 1) < 0 && !halted() &&
           waitpid(command, &status, WNOHANG) == 0)
        halt_pause();

    bool is_wanted = waiting[0] != '\0';
    struct debugging result = {is_wanted,
                               is_wanted ? attach(waiting, script_path) : ending_of(status)};
    descendants_end();
    free(script_path);
    free(link);
    free(folder);
    return result;
}
