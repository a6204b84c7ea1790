#include "cli/hunt/hunt.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/exec/seconds.h"
#include "cli/hunt/output/junit.h"
#include "cli/hunt/output/verdict.h"
#include "cli/hunt/plan/plan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JOBS_LIMIT = 256 };

static struct flag_value out, budget, timeout, jobs, junit, folder, keep_aslr;

static const struct flag flags[] = {
    {.name = "out",
     .letter = 'o',
     .type = FLAG_FOLDER,
     .value_name = "DIR",
     .fallback = "gcstress-hunt",
     .meaning = "Where a finding's " PLAN_NAME " goes, with the input and output of its run.",
     .value = &out},
    {.name = "budget",
     .type = FLAG_TEXT,
     .value_name = "TIME",
     .meaning = "Hunt for this long, such as 90s or 10m: stop early with the best plan so far, or "
                "go on with more schedules. By default there is no deadline.",
     .value = &budget},
    {.name = "timeout",
     .type = FLAG_TEXT,
     .value_name = "TIME",
     .meaning = "Call a run a hang after this long, beyond the cost of its collections. By default "
                "the limit follows from the runs that passed.",
     .value = &timeout},
    {.name = "jobs",
     .letter = 'j',
     .type = FLAG_NUMBER,
     .value_name = "N",
     .least = 1,
     .most = JOBS_LIMIT,
     .fallback = "1",
     .meaning = "Make this many runs at once. Raise it only if runs share no file or port.",
     .value = &jobs},
    {.name = "junit",
     .type = FLAG_FILE,
     .value_name = "FILE",
     .meaning = "Also write the verdict as JUnit XML.",
     .value = &junit},
    {.name = "chdir",
     .letter = 'C',
     .type = FLAG_FOLDER,
     .value_name = "DIR",
     .fallback = ".",
     .meaning = "Run COMMAND in this folder.",
     .value = &folder},
    {.name = "keep-aslr", .meaning = "Leave address randomisation on.", .value = &keep_aslr},
    {0},
};

/* Learn it now, and not after an hour. A clean hunt leaves no folder. */
static void check_out_folder(void)
{
    bool was_there = access(out.text, F_OK) == 0;
    if (!make_folders(out.text))
        fail("--out: cannot write in '%s': %m", out.text);
    if (!was_there)
        rmdir(out.text);
}

static FILE *open_junit(void)
{
    char *parent = formatted("%.*s.", (int)(basename(junit.text) - junit.text), junit.text);
    make_folders(parent);
    free(parent);
    FILE *file = fopen(junit.text, "we");
    if (file == NULL)
        fail("--junit: cannot write '%s': %m", junit.text);
    return file;
}

static void conclude(const struct search *search, FILE *report, double seconds)
{
    progress_clear();
    char *verdict = verdict_text(search, out.text);
    if (search_has_plan(search))
        plan_write(search, out.text);
    if (report != NULL) {
        junit_write(report, search, verdict, seconds);
        if (ferror(report) || fclose(report) != 0)
            fail("--junit: cannot write '%s': %m", junit.text);
    }
    if (fputs(verdict, stdout) < 0 || fflush(stdout) != 0)
        fail("cannot write to standard output: %m");
    free(verdict);
}

static int hunt(struct invocation *invocation)
{
    double started = seconds_now();
    halt_prepare(budget.given ? seconds_typed("--budget", budget.text) : NEVER);
    static struct subject subject;
    subject = (struct subject){
        .command = invocation->command,
        .folder = folder.text,
        .settings = invocation->settings,
        .keeps_aslr = keep_aslr.given || !aslr_can_be_turned_off(),
        .time_limit = timeout.given ? seconds_typed("--timeout", timeout.text) : NEVER,
        .jobs = jobs.number,
    };
    subject_open(&subject, STDIN_FILENO);
    check_out_folder();
    FILE *report = junit.given ? open_junit() : NULL;

    static struct search search;
    search = (struct search){&subject, .fills_budget = budget.given,
                             .has_own_time_limit = timeout.given};
    search_run(&search);
    conclude(&search, report, seconds_now() - started);
    halt_finish();
    return (int)search.outcome;
}

const struct subcommand hunt_subcommand = {
    .name = "hunt",
    .summary = "Find a failure that depends on collection, and reduce it to its sites.",
    .description =
        "Runs COMMAND without stress, and then once for each kind of collection that its runtime "
        "has and for a few random schedules, collecting a few times at each site. A program with "
        "no runtime gets the checked heap. A failure is a signal, an exit status other than 0, or "
        "a hang.\n"
        "A failure is reduced to the few sites that cause it, confirmed against runs without "
        "stress, and saved as a plan for gcstress replay. COMMAND runs many times, each with the "
        "same standard input and seeds. Progress goes to standard error, and the verdict to "
        "standard output. --kind keeps the hunt to one kind.",
    .command = COMMAND_REQUIRED,
    .flags = {flags},
    .takes_settings = true,
    .withheld = (const char *const[]){"sites", "chance", "journal", "summary", NULL},
    .defaults = HUNTING_SETTINGS,
    .examples =
        (const struct definition[]){
            {"gcstress hunt -- bundle exec rake test", "Hunt in a test suite, with no tuning."},
            {"gcstress hunt --budget 10m --junit hunt.xml -- pytest",
             "Hunt for ten minutes, and leave a report for CI."},
            {0},
        },
    .statuses =
        (const struct definition[]){
            {"0", "COMMAND was stressed, and is clean."},
            {"1", "A failure was found."},
            {"2", "An error of gcstress, or COMMAND cannot start."},
            {"3", "COMMAND fails without stress."},
            {"4", "Inconclusive: a failure was not confirmed, or the budget ended too soon."},
            {"5", "Nothing was stressed."},
            {0},
        },
    .failure_status = OUTCOME_ERROR,
    .main = hunt,
};
