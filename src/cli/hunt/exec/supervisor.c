#include "cli/hunt/exec/supervisor.h"

#include "cli/base/fail.h"
#include "cli/base/seconds.h"
#include "cli/hunt/exec/descendants.h"
#include "cli/read/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUERY_PERSONALITY 0xffffffffUL

enum { TICK_MS = 50, STREAMS = 2 };

/* A collection also slows what follows it: caches are cold, and sweeping may be lazy. */
static const double collection_weight = 2;

struct supervisor {
    const struct run_request *request;
    struct run_result *result;
    pid_t command;
    int signals;
    int streams[STREAMS]; /* the run's stdout and stderr; -1 when closed */
    struct echo echoes[STREAMS];
    struct feed feed;
    double started, allowed;
};

static unsigned long current_personality(void)
{
    return (unsigned long)personality(QUERY_PERSONALITY);
}

bool aslr_can_be_turned_off(void)
{
    unsigned long before = current_personality();
    bool allowed = personality(before | ADDR_NO_RANDOMIZE) >= 0;
    personality(before);
    return allowed;
}

int become_command(const struct launch *launch)
{
    if (!launch->keeps_aslr)
        personality(current_personality() | ADDR_NO_RANDOMIZE);
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    for (unsigned resource = 0; launch->limits != NULL && resource < RLIM_NLIMITS; resource++)
        setrlimit(resource, &launch->limits[resource]);
    if (chdir(launch->folder) == 0)
        execvpe(launch->program != NULL ? launch->program : launch->command[0], launch->command,
                launch->environment);
    return errno;
}

/* A reduction crashes dozens of times, and each core would land in the user's folder. */
static void forbid_cores(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_CORE, &limit) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, limit.rlim_max});
}

static bool start_command(struct supervisor *supervisor)
{
    int in = feed_open(&supervisor->feed, supervisor->request->input), out[2], err[2];
    if (in < 0 || pipe2(out, O_CLOEXEC) != 0 || pipe2(err, O_CLOEXEC) != 0)
        return false;
    supervisor->command = fork();
    if (supervisor->command == 0) {
        setsid(); /* so that a script's `kill 0` spares the supervisor */
        dup2(in, STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        /* One pipe keeps the two streams in order. */
        dup2(supervisor->request->echo != ECHO_NOTHING ? err[1] : out[1], STDERR_FILENO);
        forbid_cores();
        supervisor->result->start_error = become_command(&supervisor->request->launch);
        _exit(EXIT_FAILURE);
    }
    close(in);
    close(out[1]);
    close(err[1]);
    supervisor->streams[0] = out[0];
    supervisor->streams[1] = err[0];
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(err[0], F_SETFL, O_NONBLOCK);
    return supervisor->command > 0;
}

/* Returns whether there was any. */
static bool take_output(struct supervisor *supervisor, int stream)
{
    static char chunk[1 << 16];
    if (supervisor->streams[stream] < 0)
        return false;
    ssize_t length = read(supervisor->streams[stream], chunk, sizeof chunk);
    if (length == 0)
        supervisor->streams[stream] = -1;
    if (length <= 0)
        return false;
    capture_add(&supervisor->result->capture, chunk, (size_t)length);
    if (supervisor->request->echo != ECHO_NOTHING) {
        double before = seconds_now();
        echo_add(&supervisor->echoes[stream], chunk, (size_t)length);
        supervisor->started += seconds_now() - before; /* a slow reader is no hang */
    }
    return true;
}

/* A collection that has not returned earns nothing, since it may be the hang. */
static double seconds_collecting(const char *journals)
{
    struct tree tree;
    double seconds = 0;
    if (journals == NULL || !tree_read(&tree, journals, ALL_EVENTS))
        return 0;
    for (size_t i = 0; i < tree.count; i++) {
        const struct process *process = &tree.members[i].process;
        double kept = 0;
        for (size_t k = 0; k < process->event_count; k++)
            if (process->events[k].entry.duration_ns != JOURNAL_RUNNING)
                kept += (double)process->events[k].entry.duration_ns / 1e9;
        if (process->event_count > 0)
            seconds += kept * (double)process->header.events / (double)process->event_count;
    }
    tree_free(&tree);
    return seconds;
}

static bool is_hanging(struct supervisor *supervisor)
{
    double elapsed = seconds_now() - supervisor->started;
    if (elapsed > supervisor->allowed)
        supervisor->allowed = supervisor->request->time_limit +
                              collection_weight * seconds_collecting(supervisor->request->journals);
    return elapsed > supervisor->allowed;
}

static bool is_told_to_stop(const struct supervisor *supervisor)
{
    struct signalfd_siginfo signal;
    while (read(supervisor->signals, &signal, sizeof signal) > 0)
        if (signal.ssi_signo == SIGTERM)
            return true;
    return false;
}

static struct ending watch(struct supervisor *supervisor)
{
    for (;;) {
        struct pollfd awaited[] = {
            {.fd = supervisor->signals, .events = POLLIN},
            {.fd = supervisor->streams[0], .events = POLLIN},
            {.fd = supervisor->streams[1], .events = POLLIN},
            feed_awaits(&supervisor->feed),
        };
        poll(awaited, COUNT_OF(awaited), TICK_MS);
        if (is_told_to_stop(supervisor))
            return (struct ending){0};

        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == supervisor->command)
                return ending_of(status);
        for (int stream = 0; stream < STREAMS; stream++)
            take_output(supervisor, stream);
        if (!feed_step(&supervisor->feed)) {
            supervisor->result->input_error = errno;
            return (struct ending){0};
        }
        if (is_hanging(supervisor))
            return (struct ending){.how = ENDED_BY_HANG};
    }
}

static void supervise(const struct run_request *request, struct run_result *result,
                      const sigset_t *heard)
{
    struct supervisor supervisor = {
        .request = request,
        .result = result,
        .signals = signalfd(-1, heard, SFD_CLOEXEC | SFD_NONBLOCK),
        .echoes = {{.mode = request->echo, .fd = STDOUT_FILENO},
                   {.mode = request->echo, .fd = STDERR_FILENO}},
        .started = seconds_now(),
        .allowed = request->time_limit,
    };
    descendants_adopt();
    if (supervisor.signals < 0 || !start_command(&supervisor)) {
        result->start_error = errno;
        return;
    }
    result->ending = watch(&supervisor);
    result->seconds = seconds_now() - supervisor.started;
    descendants_end();
    if (!feed_close(&supervisor.feed))
        result->input_error = errno;
    for (int stream = 0; stream < STREAMS; stream++)
        while (take_output(&supervisor, stream))
            continue;
    for (int stream = 0; stream < STREAMS; stream++)
        echo_finish(&supervisor.echoes[stream], is_failure(result->ending));
}

struct supervised supervisor_start(const struct run_request *request)
{
    struct run_result *result =
        mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    checked(result == MAP_FAILED ? NULL : result);

    sigset_t heard, before;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    sigaddset(&heard, SIGTERM);
    sigaddset(&heard, SIGPIPE);
    sigprocmask(SIG_BLOCK, &heard, &before);

    pid_t parent = getpid(), supervisor = fork();
    if (supervisor < 0)
        fail("cannot start a process: %m");
    if (supervisor == 0) {
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() == parent)
            supervise(request, result, &heard);
        _exit(EXIT_SUCCESS);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return (struct supervised){supervisor, result};
}

bool supervised_has_ended(struct supervised *run)
{
    if (run->supervisor != 0 && waitpid(run->supervisor, NULL, WNOHANG) != 0)
        run->supervisor = 0;
    return run->supervisor == 0;
}

void supervised_end(struct supervised *run)
{
    if (run->supervisor != 0 && kill(run->supervisor, SIGTERM) == 0)
        waitpid(run->supervisor, NULL, 0);
    munmap(run->result, sizeof *run->result);
    *run = (struct supervised){0};
}
