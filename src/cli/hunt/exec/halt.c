#include "cli/hunt/exec/halt.h"

#include "cli/base/memory.h"
#include "cli/base/seconds.h"
#include "cli/run/child.h"

#include <time.h>

enum { PAUSE_NS = 100 * 1000 * 1000 };

static sigset_t first_mask, halting;
static int signal_taken;
static double deadline;

void halt_prepare(double budget)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    deadline = seconds_now() + budget;
    sigemptyset(&halting);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&halting, signals[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigset_t blocked = halting;
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &first_mask);
}

static void take_signal(const sigset_t *awaited, long nanoseconds)
{
    int taken = sigtimedwait(awaited, NULL, &(struct timespec){.tv_nsec = nanoseconds});
    if (taken > 0 && taken != SIGCHLD)
        signal_taken = taken;
}

bool halted_by_signal(void)
{
    take_signal(&halting, 0);
    return signal_taken != 0;
}

bool halted(void)
{
    return halted_by_signal() || seconds_now() >= deadline;
}

void halt_pause(void)
{
    sigset_t awaited = halting;
    sigaddset(&awaited, SIGCHLD);
    take_signal(&awaited, PAUSE_NS);
}

void halt_leave_interrupts(void)
{
    sigdelset(&halting, SIGINT);
    sigdelset(&halting, SIGQUIT);
}

sigset_t first_signal_mask(void)
{
    return first_mask;
}

void halt_finish(void)
{
    if (halted_by_signal())
        die_by(signal_taken);
}
