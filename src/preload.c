/* Start-up, fork and exit: the only place that wires the parts together.
 *
 * Start-up has two halves. The first request, which may come before libc has set itself up, starts
 * what counting needs. The constructor then arms a collector. */
#include "allocator/backing.h"
#include "allocator/purge.h"
#include "collectors/selection.h"
#include "collectors/summary.h"
#include "core/callback.h"
#include "core/host.h"
#include "core/schedule.h"
#include "core/task.h"
#include "core/thread.h"
#include "core/visit.h"
#include "interpose/ending.h"
#include "interpose/loading.h"
#include "interpose/mallocx.h"
#include "interpose/naming.h"
#include "interpose/operators.h"
#include "interpose/shortcut.h"
#include "journal/events.h"
#include "journal/modules.h"
#include "journal/writer.h"
#include "platform/message.h"
#include "platform/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wants_summary, watches_ending;
static atomic_flag ended = ATOMIC_FLAG_INIT;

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

static void note_bypass(void)
{
    struct module owner;
    char buffer[256];
    struct text note = TEXT_IN(buffer);

    if (!module_at(symbol_first("malloc"), &owner) || owner.start == module_self()->start)
        return;
    if (owner.path[0] == '\0') {
        text_add(&note, "the executable has its own malloc, which the shim cannot count");
    } else {
        text_add_escaped(&note, owner.name, 40);
        text_add(&note, " stands before the shim and hides malloc from it: "
                        "put libgcstress.so first in LD_PRELOAD");
    }
    journal_set_flag(JOURNAL_BYPASSED, true);
    journal_note(buffer);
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
    tasks_restart();
    sites_start();
    schedule_start();
    note_bypass();
    mallocx_start();
    selection_start();
}

void host_forked(void)
{
    journal_forked();
    journal_modules_forked();
    events_forked();
    if (journal_on_disk)
        clock_tally_often();
    tasks_restart();
    sites_forked();
    visits_forked();
    callback_forked();
    loading_forked();
    selection_forked();
    atomic_flag_clear(&ended);
}

static void after_fork_in_child(void)
{
    int saved = errno;

    uncounted_begin();
    if (journal->pid != getpid())
        process_forget();
    thread_prepare();
    purge_release();
    uncounted_end();
    errno = saved;
}

static void end(int status)
{
    if (atomic_flag_test_and_set(&ended))
        return;
    tasks_refresh_names();
    journal->exit_status = status & 0xff;
    journal_set_flag(JOURNAL_EXITED, true);
    if (wants_summary || (selection_was_refused() && options.summary.number == SUMMARY_AUTO))
        summary_write();
}

/* `status` is NULL before an exec, which may yet fail. */
static void before_leaving(const int *status)
{
    /* A child of vfork shares this memory, and one of a bare clone has recorded nothing yet. */
    if (*process_generation == 0 || journal->pid != getpid())
        return;
    /* Unless a signal handler has interrupted the library. */
    if (!this_thread.uncounted) {
        uncounted_begin();
        clock_read();
        if (status)
            selection_leave();
        uncounted_end();
    }
    if (status)
        end(*status);
}

/* Registered before libc registers the destructors' handler, so it runs after them. */
static void at_exit(int status, void *unused)
{
    int saved = errno;
    bool interrupted = this_thread.uncounted;

    (void)unused;
    uncounted_begin();
    process_prepare();
    /* A signal handler may call exit while its thread holds the clock's lock. */
    if (!interrupted) {
        thread_prepare();
        thread_drop_lease();
        clock_read();
    }
    selection_finish();
    end(status);
    uncounted_end();
    errno = saved;
}

static bool adopt(const struct module *module, void *known)
{
    if (*(size_t *)known > 0) {
        --*(size_t *)known;
        return false;
    }
    if (watches_ending)
        ending_adopt(module);
    if (journal_on_disk)
        naming_adopt(module);
    schedule_notice(module);
    return false;
}

static void modules_arrived(size_t known)
{
    selection_survey(known);
    modules_find(adopt, &known);
}

__attribute__((constructor)) static void before_main(void)
{
    int saved = errno;

    uncounted_begin();
    process_prepare();
    operators_start();
    refuse_unless(selection_arm);

    wants_summary = options.summary.number == SUMMARY_ALWAYS ||
                    (options.summary.number == SUMMARY_AUTO && message_goes_to_terminal());
    watches_ending = wants_summary || journal_on_disk || selection_needs_leave();
    if (watches_ending)
        ending_start(before_leaving, wants_summary);
    if (journal_on_disk) {
        naming_start();
        thread_prepare();
    }
    if (watches_ending || selection_needs_modules() || journal_has_flag(JOURNAL_WAITING))
        loading_start(modules_arrived);
    if (!selection_needs_modules())
        shortcut_free();

    pthread_atfork(purge_hold, purge_release, after_fork_in_child);
    on_exit(at_exit, NULL);
    uncounted_end();
    errno = saved;
}
