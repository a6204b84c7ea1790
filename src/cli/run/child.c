#include "cli/run/child.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/base/spawn.h"
#include "cli/launch/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The command, and the state of signals that it must inherit from whoever started gcstress. */
struct startup {
    char **command, **environment;
    pid_t parent;
    sigset_t mask;
    struct sigaction on_child;
};

static int exec_command(const void *data)
{
    const struct startup *startup = data;

    /* SIGKILL cannot be relayed, so the kernel sends it to the child when we die. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != startup->parent)
        return ESRCH;
    sigaction(SIGCHLD, &startup->on_child, NULL);
    sigprocmask(SIG_SETMASK, &startup->mask, NULL);
    execvpe(startup->command[0], startup->command, startup->environment);
    return errno;
}

/* Takes a signal's default action at once, whatever the mask and the disposition are. */
static void raise_with_default_action(int number)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* The terminal signals the whole process group, so the child gets its own copy of Ctrl-C. Of the
 * kernel's signals we relay two: a hang-up, which goes only to the session's leader, and an alarm
 * that we inherited, which was meant for the command. */
static bool must_relay(const siginfo_t *sent, pid_t child)
{
    if (sent->si_signo == SIGCHLD)
        return false;
    if (sent->si_code == SI_KERNEL)
        return sent->si_signo == SIGALRM || (sent->si_signo == SIGHUP && getsid(0) == getpid());
    return sent->si_pid != child;
}

/* The child, as a job of the shell that started gcstress. That shell sees only our own stops. */
struct job {
    pid_t child;
    int terminal;        /* or -1 */
    bool asked_to_stop;  /* we were sent SIGTSTP */
    bool needs_terminal; /* it stopped in a process group of its own, as an interactive shell has */
};

/* Whether we must stop too, now that the child has, so that the shell takes the terminal back. In
 * any other case, whoever stopped the child alone will also continue it alone. */
static bool must_stop_with_child(struct job *job, int number)
{
    pid_t foreground = tcgetpgrp(job->terminal), group = getpgid(job->child);

    if (group != getpgrp() && (group == foreground || number == SIGTTIN || number == SIGTTOU))
        return job->needs_terminal = true;
    return job->asked_to_stop ||
           (foreground == getpgrp() && (number == SIGTSTP || getpid() == getpgrp()));
}

/* After `fg` the terminal is our group's, and only our group has been continued. */
static void continue_childs_group(struct job *job)
{
    pid_t group = getpgid(job->child);

    if (tcgetpgrp(job->terminal) == getpgrp())
        tcsetpgrp(job->terminal, group);
    killpg(group, SIGCONT);
    job->needs_terminal = false;
}

/* The child's stop and our own SIGTSTP come in either order, so each is remembered until the other
 * arrives. */
static int relay_until_end(struct job job, const sigset_t *relayed)
{
    for (int status = 0;;) {
        siginfo_t sent;
        if (sigwaitinfo(relayed, &sent) < 0)
            continue;
        if (sent.si_signo == SIGCONT && job.needs_terminal)
            continue_childs_group(&job);
        else if (must_relay(&sent, job.child))
            kill(job.child, sent.si_signo);
        if (sent.si_signo == SIGTSTP || sent.si_signo == SIGCONT)
            job.asked_to_stop = sent.si_signo == SIGTSTP;

        if (waitpid(job.child, &status, WNOHANG | WUNTRACED | WCONTINUED) == job.child &&
            (WIFEXITED(status) || WIFSIGNALED(status)))
            return status;
        if (WIFSTOPPED(status) && must_stop_with_child(&job, WSTOPSIG(status))) {
            /* Unlike SIGSTOP, this does nothing where no shell could continue us. */
            raise_with_default_action(SIGTSTP);
            status = 0;
            job.asked_to_stop = false;
        }
    }
}

struct child child_run(char **command, char **environment)
{
    struct startup startup = {.command = command, .environment = environment, .parent = getpid()};
    sigset_t relayed;
    sigfillset(&relayed);
    sigdelset(&relayed, SIGTTIN);
    sigdelset(&relayed, SIGTTOU);
    /* The signals stay blocked to the end, so that a late one cannot cut the summary short. */
    sigprocmask(SIG_BLOCK, &relayed, &startup.mask);
    /* If SIGCHLD were ignored, the kernel would discard the child's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &startup.on_child);

    pid_t pid = spawn(exec_command, &startup);
    if (pid < 0) {
        failure_status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
        fail("cannot run '%s': %s", command[0], why_not_started(command[0], errno));
    }

    struct job job = {.child = pid,
                      .terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    int status = relay_until_end(job, &relayed);
    if (job.terminal >= 0)
        close(job.terminal);
    return (struct child){pid, status};
}

void die_by(int number)
{
    fflush(NULL);
    remove_temporary_folders();
    prctl(PR_SET_DUMPABLE, 0);
    raise_with_default_action(number);
    /* The first process of a container gets here, since the kernel drops its signals to itself. */
    _exit(SHELL_SIGNAL_BASE + number);
}
