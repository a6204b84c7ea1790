#include "heap/heap.h"

#include "core/options.h"
#include "evidence/trace.h"
#include "heap/internal.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/process.h"
#include "platform/text.h"

#include <sys/syscall.h>
#include <unistd.h>

static struct journal_heap *heap_record;
static struct journal_snapshot *snapshots[JOURNAL_SNAPSHOTS_KEPT];
static uint64_t previous_clock;
static const void *exit_function;

static struct marking marking;
static bool marked;

/* Whether blocks may still have marks: after a helper died, or in a child forked meanwhile. */
static volatile bool has_stale_marks;

void snapshots_forked(void)
{
    static struct journal_heap unrecorded;

    chains_forked();
    leaks_forked();
    previous_clock = 0;
    heap_record = journal_add(sizeof *heap_record);
    if (heap_record == NULL) {
        heap_record = &unrecorded;
        heap_record->markings = 0;
        return;
    }
    heap_record->flags = (options.check.number == CHECK_FULL ? JOURNAL_HEAP_FULL : 0) |
                         (options.marking.number ? 0 : JOURNAL_HEAP_UNMARKED);
    journal_commit(&heap_record->record, JOURNAL_HEAP);
}

bool snapshots_start(void)
{
    snapshots_forked();
    exit_function = symbol_next("exit");
    return !options.marking.number || roots_start();
}

static void mark_stopped(const struct world *world)
{
    marked = mark_heap(world, &marking);
    if (marked && journal_on_disk)
        chains_find();
}

static void classify(block_id id, struct journal_snapshot *snapshot)
{
    struct block *block = block_of(id);

    if (block->state == BLOCK_LOST &&
        (block->unreached || trace_is_inherited(block->alloc_trace))) {
        tally_block(&snapshot->lost_before, block->size);
    } else if (block->unreached) {
        uint64_t from = block->state == BLOCK_REACHED ? previous_clock : block->since;

        leak_add(block, block_of(mark_leader(id)),
                 (struct journal_window){from < snapshot->clock ? from : snapshot->clock,
                                         snapshot->clock});
        tally_block(&snapshot->lost, block->size);
    } else {
        bool young = block->since >= marking.young_since && !trace_is_inherited(block->alloc_trace);

        if (block->state == BLOCK_LOST)
            leak_recover(block);
        tally_block(young ? &snapshot->young : &snapshot->alive, block->size);
        block->link = 0;
    }
}

static void clear_marks(void)
{
    for (block_id id = RECORDS_PER_BATCH; id < table_batches() * RECORDS_PER_BATCH; id++)
        if (block_in_use(block_of(id)))
            block_of(id)->link = block_of(id)->unreached = 0;
    has_stale_marks = false;
}

static void sweep(struct journal_snapshot *snapshot)
{
    block_id end = (block_id)(table_batches() * RECORDS_PER_BATCH);

    for (block_id id = RECORDS_PER_BATCH; id < end; id++)
        if (block_in_use(block_of(id)))
            classify(id, snapshot);
    /* Lost blocks keep their links until the last of them has found its leader. */
    if (snapshot->lost.blocks + snapshot->lost_before.blocks > 0)
        clear_marks();
    has_stale_marks = false;
    snapshot->freed = table_take_freed();
}

static void record(struct journal_snapshot snapshot)
{
    struct journal_snapshot **slot = &snapshots[heap_record->markings % JOURNAL_SNAPSHOTS_KEPT];
    uint64_t number = snapshot.number;

    if (heap_record->markings < JOURNAL_SNAPSHOTS_KEPT &&
        (*slot = journal_add(sizeof **slot)) != NULL)
        journal_commit(&(*slot)->record, JOURNAL_SNAPSHOT);
    if (*slot == NULL)
        return;
    snapshot.record = (*slot)->record;
    snapshot.number = (*slot)->number = 0;
    snapshot.duration_ns = process_time_ns() - snapshot.started_ns;
    atomic_signal_fence(memory_order_seq_cst); /* in case the process is killed meanwhile */
    **slot = snapshot;
    atomic_signal_fence(memory_order_seq_cst);
    (*slot)->number = number;
}

/* A child of vfork runs in its parent's memory, and cannot see its parent's threads. One that a
 * signal handler has forked during a collection still has its parent's journal. */
static bool is_in_child(void)
{
    return syscall(SYS_getpid) != journal->pid;
}

/* Returns why not, or NULL. Needs every shard. */
static const char *mark_and_sweep(const struct caller_context *program,
                                  struct journal_snapshot *snapshot,
                                  const struct gcstress_event *point)
{
    if (!blocks_are_all_recorded() || !mark_prepare())
        return "there is no memory for it";
    if (has_stale_marks)
        clear_marks();
    has_stale_marks = true;

    /* Other threads may count one request each after this, but they can be served none. */
    snapshot->clock = timestamp_now(point);
    const char *failure = world_stop(program, mark_stopped);
    if (world_interrupted_a_call())
        journal_note("marking interrupted a thread's system call, which " CPU_NAME
                     " cannot resume");
    if (failure != NULL || !marked)
        return failure != NULL ? failure : "/proc cannot be read";

    if (is_in_child())
        return "the process was forked meanwhile";
    sweep(snapshot);
    return NULL;
}

static void note_skipped(const char *failure)
{
    char buffer[160];
    struct text note = TEXT_IN(buffer);

    text_add(&note, "marking was skipped, since ");
    text_add(&note, failure);
    journal_note(buffer);
    heap_record->markings_skipped++;
}

static size_t take_snapshot(const void *function, uint64_t flags, uint64_t young_since,
                            const struct gcstress_event *point)
{
    struct journal_snapshot snapshot = {
        .number = heap_record->markings + 1, .started_ns = process_time_ns(), .flags = flags};
    struct caller_context program;
    const char *failure = "a signal handler interrupted the heap";

    if (is_in_child())
        return 0;
    marking = (struct marking){.young_since = young_since, .own_frames = (uintptr_t)&program};
    if (!caller_context_of(function, &program)) {
        failure = "the stack cannot be unwound";
    } else if (blocks_lock_resizing()) {
        table_lock_all();
        failure = mark_and_sweep(&program, &snapshot, point);
        table_unlock_all();
        blocks_unlock_resizing();
    }
    if (failure != NULL) {
        if (!is_in_child())
            note_skipped(failure);
        return 0;
    }
    if (journal_on_disk) {
        chains_record(&snapshot);
        record(snapshot);
    }
    heap_record->markings++;
    previous_clock = snapshot.clock;
    return marking.work;
}

size_t snapshot_at_point(uint64_t young_since, const struct gcstress_event *point)
{
    return take_snapshot(NULL, 0, young_since, point);
}

void snapshot_at_exit(void)
{
    if (take_snapshot(exit_function, JOURNAL_SNAPSHOT_AT_EXIT, UINT64_MAX, NULL) == 0)
        heap_record->flags |= JOURNAL_HEAP_EXIT_UNMARKED;
}
