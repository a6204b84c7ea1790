#include "collectors/node/async_work.h"

#include "platform/elf/thunk.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/process.h"

#include <time.h>

enum { HOLD_NS = 1000000000, POLL_NS = 200000 };

/* Pairs with itself: work that sees a release also sees what the collection did. */
static _Atomic uint64_t held_until;

static struct {
    struct lock lock;
    struct map by_function;
} gates;

static any_fn *wait_at_gate(void *execute, uintptr_t *arguments, const void *caller)
{
    (void)arguments;
    (void)caller;
    while (process_time_ns() < held_until)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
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

void async_work_hold(void)
{
    held_until = process_time_ns() + HOLD_NS;
}

void async_work_release(void)
{
    held_until = 0;
}
