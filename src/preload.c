/* Start-up, fork and exit: the only place that wires the parts together.
 *
 * Start-up has two halves. The first request, which may come before libc has set itself up, starts
 * what counting needs. The constructor then arms a collector. */
#include "allocator/backing.h"
#include "allocator/purge.h"
#include "collectors/selection.h"
#include "core/callback.h"
#include "core/debugger.h"
#include "core/hold.h"
#include "core/host.h"
#include "core/schedule.h"
#include "core/site_list.h"
#include "core/spelling.h"
#include "core/task.h"
#include "core/test.h"
#include "core/thread.h"
#include "core/visit.h"
#include "evidence/verifier.h"
#include "interpose/allocation.h"
#include "interpose/hooks.h"
#include "journal/events.h"
#include "journal/modules.h"
#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/message.h"
#include "platform/process.h"
#include "runners/runners.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

static bool wants_summary, hooks_exit_and_exec;
static atomic_flag has_recorded_exit = ATOMIC_FLAG_INIT;

/* Runs a step of start-up. If it fails, prints its error and exits, so that a wrong option never
 * looks like a run that passed. */
static void refuse_unless(bool (*step)(struct text *error))
{
    char line[MESSAGE_LIMIT];
    struct text error = TEXT_IN(line);

    if (step(&error))
        return;
    message_write(line);
    _exit(STATUS_REFUSED);
}

static bool read_options(struct text *error)
{
    options_name_collectors(collector_names);
    return options_read(process_environment(), error);
}

/* Records it if the program's calls of malloc go to another module and so are never counted. */
static void note_bypass(void)
{
    struct module owner;

    if (!module_at(symbol_first("malloc"), &owner) || owner.start == module_self()->start)
        return;
    journal_set_flag(JOURNAL_BYPASSED, true);
    if (owner.path[0] == '\0')
        journal_note("the executable has its own malloc, which the shim cannot count");
    else
        journal_note_naming("", owner.name,
                            " stands before the shim and hides malloc from it: "
                            "put libgcstress.so first in LD_PRELOAD");
}

/* Records the executable, and turns collections off if a hunt has listed it as not under test. */
static void note_executable(void)
{
    uint64_t hash = journal_executable();
    struct map excluded = {0};

    site_list_load(environment_value(process_environment(), SPARED_VARIABLE), &excluded);
    if (map_get(&excluded, hash))
        journal_set_flag(JOURNAL_EXCLUDED, true);
}

void host_start(void)
{
    backing_resolve();
    message_start();
    refuse_unless(read_options);
    journal_start(options.journal.text);
    strncpy(journal->allocator, backing_name(), sizeof journal->allocator - 1);
    journal->factor = options.factor.number;
    clock_set_factor(options.factor.number);
    if (journal_on_disk)
        clock_tally_often();
    note_executable();
    tasks_restart();
    tests_start();
    sites_start();
    schedule_start();
    note_bypass();
    shortcut_allocator();
    selection_start();
    optional_functions_hook();
}

void host_forked(void)
{
    message_forked();
    journal_forked();
    journal_modules_forked();
    events_forked();
    if (journal_on_disk)
        clock_tally_often();
    tasks_restart();
    tests_forked();
    sites_forked();
    visits_forked();
    callback_forked();
    dlopen_hooks_forked();
    evidence_forked();
    selection_forked();
    atomic_flag_clear(&has_recorded_exit);
}

void host_collection_beginning(void)
{
    trace_record_collection();
}

void host_test_ending(void)
{
    evidence_test_ending();
}

/* A child may find the loader's lock or the allocator's held, so new modules are hooked now and
 * purges are held back. */
static void before_fork(void)
{
    int saved = errno;

    if (!this_thread.uncounted) {
        uncounted_begin();
        dlopen_hooks_before_fork();
        uncounted_end();
    }
    purge_hold();
    errno = saved;
}

static void after_fork_in_child(void)
{
    int saved = errno;
    /* A signal handler may have forked while this thread was inside the library. That call must
     * finish before the child restarts, so it gets a private copy of the journal to finish in. */
    bool interrupted = this_thread.uncounted && __libc_single_threaded;

    uncounted_begin();
    if (journal->pid != getpid())
        process_reset_after_fork();
    if (interrupted)
        journal_stop_sharing();
    else
        thread_prepare();
    purge_release();
    uncounted_end();
    errno = saved;
}

/* Makes the totals exact, also for what this thread requests from now on. */
static void make_totals_exact(void)
{
    if (clock_try_tally() && this_thread.generation == *process_generation)
        thread_drop_lease();
}

/* Writes the exit status and the summary, once, by whichever way the process ends. */
static void record_exit(int status)
{
    if (atomic_flag_test_and_set(&has_recorded_exit))
        return;
    tasks_end();
    journal->exit_status = status & 0xff;
    journal_set_flag(JOURNAL_EXITED, true);
    if (wants_summary || (selection_was_refused() && options.summary.number == SUMMARY_AUTO))
        summary_write();
}

/* Runs before _exit and exec, which skip the exit handlers. `status` is NULL before an exec, which
 * may still fail, so no exit is recorded then. */
static void before_leaving(const int *status)
{
    /* A child of vfork shares its parent's memory, and a child of a bare clone has no journal yet.
     * Neither may write to this one. */
    if (*process_generation == 0 || journal->pid != getpid())
        return;

    bool interrupted = this_thread.uncounted;
    uncounted_begin();
    if (status) {
        make_totals_exact();
        if (!interrupted)
            selection_before_raw_exit();
        record_exit(*status);
    } else {
        clock_try_tally();
    }
    uncounted_end();
}

/* Registered before libc registers the destructors' handler, so it runs after them. */
static void at_exit(int status, void *unused)
{
    int saved = errno;

    (void)unused;
    uncounted_begin();
    process_prepare();
    make_totals_exact();
    selection_finish();
    evidence_finish();
    record_exit(status);
    uncounted_end();
    errno = saved;
}

/* Shows one module to each part that hooks modules. The first `*known` have been shown before. */
static bool adopt_module(const struct module *module, void *known)
{
    if (*(size_t *)known > 0) {
        --*(size_t *)known;
        return false;
    }
    if (hooks_exit_and_exec) {
        exit_hooks_adopt(module);
        exec_hooks_adopt(module);
    }
    if (journal_on_disk) {
        thread_names_adopt(module);
        journal_module_loaded(module);
    }
    if (runners_wanted())
        runners_adopt(module);
    evidence_adopt(module);
    schedule_module_loaded(module);
    sites_module_loaded();
    return false;
}

static void modules_loaded(size_t known)
{
    selection_scan_modules(known);
    optional_functions_hook();
    modules_find(adopt_module, &known);
}

__attribute__((constructor)) static void before_main(void)
{
    int saved = errno;

    uncounted_begin();
    process_prepare();
    if (journal_on_disk)
        hold_if_awaited(options.journal.text);
    operators_start();
    refuse_unless(selection_arm);
    report_misspelt_options(process_environment(), message_write);

    wants_summary = options.summary.number == SUMMARY_ALWAYS ||
                    (options.summary.number == SUMMARY_AUTO && message_goes_to_terminal());
    hooks_exit_and_exec = wants_summary || journal_on_disk || selection_needs_raw_exit();
    if (hooks_exit_and_exec) {
        exit_hooks_start(before_leaving, wants_summary);
        exec_hooks_start(before_leaving);
    }
    if (journal_on_disk) {
        thread_names_start();
        debugger_start(options.journal.text);
        thread_prepare();
    }
    evidence_start();
    dlopen_hooks_start(modules_loaded);
    if (!selection_needs_modules())
        shortcut_free();

    pthread_atfork(before_fork, purge_release, after_fork_in_child);
    on_exit(at_exit, NULL);
    uncounted_end();
    errno = saved;
}
