#include "core/thread.h"

#include "core/host.h"
#include "core/task.h"
#include "platform/elf/hook.h"
#include "platform/lock.h"
#include "platform/pages.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

THREAD_LOCAL struct thread this_thread = {
    .lease = &empty_lease,
    .usual_lease = &empty_lease,
    .generation = UINT_MAX,
};

static _Atomic unsigned fallback_generation;
_Atomic unsigned *process_generation = &fallback_generation;

static pthread_key_t exit_key;
static bool has_exit_key;

/* A watched thread gets the empty lease, so that each of its requests takes the slow path. */
static void choose_lease(void)
{
    bool usable = this_thread.own_lease && !this_thread.watcher;

    this_thread.usual_lease = usable ? this_thread.own_lease : &empty_lease;
}

void thread_watch(bool (*watcher)(const void *caller))
{
    this_thread.watcher = watcher;
    choose_lease();
}

void thread_drop_lease(void)
{
    if (this_thread.own_lease)
        lease_free(this_thread.own_lease);
    this_thread.own_lease = NULL;
    choose_lease();
}

/* Later TLS destructors may still allocate. Their requests take the slow path, and count in the
 * same totals. */
static void thread_exit(void *unused)
{
    int saved = library_enter();

    (void)unused;
    thread_drop_lease();
    thread_enter(NULL);
    if (this_thread.native) {
        task_refresh_name(this_thread.native);
        task_finish(this_thread.native);
    }
    pthread_setspecific(exit_key, NULL);
    library_leave(saved);
}

void process_prepare(void)
{
    /* Threads can race only at the first start. A forked child restarts before it has a second
     * thread, because pthread_create allocates. */
    static struct lock starting;
    static THREAD_LOCAL bool busy;
    static unsigned generations;

    if (busy || atomic_load_explicit(process_generation, memory_order_acquire) != 0)
        return;
    busy = true;
    if (generations > 0)
        starting = (struct lock){LOCK_FREE};
    lock_take(&starting);
    if (*process_generation == 0) {
        own_imports_bind();

        _Atomic unsigned *word = clock_restart();

        if (generations == 0) {
            has_exit_key = pthread_key_create(&exit_key, thread_exit) == 0;
            host_start();
        } else {
            host_forked();
        }
        process_generation = word ? word : &fallback_generation;
        /* Pairs with the acquire in thread_prepare. */
        atomic_store_explicit(process_generation, ++generations, memory_order_release);
    }
    lock_release(&starting);
    busy = false;
}

void process_reset_after_fork(void)
{
    if (*process_generation != 0)
        pages_wipe_after_fork();
    *process_generation = 0;
}

void thread_enter(struct gcstress_task *task)
{
    this_thread.task = task ? task : this_thread.native;
    this_thread.totals = &task_record(this_thread.task)->totals;
    if (this_thread.own_lease)
        lease_assign(this_thread.own_lease, this_thread.totals);
}

void thread_start(void)
{
    process_prepare();

    /* A task that forks stays the current task in the child. */
    struct gcstress_task *task = this_thread.task == this_thread.native ? NULL : this_thread.task;

    this_thread.generation = *process_generation;
    this_thread.missed = 0;
    this_thread.own_lease = NULL;
    this_thread.native = task_new_native();
    thread_enter(task);
    this_thread.own_lease = lease_new(this_thread.totals);
    choose_lease();
    if (has_exit_key)
        pthread_setspecific(exit_key, &this_thread);
}
