/* The collector for a program with no runtime: a point checks the heap, and now and then marks it.
 *
 * Under `paced`, each point earns work in proportion to the bytes since the last one. A slice of
 * the check spends its share at once. A marking waits until it has earned its price, so the average
 * cost of a point does not grow with the heap. */
#include "heap/heap.h"
#include "allocator/ranges.h"
#include "collectors/collector.h"
#include "evidence/blocks.h"
#include "evidence/trace.h"
#include "evidence/verifier.h"
#include "journal/writer.h"
#include "platform/process.h"
#include "platform/world/world.h"

/* Work is in bytes read. */
enum {
    WORK_PER_POINT = 256,
    WORK_PER_RECORD = 128,
    SMALL_HEAP_RECORDS = 1 << 18,
    SLICE_SHARE = 8,        /* a slice reads an eighth of what was allocated */
    MARKING_SHARE = 2,      /* and markings, half */
    MARKING_WORK = 1 << 20, /* for a helper and the list of mappings, whatever the heap's size */
    IDLE_SHARE = 100,       /* a process that allocates little still marks for 1% of its time */
    IDLE_NS = 100000000,    /* but not more often than this */
    MAX_BACKOFF_LOG2 = 16,  /* after n skipped markings in a row, 2^n more are not tried */
};

static struct {
    struct lock lock;
    uint64_t credit, cost;
    size_t records; /* in the table when the price was set */
    uint64_t idle_until_ns;
    unsigned failures;
    uint64_t markings_to_skip; /* markings left to pass over */
} pace;

/* Set while this thread collects, in case a signal handler ends the process there. */
static THREAD_LOCAL volatile bool collecting;

/* A guard page has trapped the access itself. */
static void explain(struct fault *fault, const void *address)
{
    (void)address;
    if (fault->class != FAULT_CRASH)
        fault->window.from = fault->window.until = timestamp_now(NULL);
}

static bool attach(const struct module *library)
{
    static const struct verifier verifier = {.explain = explain};

    (void)library;
    if (!allocator_ranges_start()) {
        journal_note("the heap runs only over glibc and jemalloc");
        return false;
    }
    if (!table_start() || !traces_start() || !quarantine_start() || !snapshots_start() ||
        !blocks_start()) {
        journal_note("there is no memory for the heap's tables");
        return false;
    }
    traces_count_blocks();
    if (verifying())
        verifier_attach(&verifier);
    requests_start();
    bypasses_redirect();
    return true;
}

static bool adopt(const struct module *module)
{
    sandbox_adopt(module);
    allocator_ranges_adopt(module);
    traces_module_loaded();
    return false;
}

static void mark(uint64_t young_since, const struct gcstress_event *point)
{
    if (pace.markings_to_skip > 0) {
        pace.markings_to_skip--;
        return;
    }

    uint64_t began = process_time_ns();
    size_t work = snapshot_at_point(young_since, point);
    uint64_t now = process_time_ns(), pause_ns = (now - began) * IDLE_SHARE;

    pace.idle_until_ns = now + (pause_ns > IDLE_NS ? pause_ns : IDLE_NS);
    pace.credit = 0;
    pace.records = table_batches() * RECORDS_PER_BATCH;
    pace.cost = MARKING_SHARE * work + MARKING_WORK;
    pace.failures = work != 0 ? 0 : pace.failures + (pace.failures < MAX_BACKOFF_LOG2);
    pace.markings_to_skip = (UINT64_C(1) << pace.failures) - 1;
}

/* A large heap that has grown costs more than it did, by about this much for each new record. */
static bool marking_is_due(void)
{
    size_t records = table_batches() * RECORDS_PER_BATCH;
    size_t counted = pace.records > SMALL_HEAP_RECORDS ? pace.records : SMALL_HEAP_RECORDS;
    uint64_t growth = records > counted ? (records - counted) * WORK_PER_RECORD : 0;

    return pace.credit >= pace.cost + MARKING_SHARE * growth ||
           process_time_ns() >= pace.idle_until_ns;
}

static void collect(const struct gcstress_event *event)
{
    bool full = options.check.number == CHECK_FULL;

    if (table_is_entered())
        return;
    /* Under `paced`, the thread that is already at work takes these bytes on at its next point. */
    if (full)
        lock_take(&pace.lock);
    else if (!lock_try(&pace.lock))
        return;
    collecting = true;

    uint64_t previous = timestamp(&timestamps.point);
    uint64_t elapsed = event->clock > previous ? event->clock - previous : 0;
    timestamp_advance(&timestamps.point, event->clock);
    if (full)
        check_all(FOUND_AT_POINT, event);
    else
        check_slice(WORK_PER_POINT + elapsed / SLICE_SHARE, event);

    pace.credit += WORK_PER_POINT + elapsed;
    if (options.marking.number && (full || marking_is_due()))
        mark(previous, event);
    collecting = false;
    lock_release(&pace.lock);
}

static void forked(void)
{
    pace = (__typeof__(pace)){0};
    timestamps = (struct timestamps){0};
    table_forked();
    quarantine_forked();
    allocator_ranges_forked();
    check_forked();
    snapshots_forked();
}

static void finish(void)
{
    if (collecting || !table_can_be_locked()) {
        journal_note("the heap was not checked at exit, since a signal handler interrupted it");
        return;
    }
    check_all(FOUND_AT_EXIT, NULL);
    lock_take(&pace.lock);
    if (options.marking.number)
        snapshot_at_exit();
    /* Other threads may go on for a moment, but the snapshot at exit stays the last. */
    pace.markings_to_skip = UINT64_MAX;
    lock_release(&pace.lock);
}

/* No marking here: this may be a signal handler, or a child that leaves all to its parent. */
static void before_raw_exit(void)
{
    if (table_can_be_locked())
        check_all(FOUND_AT_EXIT, NULL);
}

const struct collector heap_collector = {
    .attach = attach,
    .adopt = adopt,
    .collect = collect,
    .forked = forked,
    .finish = finish,
    .before_raw_exit = before_raw_exit,
};
