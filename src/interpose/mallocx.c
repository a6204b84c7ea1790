#include "interpose/mallocx.h"

#include "allocator/backing.h"
#include "interpose/resize.h"
#include "platform/elf/hook.h"

static void *counted_mallocx(size_t size, int flags)
{
    charge(size, CALLER());
    return forward.mallocx(size, flags);
}

static void *counted_rallocx(void *block, size_t size, int flags)
{
    charge_resize(block, size, CALLER());
    return forward.rallocx(block, size, flags);
}

/* `extra` is only a wish, so it does not count. */
static size_t counted_xallocx(void *block, size_t size, size_t extra, int flags)
{
    charge_resize(block, size, CALLER());
    return forward.xallocx(block, size, extra, flags);
}

static size_t forwarded_sallocx(const void *block, int flags)
{
    return forward.sallocx(block, flags);
}

static void forwarded_dallocx(void *block, int flags)
{
    forward.dallocx(block, flags);
}

static void forwarded_sdallocx(void *block, size_t size, int flags)
{
    forward.sdallocx(block, size, flags);
}

static struct hook hooks[] = {
    {.name = "mallocx", .replacement = (any_fn *)counted_mallocx, .reach = REACH_POINTERS},
    {.name = "rallocx", .replacement = (any_fn *)counted_rallocx, .reach = REACH_POINTERS},
    {.name = "xallocx", .replacement = (any_fn *)counted_xallocx, .reach = REACH_POINTERS},
    {.name = "sallocx", .replacement = (any_fn *)forwarded_sallocx, .reach = REACH_POINTERS},
    {.name = "dallocx", .replacement = (any_fn *)forwarded_dallocx, .reach = REACH_POINTERS},
    {.name = "sdallocx", .replacement = (any_fn *)forwarded_sdallocx, .reach = REACH_POINTERS},
};

static bool rebind(const struct module *module, void *unused)
{
    (void)unused;
    if (module->start != backing_module.start)
        hooks_apply(hooks, COUNT_OF(hooks), module);
    return false;
}

void mallocx_start(void)
{
    if (backing_family() != FAMILY_JEMALLOC)
        return;
    hooks_resolve(hooks, COUNT_OF(hooks), &backing_module);
    hooks_publish(hooks, COUNT_OF(hooks), &backing_module);
    modules_find(rebind, NULL);
}
