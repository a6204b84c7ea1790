#include "cli/hunt/exec/wrapper.h"

#include "cli/base/files.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/output/progress.h"
#include "cli/launch/environment.h"
#include "cli/run/child.h"
#include "journal/hold.h"
#include "journal/variables.h"

#include <stdlib.h>
#include <unistd.h>

enum { TICK_MS = 10 };

/* Members are in order of start, so the later of two cannot be the other's ancestor. */
static const struct member *common_origin(const struct member *one, const struct member *other)
{
    while (one != other && one != NULL && other != NULL)
        if (one > other)
            one = one->origin;
        else
            other = other->origin;
    return one == other ? one : NULL;
}

/* The program from which all tests descend, or the first of all if there is none. NULL with no
 * test. */
static const struct member *runner_in(const struct tree *tree)
{
    const struct member *runner = NULL;
    for (const struct member *member = tree->members; member < tree->members + tree->count;
         member++) {
        size_t at = 0;
        if (!process_next_record(&member->process, &at, JOURNAL_TEST, sizeof(struct journal_test)))
            continue;
        runner = runner == NULL ? member : common_origin(runner, member);
        while (runner != NULL && (runner->process.header.flags & JOURNAL_FORKED))
            runner = runner->origin;
        if (runner == NULL)
            return tree->members;
    }
    return runner;
}

void wrapper_survey(struct wrapper *wrapper, const struct tree *tree)
{
    const struct member *runner = runner_in(tree);
    if (runner == NULL)
        return;

    uint64_t id = arguments_id(runner->process.arguments);
    if (wrapper->state == WRAPPER_UNSEEN)
        *wrapper = (struct wrapper){
            WRAPPER_UNTRIED, id, .passes_signals = wrapper->passes_signals || runner->depth == 0};
    /* A second runner may show only in the survey of the tests behind a crash. */
    if (runner == tree->members || id != wrapper->runner)
        wrapper->state = WRAPPER_NONE;
}

/* Waits until the descriptor, which may be -1, is ready, or the command has ended. */
static bool await(struct wrapper *wrapper, int descriptor, double time_limit)
{
    double deadline = seconds_now() + time_limit;
    while (!supervised_has_ended(&wrapper->run) && !halted() && seconds_now() < deadline) {
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, TICK_MS) > 0)
            return true;
        progress_tick();
    }
    return false;
}

static void start_command(struct wrapper *wrapper, const struct subject *subject)
{
    struct run_request request = {
        .launch = subject_launch(subject, &(struct schedule){.mode = RUN_IDLE}, wrapper->journals),
        .input = &subject->input,
        .time_limit = NEVER,
    };
    environment_set(&request.launch.environment, HOLD_VARIABLE, "1");
    wrapper->environment = request.launch.environment;
    wrapper->run = supervisor_start(&request);
}

/* The kernel names the process that has connected, as this process knows it. */
static bool meet_runner(struct wrapper *wrapper, const struct subject *subject, double time_limit)
{
    struct sockaddr_un address = hold_address(wrapper->journals, wrapper->runner);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listens = listener >= 0 &&
                   bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(listener, 0) == 0;

    start_command(wrapper, subject);
    wrapper->connection = listens && await(wrapper, listener, time_limit)
                              ? accept4(listener, NULL, NULL, SOCK_CLOEXEC)
                              : -1;
    /* The supervisor has a copy, so closing alone would leave it listening. */
    if (listener >= 0) {
        shutdown(listener, SHUT_RDWR);
        close(listener);
    }

    struct ucred peer;
    return getsockopt(wrapper->connection, SOL_SOCKET, SO_PEERCRED, &peer,
                      &(socklen_t){sizeof peer}) == 0 &&
           held_process_read(&wrapper->process, peer.pid);
}

bool wrapper_hold(struct wrapper *wrapper, const struct subject *subject, double time_limit)
{
    /* A wrapper with a time limit of its own may have given up meanwhile. */
    if (wrapper_is_held(wrapper) && poll(&(struct pollfd){wrapper->connection, POLLIN, 0}, 1, 0))
        wrapper_release(wrapper, time_limit);
    if (wrapper_is_held(wrapper) || wrapper->state == WRAPPER_UNSEEN ||
        wrapper->state == WRAPPER_NONE || halted())
        return false;

    wrapper->journals = formatted("%s/held", subject->scratch);
    if (!meet_runner(wrapper, subject, time_limit)) {
        wrapper_release(wrapper, time_limit);
        wrapper->state = WRAPPER_NONE;
    }
    return true;
}

void wrapper_release(struct wrapper *wrapper, double time_limit)
{
    if (wrapper->journals == NULL)
        return;
    if (wrapper->connection >= 0)
        close(wrapper->connection);
    await(wrapper, -1, time_limit);
    supervised_end(&wrapper->run);

    remove_folder(wrapper->journals);
    free(wrapper->journals);
    free_strings(wrapper->environment);
    held_process_free(&wrapper->process);
    wrapper->journals = NULL;
}

/* Makes the changes that lead from one environment to another in a third. A variable that the
 * wrapper has set itself keeps its value. */
static void apply_changes(char ***environment, char *const *from, char *const *to)
{
    char *const *const both[] = {from, to};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        for (char *const *entry = both[i]; *entry != NULL; entry++) {
            char *name = checked(strndup(*entry, strcspn(*entry, "=")));
            const char *before = environment_value(from, name),
                       *after = environment_value(to, name);
            if (!same_or_both_null(before, after) &&
                same_or_both_null(before, environment_value(*environment, name)))
                environment_set(environment, name, after);
            free(name);
        }
}

void wrapper_skip(const struct wrapper *wrapper, struct launch *launch)
{
    const struct held_process *held = &wrapper->process;
    char **environment = copy_strings(held->environment);

    apply_changes(&environment, wrapper->environment, launch->environment);
    free_strings(launch->environment);

    launch->program = held->program;
    launch->command = held->arguments;
    launch->environment = environment;
    launch->folder = held->folder;
    launch->limits = held->limits;
}

struct ending wrapper_ending(struct wrapper *wrapper, struct ending ending)
{
    if (ending.how != ENDED_BY_SIGNAL)
        return ending;
    /* Some wrappers, such as npm and timeout, die of their child's signal. */
    if (!wrapper_is_held(wrapper))
        wrapper->passes_signals = true;
    return wrapper->passes_signals
               ? ending
               : (struct ending){ENDED_BY_STATUS, SHELL_SIGNAL_BASE + ending.code};
}
