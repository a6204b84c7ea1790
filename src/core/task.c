#include "core/task.h"

#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/pages.h"
#include "platform/threads.h"

#include <string.h>

static struct {
    struct lock lock;
    struct journal_task *others;
    struct gcstress_task *_Atomic all; /* only ever grows, so it can be read with no lock */
    struct gcstress_task *oldest_finished, *newest_finished, *reusable;
    size_t entries;
    uint64_t last_id;
} tasks;

static void add_totals(struct journal_totals *sum, const struct journal_totals *part)
{
    sum->bytes += part->bytes;
    sum->allocations += part->allocations;
    sum->points += part->points;
    sum->collections += part->collections;
}

void tasks_restart(void)
{
    static struct journal_task spare;
    struct journal_task *others = journal_add(sizeof *others);

    spare = (struct journal_task){0};
    tasks = (__typeof__(tasks)){.others = others ? others : &spare};
    strcpy(tasks.others->name, "(others)");
    journal_commit(&tasks.others->record, JOURNAL_TASK);
}

static void set_name(struct gcstress_task *task, const char *name)
{
    size_t length = strnlen(name, sizeof task->name);

    /* A name that is too long is cut at the start of a UTF-8 character. */
    if (length == sizeof task->name)
        while (--length > sizeof task->name - 4 && (name[length] & 0xc0) == 0x80) {
        }
    memmove(task->name, name, length);
    memset(task->name + length, 0, sizeof task->name - length);
    if (task->generation == journal_generation)
        memcpy(task->record->name, task->name, sizeof task->name);
}

static void enqueue_finished(struct gcstress_task *task)
{
    task->next_queued = NULL;
    if (tasks.oldest_finished)
        tasks.newest_finished->next_queued = task;
    else
        tasks.oldest_finished = task;
    tasks.newest_finished = task;
}

static void move_to_others(struct gcstress_task *task)
{
    add_totals(&tasks.others->totals, &task->record->totals);
    task->record->totals = (struct journal_totals){0};
}

static void merge_into_others(struct gcstress_task *task)
{
    /* Readers skip the record from here on. */
    journal_commit(&task->record->record, JOURNAL_UNFINISHED);
    move_to_others(task);
    task->next_queued = tasks.reusable;
    tasks.reusable = task;
    tasks.entries--;
}

/* Merges the oldest finished tasks into "(others)" until only `entries` records are in use. */
static void merge_down_to(size_t entries)
{
    /* A thread that has not quite exited may still allocate, so it goes to the back of the queue.
     */
    for (int skips_left = 4; skips_left > 0 && tasks.entries > entries && tasks.oldest_finished;) {
        struct gcstress_task *task = tasks.oldest_finished;

        tasks.oldest_finished = task->next_queued;
        if (task->record->tid != 0 && thread_exists(task->record->tid)) {
            enqueue_finished(task);
            skips_left--;
        } else {
            merge_into_others(task);
        }
    }
}

/* Gives the task a record. If the journal is nearly full, the record stays in memory so that sites
 * get the rest. */
static bool allocate_record(struct gcstress_task *task)
{
    struct journal_task *record = journal_has_room(JOURNAL_SITES_RESERVE)
                                      ? journal_add(sizeof *record)
                                      : journal_add_in_memory(sizeof *record);

    if (!record)
        return false;
    task->record = record;
    task->generation = journal_generation;
    task->next = tasks.all;
    /* Pairs with the acquire in tasks_sum. */
    atomic_store_explicit(&tasks.all, task, memory_order_release);
    return true;
}

static void publish_record(struct gcstress_task *task, const char *name, int tid)
{
    task->record->id = ++tasks.last_id;
    task->record->tid = tid;
    task->record->flags = tid != 0 ? JOURNAL_TASK_THREAD : 0;
    set_name(task, name);
    journal_commit(&task->record->record, JOURNAL_TASK);
    tasks.entries++;
}

static struct gcstress_task *reuse_or_create(const char *name, int tid)
{
    merge_down_to(TASK_LIMIT - 1);

    struct gcstress_task *task = tasks.reusable;
    if (task)
        tasks.reusable = task->next_queued;
    else if (!(task = pages_carve(sizeof *task)) || !allocate_record(task))
        return NULL;
    publish_record(task, name, tid);
    return task;
}

struct gcstress_task *task_new(const char *name, int tid)
{
    lock_take(&tasks.lock);

    struct gcstress_task *task = reuse_or_create(name, tid);
    lock_release(&tasks.lock);
    return task;
}

struct gcstress_task *task_new_native(void)
{
    char name[THREAD_NAME_SIZE] = "";

    /* The name is read under the lock, so that a rename by another thread is not lost: it either
     * comes before this, or finds the task. */
    lock_take(&tasks.lock);
    if (journal_on_disk)
        thread_own_name(name);

    struct gcstress_task *task = reuse_or_create(name, thread_id());
    if (task)
        task->thread = pthread_self();
    lock_release(&tasks.lock);
    return task;
}

struct journal_task *task_record(struct gcstress_task *task)
{
    if (task && task->generation != journal_generation) {
        lock_take(&tasks.lock);
        if (allocate_record(task))
            publish_record(task, task->name, 0);
        lock_release(&tasks.lock);
    }
    return task && task->generation == journal_generation ? task->record : tasks.others;
}

void task_rename(struct gcstress_task *task, const char *name)
{
    lock_take(&tasks.lock);
    set_name(task, name);
    lock_release(&tasks.lock);
}

void task_finish(struct gcstress_task *task)
{
    lock_take(&tasks.lock);
    if (task->generation == journal_generation && !(task->record->flags & JOURNAL_TASK_FINISHED)) {
        task->record->flags |= JOURNAL_TASK_FINISHED;
        enqueue_finished(task);
        merge_down_to(TASK_LIMIT);
    }
    lock_release(&tasks.lock);
}

void task_refresh_name(struct gcstress_task *native)
{
    char name[THREAD_NAME_SIZE];

    if (journal_on_disk && thread_own_name(name))
        task_rename(native, name);
}

static bool is_running_thread(const struct gcstress_task *task)
{
    return task->record->flags == JOURNAL_TASK_THREAD;
}

void tasks_end(void)
{
    char name[THREAD_NAME_SIZE];

    if (!journal_on_disk || !lock_try_for_a_second(&tasks.lock))
        return;
    for (struct gcstress_task *task = tasks.all; task; task = task->next) {
        if (journal_ref_of(task->record) == 0)
            move_to_others(task);
        else if (is_running_thread(task) && thread_name(task->record->tid, name))
            set_name(task, name);
    }
    lock_release(&tasks.lock);
}

void tasks_rename_thread(pthread_t thread, const char *name)
{
    lock_take(&tasks.lock);
    for (struct gcstress_task *task = tasks.all; task; task = task->next) {
        if (pthread_equal(task->thread, thread) && is_running_thread(task)) {
            set_name(task, name);
            break;
        }
    }
    lock_release(&tasks.lock);
}

struct journal_totals tasks_sum(void)
{
    struct journal_totals sum = tasks.others->totals;
    /* Pairs with the release in allocate_record. */
    struct gcstress_task *task = atomic_load_explicit(&tasks.all, memory_order_acquire);

    for (; task; task = task->next)
        add_totals(&sum, &task->record->totals);
    return sum;
}
