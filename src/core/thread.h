/* What the library keeps for each thread. */
#ifndef GCSTRESS_CORE_THREAD_H
#define GCSTRESS_CORE_THREAD_H

#include "core/clock.h"
#include "journal/format.h"
#include "platform/compiler.h"

struct thread {
    /* The fast path reads only these two. `lease` is the empty lease whenever a request needs a
     * closer look: before the thread is known, while it is uncounted, and after its exit. */
    struct lease *lease;
    struct journal_totals *totals; /* of `task` */

    struct lease *own_lease;
    struct gcstress_task *native, *task; /* the thread itself, and what it now counts as */
    unsigned generation;                 /* the journal_generation that those belong to */
    unsigned uncounted, paused;          /* both nest */
    unsigned exit_rounds;
    uint64_t missed; /* multiples passed while paused */
};

extern HIDDEN THREAD_LOCAL struct thread this_thread;

/* Between these, which nest, this thread's requests neither count nor fire. They surround the
 * library's own work, collections, and an allocator whose request was already charged. */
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
        this_thread.lease = this_thread.own_lease;
}

#endif
