#include "cli/hunt/exec/trial.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/heap/fault.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/read/unstressed.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

struct job {
    struct trial *trial; /* NULL while the job is free */
    pid_t keeper;
    struct account *account;
    char *folder;
};

static void start(const struct subject *subject, struct job *job, size_t number,
                  struct trial *trial)
{
    /* The length of the environment moves the stack, so every folder's name is as long. */
    *job = (struct job){.trial = trial, .folder = formatted("%s/%04zu", subject->scratch, number)};
    void *shared =
        mmap(NULL, sizeof *job->account, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    job->account = checked(shared == MAP_FAILED ? NULL : shared);

    struct orders orders = {
        .launch = subject_launch(subject, &trial->schedule, job->folder),
        .input = &subject->input,
        .journals = trial->schedule.plain ? NULL : job->folder,
        .time_limit = subject->time_limit,
        .echoes = trial->echoes,
    };
    job->keeper = keeper_start(&orders, job->account);
    free_strings(orders.launch.environment);
}

const struct known_site *trial_last_site(const struct trial *trial)
{
    const struct event *last = NULL;
    for (size_t i = 0; i < trial->tree.count; i++) {
        const struct member *member = &trial->tree.members[i];
        const struct event *event = member->process.events;
        if (member->state == PROCESS_STOPPED_SHORT && member->process.event_count > 0 &&
            event->site != NULL &&
            (last == NULL || event->entry.started_ns > last->entry.started_ns))
            last = event;
    }
    return last != NULL ? site_with_id(last->site->record->id) : NULL;
}

const struct process *trial_fault(const struct trial *trial)
{
    struct fault fault;
    for (size_t i = 0; i < trial->tree.count; i++)
        if (fault_read(&trial->tree.members[i].process, &fault))
            return &trial->tree.members[i].process;
    return NULL;
}

static void read_journals(const struct subject *subject, struct trial *trial, const char *folder)
{
    tree_read(&trial->tree, folder, 1);
    bool without_purges = purges_prove_nothing(&trial->tree, &subject->settings);
    sites_learn(&trial->tree, without_purges, &trial->visited, &trial->collected);
    for (size_t i = 0; i < trial->tree.count; i++)
        trial->collections += stress_of(&trial->tree.members[i].process, without_purges);
    /* A wrapper's purges do not stand in for a program that it started unseen. */
    char *unstressed = why_unstressed(&trial->tree, &subject->settings, subject->command[0]);
    if (unstressed != NULL && trial->ending.how == ENDED_WELL)
        trial->collections = 0;
    free(unstressed);
    /* A script may ignore its child's death, but a fault is a fault. */
    if (trial->ending.how == ENDED_WELL && trial_fault(trial) != NULL)
        trial->ending = (struct ending){ENDED_BY_SIGNAL, SIGABRT};
}

static void refuse_errors(const struct subject *subject, const struct account *account)
{
    if (account->start_error == 0 && account->input_error == 0)
        return;
    progress_clear();
    if ((errno = account->start_error) != 0)
        fail("cannot run '%s': %m", subject->command[0]);
    if ((errno = account->input_error) == EFBIG)
        fail("standard input is past the limit of %d MiB; let the command read it from a file",
             INPUT_LIMIT_MIB);
    fail("cannot keep standard input in %s: %m", subject->scratch);
}

static void finish(const struct subject *subject, struct job *job)
{
    struct trial *trial = job->trial;
    refuse_errors(subject, job->account);
    trial->ending = job->account->ending;
    trial->seconds = job->account->seconds;
    trial->output = capture_output(&job->account->capture);
    if (!trial->schedule.plain)
        read_journals(subject, trial, job->folder);

    remove_folder(job->folder);
    free(job->folder);
    munmap(job->account, sizeof *job->account);
    job->trial = NULL;
}

void trials_run(const struct subject *subject, struct trial *trials, size_t count,
                enum trials_until until)
{
    struct job *jobs = allocate(subject->jobs, sizeof *jobs);
    struct trial *next = trials, *end = trials + count;
    for (size_t running = 0; running > 0 || next < end;) {
        size_t before = running;
        if (halted())
            end = trials;
        for (struct job *job = jobs; job < jobs + subject->jobs; job++) {
            struct trial *trial = job->trial;
            if (trial == NULL && next < end) {
                start(subject, job, (size_t)(job - jobs), next++);
                running++, before++;
            } else if (trial != NULL && waitpid(job->keeper, NULL, WNOHANG) != 0) {
                finish(subject, job);
                running--;
                if (trial->ending.how == ENDED_UNKNOWN && trial < end && !halted())
                    fail("the process that watches '%s' was killed", subject->command[0]);
                if (until == UNTIL_ONE_FAILS && is_failure(trial->ending) && trial < end)
                    end = trial;
            } else if (trial != NULL && trial >= end) {
                kill(job->keeper, SIGTERM);
            }
        }
        if (running > 0 && running == before) {
            progress_tick();
            halt_pause();
        }
    }
    free(jobs);
}

struct trial trial_run(const struct subject *subject, struct schedule schedule)
{
    struct trial trial = {.schedule = schedule};
    trials_run(subject, &trial, 1, UNTIL_ALL_END);
    return trial;
}

void trial_free(struct trial *trial)
{
    free(trial->output.bytes);
    free(trial->visited.items);
    free(trial->collected.items);
    tree_free(&trial->tree);
    *trial = (struct trial){.schedule = trial->schedule, .echoes = trial->echoes};
}

void trial_keep(struct trial *kept, struct trial *trial)
{
    trial_free(kept);
    *kept = *trial;
    *trial = (struct trial){.schedule = kept->schedule, .echoes = kept->echoes};
}
