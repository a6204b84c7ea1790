#include "core/extensions.h"

#include "journal/modules.h"
#include "platform/pages.h"
#include "platform/stack/stack.h"

#include <stdatomic.h>

/* A runtime puts far fewer frames than this between an extension and an allocation. */
enum { SEARCH_DEPTH = 24 };

static struct extension {
    uintptr_t start;
    _Atomic size_t size; /* 0 once it is gone */
    struct extension *next;
} * _Atomic newest;

/* The bounds of all extensions, for a quick test. */
static _Atomic uintptr_t lowest = UINTPTR_MAX, highest;

static bool spans(const struct extension *extension, uintptr_t address)
{
    return address - extension->start <
           atomic_load_explicit(&extension->size, memory_order_relaxed);
}

bool extension_holds(const void *address)
{
    if ((uintptr_t)address < lowest || (uintptr_t)address >= highest)
        return false;

    static THREAD_LOCAL struct extension *latest_found;
    if (latest_found && spans(latest_found, (uintptr_t)address))
        return true;

    /* Pairs with the release in extensions_add. */
    struct extension *extension = atomic_load_explicit(&newest, memory_order_acquire);

    while (extension && !spans(extension, (uintptr_t)address))
        extension = extension->next;
    if (extension)
        latest_found = extension;
    return extension != NULL;
}

static bool is_in_extension(const void *address, void *unused)
{
    (void)unused;
    return extension_holds(address);
}

const void *extension_frame_within(size_t depth)
{
    return newest ? stack_find(is_in_extension, NULL, depth) : NULL;
}

const void *extension_frame(void)
{
    return extension_frame_within(SEARCH_DEPTH);
}

void extensions_add(const struct module *module)
{
    struct extension *extension = newest;

    journal_module(module, JOURNAL_MODULE_EXTENSION);
    if (module->start < lowest)
        lowest = module->start;
    if (module->end > highest)
        highest = module->end;
    while (extension && extension->start != module->start)
        extension = extension->next;
    if (extension) {
        extension->size = module->end - module->start;
    } else if ((extension = pages_carve(sizeof *extension))) {
        *extension = (struct extension){module->start, module->end - module->start, newest};
        atomic_store_explicit(&newest, extension, memory_order_release);
    }
}

void extensions_remove(const struct module *module)
{
    for (struct extension *extension = newest; extension; extension = extension->next)
        if (spans(extension, module->start) || module_holds(module, (void *)extension->start))
            extension->size = 0;
}
