#include "interpose/shortcut.h"

#include "allocator/backing.h"
#include "platform/hook.h"

static struct hook hook = {.name = "free", .calls_only = true};

static bool rebind(const struct module *module, void *unused)
{
    (void)unused;
    hooks_apply(&hook, 1, module);
    return false;
}

void shortcut_free(void)
{
    hooks_resolve(&hook, 1, NULL);
    hook.replacement = (any_fn *)backing.free;
    if (forward.free == backing.free && module_holds(module_self(), (void *)hook.original))
        modules_find(rebind, NULL);
}
