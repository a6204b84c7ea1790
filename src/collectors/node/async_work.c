#include "collectors/node/async_work.h"

#include "core/thread.h"
#include "platform/elf/thunk.h"
#include "platform/lock.h"
#include "platform/map.h"

#include <stdatomic.h>
#include <time.h>

/* Counted in polls, so that a process that has been stopped or starved does not use its hold up. */
enum { HOLD_POLLS = 1000, POLL_NS = 1000000 };

/* Pairs with itself: work that sees a release also sees what the collection did. */
static atomic_bool held;

static struct {
    struct lock lock;
    struct map by_function;
} gates;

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
    any_fn *gate;

    if (!execute)
        return NULL;
    lock_take(&gates.lock);
    gate = (any_fn *)map_get(&gates.by_function, (uintptr_t)execute);
    if (!gate && (gate = thunk_new(wait_at_gate, (void *)execute)))
        map_put(&gates.by_function, (uintptr_t)execute, (uintptr_t)gate);
    lock_release(&gates.lock);
    return gate ? gate : execute;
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

void async_work_hold_for(struct visit *visit, struct napi_env *env)
{
    if (posted.waiting)
        return;
    posted.visit = *visit;
    uncounted_begin();
    posted.waiting = v8_among_finalizers(env, collect_among_finalizers);
    uncounted_end();
    if (posted.waiting)
        held = true;
    else
        v8_collect(visit);
}
