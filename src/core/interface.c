/* The functions of gcstress.h. */
#include "gcstress.h"

#include "core/callback.h"
#include "core/charge.h"
#include "core/host.h"
#include "core/point.h"
#include "core/task.h"
#include "core/test.h"
#include "core/visit.h"
#include "journal/writer.h"

static int set_callback(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data,
                        bool deferred)
{
    int saved = library_enter();

    if (collect)
        journal_name_callback();

    bool swapped = callback_swap(collect, stop, data, deferred);
    library_leave(saved);
    return swapped ? 0 : -1;
}

int gcstress_set_callback(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data)
{
    return set_callback(collect, stop, data, false);
}

int gcstress_set_deferred_callback(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data)
{
    return set_callback(collect, stop, data, true);
}

uint64_t gcstress_bytes(void)
{
    int saved = library_enter();
    uint64_t bytes = clock_read();

    library_leave(saved);
    return bytes;
}

/* Charges a VM's request. This is also a safe place for a deferred callback, so one that is due
 * runs here. */
static void account(size_t size, const struct place *place)
{
    if (size != 0 && !charge_quickly(size))
        charge_slowly_at(size, place);
    if (visit_multiples_due() != 0 && callback_is_set() && !this_thread.uncounted) {
        int saved = library_enter();

        point_run_deferred(place);
        library_leave(saved);
    }
}

void gcstress_account(size_t size)
{
    account(size, &(struct place){.native = CALLER()});
}

void gcstress_account_at(size_t size, const char *file, int line)
{
    account(size, &(struct place){.native = CALLER(), .script = file, .line = line});
}

void gcstress_set_factor(uint64_t bytes)
{
    int saved = library_enter();

    clock_set_factor(bytes);
    journal->factor = bytes;
    library_leave(saved);
}

void gcstress_pause(void)
{
    this_thread.paused++;
}

void gcstress_resume(void)
{
    if (this_thread.paused > 0)
        this_thread.paused--;
}

/* The totals of a task at one moment. */
struct reading {
    struct gcstress_task *task;
    unsigned generation;
    struct journal_totals totals;
};

/* This is out of line because `run` may move to another thread, and a compiler would reuse the
 * first thread's TLS address. */
static NOINLINE struct reading read_totals(struct gcstress_task *task)
{
    int saved = library_enter();
    struct reading reading = {task ? task : this_thread.task, journal_generation, {0}};

    /* Entering the same task again tallies the lease. */
    thread_enter(this_thread.task);
    reading.totals = task_record(reading.task)->totals;
    library_leave(saved);
    return reading;
}

struct gcstress_usage gcstress_measure(void (*run)(void *), void *data)
{
    struct reading before = read_totals(NULL);

    run(data);

    struct reading after = read_totals(before.task);
    /* A child that `run` forked has counted from 0. */
    if (after.generation != before.generation)
        before.totals = (struct journal_totals){0};
    return (struct gcstress_usage){after.totals.bytes - before.totals.bytes,
                                   after.totals.allocations - before.totals.allocations,
                                   after.totals.collections - before.totals.collections};
}

struct gcstress_task *gcstress_task_new(const char *name)
{
    int saved = library_enter();
    struct gcstress_task *task = task_new(name ? name : "", 0);

    library_leave(saved);
    return task;
}

void gcstress_task_enter(struct gcstress_task *task)
{
    int saved = library_enter();

    thread_enter(task);
    library_leave(saved);
}

void gcstress_task_free(struct gcstress_task *task)
{
    if (!task)
        return;

    int saved = library_enter();
    if (this_thread.task == task)
        thread_enter(NULL);
    task_finish(task);
    library_leave(saved);
}

void gcstress_test_begin(const char *name)
{
    int saved = library_enter();

    test_begin(name ? name : "");
    library_leave(saved);
}

void gcstress_test_end(int passed)
{
    int saved = library_enter();

    host_test_ending();
    test_end(passed != 0);
    library_leave(saved);
}

void gcstress_test_explain(const char *message)
{
    int saved = library_enter();

    test_explain(message ? message : "");
    library_leave(saved);
}

int gcstress_test_wanted(const char *name)
{
    int saved = library_enter();
    bool wanted = test_is_wanted(test_id(name ? name : ""));

    library_leave(saved);
    return wanted;
}
