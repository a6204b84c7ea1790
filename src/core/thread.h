/* The library's state for each thread, from its first request to its exit, and across fork. A
 * thread is prepared once it has a lease and totals in this process. It is uncounted while it does
 * the library's own work. */
#ifndef GCSTRESS_CORE_THREAD_H
#define GCSTRESS_CORE_THREAD_H

#include "core/clock.h"
#include "journal/format.h"
#include "platform/compiler.h"

#include <errno.h>

struct thread {
    /* The fast path reads only this. It points to the empty lease whenever requests must take the
     * slow path: before the thread is prepared, while it is uncounted or watched, and after exit.
     */
    struct lease *lease;

    struct lease *usual_lease;           /* `lease`, when the thread is not uncounted */
    struct lease *own_lease;             /* or NULL */
    struct gcstress_task *native, *task; /* the thread itself, and what it now counts as */
    struct journal_totals *totals;       /* of `task` */
    unsigned generation;                 /* process_generation when those were made */
    unsigned uncounted, paused;          /* depths, since both nest */
    uint64_t missed;                     /* multiples of the factor passed while paused */
    const void *resizing;                /* the block whose new size is being charged */
    bool (*watcher)(const void *caller);
    const char *wrapper; /* see thread_name_wrapper */
    bool is_collecting;  /* between collection_begin and its end */
};

extern HIDDEN THREAD_LOCAL struct thread this_thread;

/* Between these two calls, this thread's requests are not counted and so are never points. The
 * calls nest. They surround the library's own work, collections, and any call of an allocator for a
 * request that was already charged. */
static inline void uncounted_begin(void)
{
    this_thread.uncounted++;
    this_thread.lease = &empty_lease;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void uncounted_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (--this_thread.uncounted == 0)
        this_thread.lease = this_thread.usual_lease;
}

/* Tells the checked heap that the next request comes through this symbol, such as operator new or
 * valloc. A stack trace would not show that, since it leaves out the library's own frames. The
 * outermost wrapper wins. */
static inline void thread_name_wrapper(const char *symbol)
{
    if (!this_thread.wrapper)
        this_thread.wrapper = symbol;
}

/* The rest is for an uncounted thread, and may change errno. */

/* Counts the starts of the library, in this process and its forked ancestors. It lies in a page
 * that fork zeroes, so 0 means that the library must start, or start afresh. */
extern HIDDEN _Atomic unsigned *process_generation;

/* Starts the library, or starts it afresh in a forked child, unless that has been done. */
void process_prepare(void);

/* Does by hand in a forked child what MADV_WIPEONFORK does, for a kernel that lacks it. */
void process_reset_after_fork(void);

/* The slow part of thread_prepare. */
void thread_start(void);

static inline bool thread_is_prepared(void)
{
    /* Pairs with the release in process_prepare. */
    return this_thread.generation == atomic_load_explicit(process_generation, memory_order_acquire);
}

/* Prepares the process, and gives this thread its lease and its totals, unless it has them. */
static inline void thread_prepare(void)
{
    if (UNLIKELY(!thread_is_prepared()))
        thread_start();
}

/* These surround the work of a call from the program. The first returns errno for the second. */
static inline int library_enter(void)
{
    int saved = errno;

    uncounted_begin();
    thread_prepare();
    return saved;
}

static inline void library_leave(int saved)
{
    uncounted_end();
    errno = saved;
}

/* Counts this thread's requests as the task's; NULL means the native thread. */
void thread_enter(struct gcstress_task *task);

/* From now on, each of this thread's requests reaches its totals at once. */
void thread_drop_lease(void);

/* Shows `watcher` the caller of each of this thread's requests, until it returns true. */
void thread_watch(bool (*watcher)(const void *caller));

#endif
