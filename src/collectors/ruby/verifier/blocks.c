/* The latest blocks that extensions have asked for. A block can be searched only if its size is
 * known. Under STRESS_VERIFY=full, guard pages know that of nearly every block; otherwise only this
 * list does. */
#include "allocator/backing.h"
#include "collectors/ruby/threads.h"
#include "collectors/ruby/verifier/internal.h"
#include "core/thread.h"
#include "evidence/guard.h"
#include "platform/elf/hook.h"

#include <stdlib.h>

enum { SIZE_BITS = 16 };

/* Each holds a block's address above its size. Any thread may clear one, as it frees the block. */
static _Atomic uint64_t recent[RECENT_BLOCKS];
static const void *_Atomic recent_callers[RECENT_BLOCKS];
static _Atomic unsigned recent_turn;
static struct allocator inner;

/* Set as an extension calls Ruby, until Ruby makes the block that it has asked for. */
static THREAD_LOCAL const void *block_caller;

static void *address_in(uint64_t entry)
{
    return (void *)(uintptr_t)(entry >> SIZE_BITS);
}

static size_t size_in(uint64_t entry)
{
    return entry & ((1 << SIZE_BITS) - 1);
}

static void *remember_block(void *block, size_t size, const void *caller)
{
    if (block && size >= sizeof(VALUE) && size >> SIZE_BITS == 0) {
        unsigned turn = recent_turn++ % RECENT_BLOCKS;

        recent_callers[turn] = caller;
        recent[turn] = (uint64_t)(uintptr_t)block << SIZE_BITS | size;
    }
    return block;
}

static void forget_block(const void *block)
{
    for (size_t i = 0; i < RECENT_BLOCKS; i++)
        if (address_in(atomic_load_explicit(&recent[i], memory_order_relaxed)) == block)
            atomic_store_explicit(&recent[i], 0, memory_order_relaxed);
}

static void free_and_forget(void *block)
{
    forget_block(block);
    inner.free(block);
}

static void *realloc_and_forget(void *block, size_t size)
{
    forget_block(block);
    return inner.realloc(block, size);
}

struct region block_at(void *start)
{
    struct region region = {.kind = BLOCK, .words = start};
    struct guarded_block block;

    if (guard_find(start, &block)) {
        region.size = block.is_freed || block.start != start ? 0 : block.size;
        region.made = block.made;
    }
    for (size_t i = 0; i < RECENT_BLOCKS && !guard_holds(start); i++) {
        uint64_t entry = atomic_load_explicit(&recent[i], memory_order_relaxed);

        if (address_in(entry) == start)
            region.size = size_in(entry);
    }
    return region;
}

struct region recent_block(size_t index, const void **caller)
{
    *caller = recent_callers[index];
    return block_at(address_in(recent[index]));
}

void blocks_expect(const void *caller)
{
    block_caller = caller;
}

static void *malloc_for_extension(size_t size)
{
    return remember_block(malloc(size), size, CALLER());
}

static void *calloc_for_extension(size_t count, size_t size)
{
    return remember_block(calloc(count, size), count * size, CALLER());
}

static void enter_xmalloc(struct call *call)
{
    block_caller = call->caller;
}

void ruby_verifier_see_block(void *block, size_t size)
{
    const void *caller = block_caller;

    if (!caller)
        return;
    block_caller = NULL;
    /* The latest holder's struct may be about to leave the recent blocks. */
    if (recent_turn % (RECENT_BLOCKS / 2) == 0 && ruby_threads_hold_gvl() && latest_holder())
        struct_of(latest_holder());
    remember_block(block, size, caller);
}

static struct hook hooks[] = {
    {.name = "ruby_xmalloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xmalloc2", .on_entry = enter_xmalloc},
    {.name = "ruby_xcalloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xrealloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xrealloc2", .on_entry = enter_xmalloc},
};

static struct hook libc_hooks[] = {
    {.name = "malloc", .replacement = (any_fn *)malloc_for_extension},
    {.name = "calloc", .replacement = (any_fn *)calloc_for_extension},
};

void blocks_attach(const struct module *home)
{
    inner = forward;
    forward_install(&(struct allocator){.free = free_and_forget, .realloc = realloc_and_forget});
    hooks_resolve(hooks, COUNT_OF(hooks), home);
    hooks_resolve(libc_hooks, COUNT_OF(libc_hooks), NULL);
}

void blocks_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
    hooks_apply(libc_hooks, COUNT_OF(libc_hooks), module);
}
