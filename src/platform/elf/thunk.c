#include "platform/elf/thunk.h"

#include "platform/arch/code.h"

#include <stdatomic.h>
#include <stddef.h>

static struct {
    thunk_fn *run;
    void *data;
} targets[THUNKS];

static _Atomic size_t taken; /* it only hands out places, so no access needs an order */

__attribute__((used)) any_fn *thunk_dispatch(size_t index, uintptr_t *arguments, const void *caller)
{
    /* Pairs with the release that published this thunk's address. A branch orders no loads. */
    atomic_thread_fence(memory_order_acquire);
    return targets[index].run(targets[index].data, arguments, caller);
}

any_fn *thunk_new(thunk_fn *run, void *data)
{
    size_t index = atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed);

    if (index >= THUNKS)
        return NULL;
    targets[index].run = run;
    targets[index].data = data;
    return (any_fn *)((uintptr_t)thunk_table + index * THUNK_BYTES);
}

bool thunks_ran_out(void)
{
    return atomic_load_explicit(&taken, memory_order_relaxed) > THUNKS;
}
