#include "cli/hunt/hunt.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/base/quote.h"
#include "cli/hunt/diagnose/diagnose.h"
#include "cli/hunt/exec/executor.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/output/output.h"
#include "cli/hunt/output/progress.h"
#include "cli/hunt/plan/plan.h"
#include "cli/hunt/search/search.h"
#include "cli/read/suppressions.h"
#include "core/quantity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JOBS_LIMIT = 256, FINDINGS_LIMIT = 1000, SHARDS_LIMIT = 10000 };

static struct flag_value out, budget, timeout, jobs, shard, max_findings, suppressions, json, junit,
    folder, keep_aslr;

static struct subject subject;
static struct verdict verdict;
static double started;
static bool has_bad_out;
static pid_t reporter; /* this process, until it has given its verdict */

static const struct flag flags[] = {
    {.name = "out",
     .letter = 'o',
     .type = FLAG_FOLDER,
     .value_name = "DIR",
     .fallback = "gcstress-hunt",
     .meaning = "Where the first finding's " PLAN_NAME " goes, with the input and output of its "
                "run. Later findings go in the folders 2, 3 and so on inside it.",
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
    {.name = "shard",
     .type = FLAG_TEXT,
     .value_name = "K/N",
     .meaning = "Do only the Kth of N equal parts of the work, such as 2/4. The N shards together "
                "do all of it.",
     .value = &shard},
    {.name = "max-findings",
     .type = FLAG_NUMBER,
     .value_name = "N",
     .least = 1,
     .most = FINDINGS_LIMIT,
     .fallback = "10",
     .meaning = "Stop after this many findings.",
     .value = &max_findings},
    {.name = "suppressions",
     .type = FLAG_FILE,
     .value_name = "FILE",
     .meaning = "Set aside the tests that its test: lines match, and the failures whose suspects "
                "its native: lines match.",
     .value = &suppressions},
    {.name = "json",
     .type = FLAG_FILE,
     .value_name = "FILE",
     .meaning = "Also write the verdict as JSON, whatever the status.",
     .value = &json},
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

/* The user learns it now, and not after an hour. The hunt goes on, since its verdict is worth
 * having without any file. */
static bool check_folder(const char *flag, const char *path)
{
    bool was_there = access(path, F_OK) == 0;
    if (path[0] == '\0')
        fail("%s: the name is empty", flag);
    bool is_writable = make_folders(path);
    if (!is_writable)
        tell("%s: cannot write in '%s': %m", flag, path);
    else if (!was_there)
        rmdir(path);
    return is_writable;
}

static void check_file(const char *flag, const struct flag_value *file)
{
    if (!file->given || access(file->text, W_OK) == 0)
        return;
    char *parent = formatted("%.*s.", (int)(basename(file->text) - file->text), file->text);
    check_folder(flag, parent);
    free(parent);
}

/* Frees the text. */
static void write_report(const char *flag, const char *path, char *text)
{
    if (!replace_file(path, text)) {
        tell("%s: cannot write '%s': %m", flag, path);
        verdict.status = STATUS_ERROR;
    }
    free(text);
}

/* A file that cannot be written makes the status 2, and costs nothing else. */
static void conclude(void)
{
    progress_clear();
    reporter = 0;
    bool has_plans = verdict.finding_count > 0 || verdict.doubt != NULL;
    bool is_saved = !has_plans || plans_save(&subject, &verdict, out.text);
    if (!is_saved)
        tell("--out: cannot write in '%s': %m", out.text);

    char *text = verdict_text(&verdict),
         *command = shell_words((const char *const *)subject.command);
    bool is_shown = fputs(text, stdout) >= 0 && fflush(stdout) == 0;
    if (!is_shown)
        tell("cannot write to standard output: %m");
    if (!is_saved || !is_shown || has_bad_out)
        verdict.status = STATUS_ERROR;
    if (junit.given)
        write_report("--junit", junit.text,
                     verdict_junit(&verdict, command, seconds_now() - started));
    if (json.given)
        write_report("--json", json.text, verdict_json(&verdict));
    free(command);
    free(text);
}

/* An error ends the process wherever it is met. What was found by then is still given. */
static void conclude_after_error(void)
{
    if (reporter != getpid())
        return;
    verdict.status = STATUS_ERROR;
    verdict.reason = "an error ended the hunt";
    conclude();
}

static bool parse_count(const char *text, size_t length, uint64_t *count)
{
    length = trim_spaces(&text, length);
    return parse_number(text, length, count) && *count >= 1 && *count <= SHARDS_LIMIT;
}

static struct search_options search_options_from(const struct settings *settings)
{
    struct options chosen = settings_parsed(settings);
    uint64_t part = 1, parts = 1;
    const char *slash = shard.given ? strchr(shard.text, '/') : NULL;
    if (shard.given &&
        (slash == NULL || !parse_count(shard.text, (size_t)(slash - shard.text), &part) ||
         !parse_count(slash + 1, strlen(slash + 1), &parts) || part > parts))
        fail("--shard: '%s' is not K/N with K from 1 to N, such as 2/4; N is at most %d",
             shard.text, SHARDS_LIMIT);
    return (struct search_options){
        .has_collector =
            chosen.callback.text != NULL || strcmp(collector_name(settings), "auto") != 0,
        .kinds = settings->kind != NULL ? KIND_BIT(chosen.kind.number) : 0,
        .per_site = chosen.per_site.number,
        .seed = chosen.seed.number,
        .patterns = chosen.focus.text,
        .fills_budget = budget.given,
        .jobs = jobs.number,
        .max_findings = max_findings.number,
        .shard = part - 1,
        .shards = parts,
        .progress = {progress_doing, progress_done, progress_forecast},
        .diagnose = diagnose_finding,
    };
}

/* Every run gets the same seeds: the user's own, or else the usual ones. */
static void pin_seeds(void)
{
    size_t cursor = 0;
    for (struct variable seed; (seed = next_seed(&cursor)).name != NULL;) {
        const char *own = getenv(seed.name);
        if (own != NULL && own[0] != '\0')
            seed.value = own;
        APPEND(subject.variables, subject.variable_count, seed);
    }
}

static int hunt(struct invocation *invocation)
{
    started = seconds_now();
    subject = (struct subject){
        .command = invocation->command,
        .folder = folder.text,
        .settings = invocation->settings,
        .keeps_aslr = keep_aslr.given || !aslr_can_be_turned_off(),
        .jobs = jobs.number,
    };
    reporter = getpid();
    atexit(conclude_after_error);
    subject_open(&subject, STDIN_FILENO);
    /* Once more, so that it runs before the scratch folder with the input is removed. */
    atexit(conclude_after_error);

    halt_prepare(budget.given ? parse_seconds("--budget", budget.text) : NEVER);
    subject.time_limit = timeout.given ? parse_seconds("--timeout", timeout.text) : NEVER;
    struct search_options options = search_options_from(&subject.settings);
    if (suppressions.given)
        suppressions_read(suppressions.text);
    has_bad_out = !check_folder("--out", out.text) && out.given;
    check_file("--junit", &junit);
    check_file("--json", &json);
    pin_seeds();

    struct executor executor = executor_for(&subject, !timeout.given);
    search_run(&executor.observer, &options, &verdict);
    executor_close(&executor);
    conclude();
    halt_finish();
    return (int)verdict.status;
}

const struct subcommand hunt_subcommand = {
    .name = "hunt",
    .summary = "Find a failure that depends on collection, and reduce it to its sites.",
    .description =
        "Runs COMMAND without stress, and then with each kind of collection that its runtime has, "
        "collecting in and just after the calls of the code under test. A program with no runtime "
        "gets the checked heap. Under a known test runner each test is hunted by itself; otherwise "
        "a failure is a signal, an exit status other than 0, or a hang.\n"
        "Each failure is checked against controls, reduced to the few sites that cause it, "
        "diagnosed, and saved as a plan for gcstress replay. COMMAND runs many times, each with "
        "the same standard input and seeds. Progress goes to standard error, and the verdict to "
        "standard output. --kind keeps the hunt to one kind.",
    .command = COMMAND_REQUIRED,
    .flags = {flags},
    .takes_settings = true,
    .withheld = (const char *const[]){"sites", "chance", "journal", "summary", NULL},
    /* Marking finds leaks, and a leak is no failure here. */
    .defaults = {HUNTING_SETTINGS, .verify = "on", .marking = "off"},
    .examples =
        (const struct definition[]){
            {"gcstress hunt -- bundle exec rake test", "Hunt in a test suite, with no tuning."},
            {"gcstress hunt --budget 10m --junit hunt.xml -- pytest",
             "Hunt for ten minutes, and leave a report for CI."},
            {0},
        },
    .statuses =
        (const struct definition[]){
            {"0", "Every kind ran on all of the code under test, and nothing was found."},
            {"1", "A bug was found."},
            {"2", "An error of gcstress, or COMMAND cannot start."},
            {"3", "COMMAND, or some of its tests, fail without stress."},
            {"4",
             "Inconclusive, as when a failure was not confirmed or the budget ended too soon."},
            {"5", "Some of the code under test got no collection."},
            {0},
        },
    .failure_status = STATUS_ERROR,
    .main = hunt,
};
