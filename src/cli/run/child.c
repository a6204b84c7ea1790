#include "cli/run/child.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/launch/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_SIGNALLED = 128 };

/* What this process was given, and the child must be. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

static _Noreturn void become(char **command, char **environment, const struct inheritance *given,
                             pid_t parent, int errors)
{
    /* SIGKILL is the one signal that cannot be relayed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) {
        sigaction(SIGCHLD, &given->on_child, NULL);
        sigprocmask(SIG_SETMASK, &given->mask, NULL);
        execvpe(command[0], command, environment);
    }
    int error = errno;
    _exit(write(errors, &error, sizeof error) < 0 ? STATUS_CANNOT_EXECUTE : STATUS_NOT_FOUND);
}

static pid_t start(char **command, char **environment, const struct inheritance *given)
{
    int errors[2], error;
    pid_t parent = getpid(), pid = pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        fail("cannot start '%s': %m", command[0]);
    if (pid == 0)
        become(command, environment, given, parent, errors[1]);

    close(errors[1]);
    if (read(errors[0], &error, sizeof error) == sizeof error) {
        waitpid(pid, NULL, 0);
        failure_status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
        fail("cannot run '%s': %s", command[0], why_not_started(command[0], error));
    }
    close(errors[0]);
    return pid;
}

/* Takes a signal's default action here and now, whatever the mask and the disposition are. */
static void suffer(int number)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

/* The terminal signals the whole group, so the child has its own copy of Ctrl-C. A hang-up goes to
 * the session's leader alone, and a timer that we inherited was meant for the command. */
static bool must_relay(const siginfo_t *sent, pid_t child)
{
    if (sent->si_signo == SIGCHLD)
        return false;
    if (sent->si_code == SI_KERNEL)
        return sent->si_signo == SIGALRM || (sent->si_signo == SIGHUP && getsid(0) == getpid());
    return sent->si_pid != child;
}

/* The shell waits for us, so we stop with a child that was suspended, or that suspends itself on
 * the terminal. Whoever else stops the child alone will also wake it alone. */
static bool must_suspend(int status, bool asked)
{
    return WIFSTOPPED(status) &&
           (asked || (WSTOPSIG(status) == SIGTSTP && tcgetpgrp(STDIN_FILENO) == getpgrp()));
}

/* The child's stop and our own SIGTSTP come in either order, so each is kept for the other. */
static int relay_until_end(pid_t child, const sigset_t *relayed)
{
    bool asked_to_suspend = false;
    for (int status = 0;;) {
        siginfo_t sent;
        if (sigwaitinfo(relayed, &sent) < 0)
            continue;
        if (must_relay(&sent, child))
            kill(child, sent.si_signo);
        if (sent.si_signo == SIGTSTP || sent.si_signo == SIGCONT)
            asked_to_suspend = sent.si_signo == SIGTSTP;

        if (waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) == child &&
            (WIFEXITED(status) || WIFSIGNALED(status)))
            return status;
        if (must_suspend(status, asked_to_suspend)) {
            suffer(SIGTSTP);
            status = 0;
            asked_to_suspend = false;
        }
    }
}

struct child child_run(char **command, char **environment)
{
    struct inheritance given;
    sigset_t relayed;
    sigfillset(&relayed);
    sigdelset(&relayed, SIGTTIN);
    sigdelset(&relayed, SIGTTOU);
    sigprocmask(SIG_BLOCK, &relayed, &given.mask);
    /* Were SIGCHLD ignored, the kernel would discard the status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &given.on_child);

    pid_t pid = start(command, environment, &given);
    /* The signals stay blocked, so that a late one cannot cost the summary or the clean-up. */
    return (struct child){pid, relay_until_end(pid, &relayed)};
}

void die_by(int number)
{
    fflush(NULL);
    remove_temporary_folders();
    prctl(PR_SET_DUMPABLE, 0);
    suffer(number);
    _exit(STATUS_SIGNALLED + number); /* the first process of a container ignores its own signal */
}
