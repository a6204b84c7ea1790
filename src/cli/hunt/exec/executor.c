#include "cli/hunt/exec/executor.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/journals.h"
#include "cli/hunt/output/progress.h"
#include "cli/launch/scratch.h"
#include "cli/read/gaps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A time limit is so many seconds, plus a multiple of a run that ended by itself. The survey's
 * multiple is of the plain run, and is large since the cost of visiting every site is not yet
 * known. */
enum { SURVEY_SECONDS = 20, SURVEY_MULTIPLE = 200, PASS_SECONDS = 2, PASS_MULTIPLE = 5 };

/* Before a hang is believed, the run gets this many times as long. */
enum { PATIENCE = 4 };

/* Enough of a journal's latest events for their mean duration. */
enum { EVENTS_READ = 64 };

struct job {
    const struct schedule *schedule; /* NULL while the job is free */
    struct observation *observation;
    struct supervised run;
    char *folder;
};

static double time_limit(const struct executor *executor, const struct schedule *schedule)
{
    bool is_new = executor->slowest_survey == 0 || schedule->mode == RUN_SURVEY;
    /* The journal shows neither the time of stalls nor that of the dear checks. */
    double stalls =
        PATIENCE * PASS_MULTIPLE * (double)schedule->stalls * (double)schedule->stall_ns / 1e9;
    if (executor->learns_time_limit && executor->slowest_plain > 0 &&
        (is_new || schedule->verifies_fully))
        return SURVEY_SECONDS + SURVEY_MULTIPLE * executor->slowest_plain + stalls;
    return executor->subject->time_limit + stalls;
}

static void learn_time(struct executor *executor, const struct schedule *schedule,
                       const struct observation *observation)
{
    double *slowest =
        schedule->mode == RUN_PLAIN ? &executor->slowest_plain : &executor->slowest_survey;
    if (!executor->learns_time_limit ||
        (schedule->mode != RUN_PLAIN && schedule->mode != RUN_SURVEY) ||
        observation->ending.how == ENDED_BY_HANG || observation->seconds <= *slowest)
        return;
    *slowest = observation->seconds;
    double limit = PASS_SECONDS + PASS_MULTIPLE * *slowest;
    if (executor->subject->time_limit == NEVER || limit > executor->subject->time_limit)
        executor->subject->time_limit = limit;
}

static void start(const struct executor *executor, struct job *job, size_t number)
{
    const struct subject *subject = executor->subject;
    /* The length of the environment moves the stack, so every folder's name is as long. */
    job->folder = formatted("%s/%04zu", subject->scratch, number);

    struct run_request request = {
        .launch = subject_launch(subject, job->schedule, job->folder),
        .input = &subject->input,
        .journals = job->schedule->mode == RUN_PLAIN ? NULL : job->folder,
        .time_limit = time_limit(executor, job->schedule),
        .echo = executor->echo,
    };
    if (wrapper_is_held(&executor->wrapper))
        wrapper_skip(&executor->wrapper, &request.launch);
    job->run = supervisor_start(&request);
    free_strings(request.launch.environment);
}

static void refuse_errors(const struct subject *subject, const struct run_result *result)
{
    if (result->start_error == 0 && result->input_error == 0 &&
        (result->ending.how != ENDED_UNKNOWN || halted()))
        return;
    progress_clear();
    if ((errno = result->start_error) != 0)
        fail("cannot run '%s': %m", subject->command[0]);
    if ((errno = result->input_error) == EFBIG)
        fail("standard input is past the limit of %d MiB; let the command read it from a file",
             INPUT_LIMIT_MIB);
    if (errno != 0)
        fail("cannot keep standard input in %s: %m", subject->scratch);
    fail("the process that watches '%s' was killed", subject->command[0]);
}

static void finish(struct executor *executor, struct job *job)
{
    struct observation *observation = job->observation;
    struct tree tree = {0};
    const struct run_result *result = job->run.result;

    refuse_errors(executor->subject, result);
    *observation = (struct observation){
        .ending = wrapper_ending(&executor->wrapper, result->ending),
        .is_direct = wrapper_is_held(&executor->wrapper),
        .seconds = result->seconds,
        .output = capture_output(&result->capture),
    };
    if (!was_halted(observation) && job->schedule->mode != RUN_PLAIN) {
        tree_read(&tree, job->folder, EVENTS_READ);
        read_journals(observation, &tree, executor->subject, job->schedule);
        executor->has_lost_child |= has_lost_child(&tree);
    }
    if (job->schedule->mode == RUN_SURVEY)
        wrapper_survey(&executor->wrapper, &tree);
    if (job->schedule->mode == RUN_PLAIN && executor->usual.length == 0)
        executor->usual = capture_output(&result->capture);
    if (!was_halted(observation)) {
        read_failures(observation, &tree, &executor->usual);
        learn_time(executor, job->schedule, observation);
    }

    tree_free(&tree);
    remove_folder(job->folder);
    free(job->folder);
    supervised_end(&job->run);
    job->schedule = NULL;
}

static void run_all(struct executor *executor, const struct schedule *schedules,
                    struct observation *observations, size_t count)
{
    size_t slots = executor->subject->jobs, next = 0, running = 0;
    struct job *jobs = allocate(slots, sizeof *jobs);
    do {
        bool is_halted = halted(), has_changed = false;
        for (struct job *job = jobs; job < jobs + slots; job++) {
            if (job->schedule == NULL && next < count && !is_halted) {
                *job =
                    (struct job){.schedule = &schedules[next], .observation = &observations[next]};
                start(executor, job, (size_t)(job - jobs));
                next++, running++;
            } else if (job->schedule != NULL && supervised_has_ended(&job->run)) {
                finish(executor, job);
                running--;
                has_changed = true;
            } else if (job->schedule != NULL && is_halted) {
                kill(job->run.supervisor, SIGTERM);
            }
        }
        if (running > 0 && !has_changed) {
            progress_tick();
            halt_pause();
        }
    } while (running > 0 || (next < count && !halted()));
    free(jobs);
}

static void run_again(struct executor *executor, const struct schedule *schedules,
                      struct observation *observations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        observation_free(&observations[i]);
    run_all(executor, schedules, observations, count);
}

/* A busy machine must not turn a slow run into a hang. */
static void check_hang(struct executor *executor, const struct schedule *schedule,
                       struct observation *observation)
{
    double limit = executor->subject->time_limit;
    progress_doing("checking a hang with a longer time limit");
    executor->subject->time_limit = PATIENCE * limit;
    run_again(executor, schedule, observation, 1);
    if (observation->ending.how == ENDED_BY_HANG) {
        executor->subject->time_limit = limit;
        executor->has_seen_hang = true;
    }
}

/* A runner may need more of its wrapper than can be copied, such as its standard input. */
static void run_directly(struct executor *executor, const struct schedule *schedules,
                         struct observation *observations, size_t count)
{
    struct wrapper *wrapper = &executor->wrapper;
    double limit = executor->subject->time_limit;

    executor->observer.wrapper_runs += wrapper_hold(wrapper, executor->subject, limit);
    run_all(executor, schedules, observations, count);
    if (!wrapper_is_held(wrapper) || wrapper->state == WRAPPER_SKIPPABLE)
        return;
    wrapper->state = observations->tests.count > 0 ? WRAPPER_SKIPPABLE : WRAPPER_NONE;
    if (wrapper->state == WRAPPER_NONE) {
        wrapper_release(wrapper, limit);
        run_again(executor, schedules, observations, count);
    }
}

static void execute(struct observer *observer, const struct schedule *schedules,
                    struct observation *observations, size_t count)
{
    struct executor *executor = (struct executor *)observer;
    if (observer->skips_wrapper) {
        run_directly(executor, schedules, observations, count);
    } else {
        wrapper_release(&executor->wrapper, executor->subject->time_limit);
        run_all(executor, schedules, observations, count);
    }
    if (executor->has_lost_child && scratch_move_within_reach()) {
        free(executor->subject->scratch);
        executor->subject->scratch = scratch_folder();
        run_again(executor, schedules, observations, count);
    }
    for (size_t i = 0; i < count; i++)
        if (observations[i].ending.how == ENDED_BY_HANG && executor->learns_time_limit &&
            !executor->has_seen_hang && !schedules[i].verifies_fully)
            check_hang(executor, &schedules[i], &observations[i]);
    observer->why_halted = halted_by_signal() ? "the hunt was interrupted" : "the budget ended";
}

struct executor executor_for(struct subject *subject, bool learns_time_limit)
{
    return (struct executor){{.observe = execute}, subject, learns_time_limit, .usual = {"", 0}};
}

void executor_close(struct executor *executor)
{
    wrapper_release(&executor->wrapper, executor->subject->time_limit);
}
