#include "heap/plugins.h"

#include "allocator/backing.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

#include <string.h>

static struct hook hooks[] = {
    {.name = "free"},           {.name = "realloc"},       {.name = "malloc_usable_size"},
    {.name = "malloc"},         {.name = "calloc"},        {.name = "memalign"},
    {.name = "posix_memalign"}, {.name = "aligned_alloc"},
};

static size_t hook_count;

void plugins_start(void)
{
    /* Over jemalloc such a plugin has another allocator than its host, with or without the shim. */
    if (strcmp(backing_name(), "glibc") != 0 || journal_has_flag(JOURNAL_BYPASSED))
        return;
    for (; hook_count < COUNT_OF(hooks); hook_count++)
        hooks[hook_count].replacement = (any_fn *)symbol_first(hooks[hook_count].name);
    hooks_resolve(hooks, hook_count, &backing_module);
}

void plugins_adopt(const struct module *module)
{
    if (hook_count > 0 && module_symbol(module, "free") == NULL)
        hooks_apply(hooks, hook_count, module);
}
