#include "evidence/blocks.h"

#include "allocator/backing.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

static struct hook standard[] = {
    {.name = "free"},           {.name = "realloc"},       {.name = "malloc_usable_size"},
    {.name = "malloc"},         {.name = "calloc"},        {.name = "memalign"},
    {.name = "posix_memalign"}, {.name = "aligned_alloc"},
};

static size_t exact_nallocx(size_t size, int flags);

static struct hook nallocx = {"nallocx", .replacement = (any_fn *)exact_nallocx,
                              .reach = REACH_POINTERS};

static size_t exact_nallocx(size_t size, int flags)
{
    return ((__typeof__(exact_nallocx) *)nallocx.original)(size, flags) == 0 ? 0 : size;
}

static bool rebind_nallocx(const struct module *module, void *unused)
{
    (void)unused;
    hooks_apply(&nallocx, 1, module);
    return false;
}

void bypasses_redirect(void)
{
    /* An allocator that stands before the shim may look for the one behind it. */
    if (journal_has_flag(JOURNAL_BYPASSED))
        return;
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        standard[i].replacement = (any_fn *)module_symbol(module_self(), standard[i].name);
    hooks_resolve(standard, COUNT_OF(standard), &backing_module);
    hooks_publish(standard, COUNT_OF(standard), &backing_module);
    if (backing_family() != FAMILY_JEMALLOC)
        return;
    hooks_resolve(&nallocx, 1, &backing_module);
    hooks_publish(&nallocx, 1, &backing_module);
    modules_find(rebind_nallocx, NULL);
}
