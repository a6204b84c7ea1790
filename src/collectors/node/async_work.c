#include "collectors/node/addons.h"
#include "core/thread.h"

#include <stdatomic.h>
#include <time.h>

/* A hold is counted in polls, so that time in which the process was stopped does not count. */
enum { HOLD_POLLS = 1000, POLL_NS = 1000000 };

/* Pairs with itself: work that sees a release also sees what the collection did. */
static atomic_bool held;

/* One collection serves all the work that a thread creates in a turn of its event loop. */
static THREAD_LOCAL struct {
    bool waiting;
    struct visit visit;
} posted;

static any_fn *wait_at_gate(void *execute, uintptr_t *arguments, const void *caller)
{
    (void)arguments;
    (void)caller;
    for (int polls = 1; held; polls++) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        if (polls == HOLD_POLLS) {
            held = false;
            break;
        }
    }
    return (any_fn *)execute;
}

any_fn *async_work_gate(any_fn *execute)
{
    return node_wrap(execute, wait_at_gate);
}

static void release(void *unused)
{
    (void)unused;
    held = false;
}

/* The finalizers that this collection makes ready join the batch that is running. */
static void collect_among_finalizers(struct napi_env *env, void *data, void *hint)
{
    (void)env, (void)data, (void)hint;
    posted.waiting = false;
    v8_collect(&posted.visit);
    uncounted_begin();
    v8_after_script(v8_current_isolate(), release);
    uncounted_end();
}

/* V8's own weak callbacks have run by the end of a collection. */
static void collect_after_script(void *unused)
{
    posted.waiting = false;
    v8_collect(&posted.visit);
    release(unused);
}

void async_work_hold_for(struct visit *visit, struct napi_env *env)
{
    if (posted.waiting)
        return;
    posted.visit = *visit;
    uncounted_begin();
    if (!env)
        v8_after_script(v8_current_isolate(), collect_after_script);
    posted.waiting = !env || v8_among_finalizers(env, collect_among_finalizers);
    uncounted_end();
    if (posted.waiting)
        held = true;
    else
        v8_collect(visit);
}
