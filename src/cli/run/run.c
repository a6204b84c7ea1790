/* gcstress run: runs a command once under stress, and judges it by the journals that it leaves. */
#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/heap/heap.h"
#include "cli/hunt/diagnose/faults.h"
#include "cli/hunt/diagnose/proofs.h"
#include "cli/launch/environment.h"
#include "cli/launch/executable.h"
#include "cli/read/labels.h"
#include "cli/read/uninstrumented.h"
#include "cli/read/unstressed.h"
#include "cli/report/formats.h"
#include "cli/run/child.h"
#include "cli/run/summary.h"
#include "cli/usage/subcommand.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CRASHES_SHOWN = 3 };

static struct flag_value quiet;

static const struct flag flags[] = {
    {.name = "quiet",
     .letter = 'q',
     .meaning = "Leave out the table of processes and the unused suppressions. Deaths, findings "
                "and errors are still shown.",
     .value = &quiet},
    {0},
};

static char *make_journal_folder(const struct settings *settings)
{
    const char *kept = settings_parsed(settings).journal.text;
    if (!make_folders(kept))
        fail("--journal: cannot keep journals in '%s': %m", kept);
    return absolute_path(kept);
}

/* Gives the run an id, which its journals carry, because their folder may hold those of other runs.
 * The variable also names the folder, so that a process which outlives the run does not create that
 * folder again. */
static uint32_t assign_run_id(char ***environment, const char *folder)
{
    uint32_t run = ANY_RUN;
    while (run == ANY_RUN)
        if (getentropy(&run, sizeof run) != 0)
            run = (uint32_t)getpid();
    char *value = formatted("%" PRIu32 " %s", run, folder);
    environment_set(environment, JOURNAL_RUN_VARIABLE, value);
    free(value);
    return run;
}

/* Where a fault was proved, its own report says more than the collections before it. */
static bool should_show_collections(const struct process *process)
{
    return process->event_count > 0 && !has_proof(process);
}

static uint64_t last_collection_ns(const struct process *process)
{
    size_t count = process->event_count;
    return count > 0 ? process->events[count - 1].entry.started_ns : 0;
}

static int by_last_collection(const void *left, const void *right)
{
    return order_of(last_collection_ns(*(const struct process *const *)right),
                    last_collection_ns(*(const struct process *const *)left));
}

/* The process that crashed is often a child of a shell or of make, so we never get its status. But
 * its journal shows that it did not reach exit. */
static void print_crashed_children(const struct tree *tree, const struct member *command,
                                   const struct uninstrumented_list *uninstrumented,
                                   bool without_purges)
{
    const struct process **crashed = allocate(tree->count, sizeof *crashed);
    size_t count = 0;
    for (const struct member *member = tree->members; member < tree->members + tree->count;
         member++)
        if (member != command && member->state == PROCESS_STOPPED_SHORT &&
            should_show_collections(&member->process) &&
            stress_of(&member->process, without_purges) > 0 &&
            !became_uninstrumented(uninstrumented, member))
            crashed[count++] = &member->process;
    qsort(crashed, count, sizeof *crashed, by_last_collection);

    for (size_t i = 0; i < count && i < CRASHES_SHOWN; i++) {
        char *name = process_label(crashed[i]);
        tell("%s ended without calling exit, as by a signal", name);
        print_last_collections(stderr, crashed[i]);
        free(name);
    }
    free(crashed);
}

static void print_death(const struct member *command, const char *program, int number)
{
    char *name = command != NULL ? process_label(&command->process) : copy_of(program);
    char *cause = signal_label(number);
    bool too_early = command != NULL && command->process.header.events == 0;
    tell("%s died of %s%s", name, cause, too_early ? ", before its first collection" : "");
    if (command != NULL && should_show_collections(&command->process))
        print_last_collections(stderr, &command->process);
    free(cause);
    free(name);
}

static bool only_counts(const struct settings *settings)
{
    struct options asked = settings_parsed(settings);
    return asked.factor.number == 0 ||
           (strcmp(collector_name(settings), "none") == 0 && asked.callback.text == NULL);
}

/* Warns if the command itself escaped the stress, although other processes got some. */
static void warn_if_command_unstressed(const struct member *command,
                                       const struct uninstrumented_list *uninstrumented,
                                       const char *program, int status)
{
    char *text = command ? process_label(&command->process) : why_command_unloadable(program);
    if (command == NULL && text != NULL)
        tell(NOT_STRESSED "%s", text);
    else if (command != NULL && command->state == PROCESS_STOPPED_SHORT && status == 0 &&
             !became_uninstrumented(uninstrumented, command))
        tell("%s " NO_EXIT_SEEN, text);
    free(text);
}

/* Turns the status of a run that passed with nothing stressed into an error. */
static int judge_stress(const struct tree *tree, const struct invocation *invocation,
                        const struct member *command,
                        const struct uninstrumented_list *uninstrumented, int status)
{
    const char *program = invocation->command[0];
    char *reason = NULL;
    if (status == 0 && !only_counts(&invocation->settings))
        reason = why_unstressed(tree, &invocation->settings, program);
    print_uninstrumented(uninstrumented, reason);
    if (reason == NULL) {
        warn_if_command_unstressed(command, uninstrumented, program, status);
        return status;
    }
    tell("nothing was stressed: %s", reason);
    free(reason);
    return STATUS_REFUSED;
}

/* Shows what happened, and returns the status to end with. */
static int conclude(const struct tree *tree, const struct invocation *invocation,
                    struct child child)
{
    const struct member *command = tree_find(tree, child.pid);
    struct uninstrumented_list uninstrumented = uninstrumented_in(tree, &invocation->settings);
    if (!quiet.given)
        print_tree(stderr, tree);
    print_notes(tree);
    /* tree->problems is not shown, since it includes processes that are only just starting. */
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++)
        if (at->process.problem[0] != '\0')
            tell("%s: %s", at->path, at->process.problem);
    heap_print_findings(stderr, tree);
    bool is_proved = false;
    for (const struct member *at = tree->members; at < tree->members + tree->count; at++) {
        print_diagnoses(stderr, &at->process, child.status != 0);
        is_proved |= has_proof(&at->process);
    }
    if (!quiet.given)
        heap_print_unused_suppressions();
    if (child.status != 0)
        print_crashed_children(tree, command, &uninstrumented,
                               purges_prove_nothing(tree, &invocation->settings));
    if (WIFSIGNALED(child.status))
        print_death(command, invocation->command[0], WTERMSIG(child.status));

    int status = WIFEXITED(child.status) ? WEXITSTATUS(child.status) : EXIT_FAILURE;
    status = is_proved ? STATUS_HEAP_FINDING : heap_judge_leaks(tree, status);
    status = judge_stress(tree, invocation, command, &uninstrumented, status);
    uninstrumented_free(&uninstrumented);
    return status;
}

static int run(struct invocation *invocation)
{
    /* Line buffering keeps each message in one piece among those of other processes. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct settings *settings = &invocation->settings;
    heap_prepare(settings);
    bool keeps_journals = settings->journal != NULL;
    char *folder = keeps_journals ? make_journal_folder(settings) : temporary_folder();
    settings->journal = folder;

    char **environment = stressed_environment(settings);
    environment_unpreload_if_musl(&environment, invocation->command[0], "");
    uint32_t run_id = assign_run_id(&environment, folder);
    struct child child = child_run(invocation->command, environment);
    free_strings(environment);

    struct tree tree;
    if (!tree_read_run(&tree, folder, LAST_COLLECTIONS, keeps_journals ? run_id : ANY_RUN))
        tell("cannot read the journals in '%s': %m", folder);
    int status = conclude(&tree, invocation, child);
    tree_free(&tree);
    free(folder);
    /* A shell stops a loop on Ctrl-C only if its child died of SIGINT. */
    if (WIFSIGNALED(child.status) &&
        (status != STATUS_HEAP_FINDING || WTERMSIG(child.status) == SIGINT))
        die_by(WTERMSIG(child.status));
    return status;
}

const struct subcommand run_subcommand = {
    .name = "run",
    .summary = "Run a command once under stress, and sum up its processes.",
    .description =
        "Runs COMMAND, and every process that it starts, with a collection at each multiple of the "
        "factor. Standard input, the terminal, signals and your own LD_PRELOAD pass through. When "
        "COMMAND ends, a table of its processes goes to standard error, with the signal and the "
        "last collections if it died.\n"
        "A run that stressed nothing never passes. Where any process has a runtime or a callback, "
        "only those collections count. --factor 0 and --collector none only count bytes, and are "
        "exempt.",
    .command = COMMAND_REQUIRED,
    .flags = {heap_flags, flags},
    .takes_settings = true,
    .defaults = {.factor = "64K", .summary = "never"},
    .examples =
        (const struct definition[]){
            {"gcstress run -- make check", "Collect at every 64 KiB, in every process."},
            {"gcstress run --factor 4k --in oj.so -- ruby test.rb",
             "Collect at every 4 KiB, once the extension is loaded."},
            {"gcstress run --collector heap --leaks fail -- ./server",
             "Check the heap of a C or C++ program, and fail on a leak."},
            {"gcstress run --allocator jemalloc --journal journals -- jq . big.json",
             "Run on jemalloc, and keep the journals for gcstress report."},
            {0},
        },
    .statuses =
        (const struct definition[]){
            {"any", "That of COMMAND. If a signal ends it, the same signal ends gcstress."},
            {"23", "A verifier or the checked heap found a fault in any process, or COMMAND passed "
                   "but leaked under --leaks fail."},
            {"125", "An error of gcstress, or COMMAND passed but nothing was stressed."},
            {"126", "COMMAND cannot be executed."},
            {"127", "COMMAND was not found."},
            {0},
        },
    .failure_status = STATUS_REFUSED,
    .main = run,
};
