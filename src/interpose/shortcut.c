/* Binds calls straight to the backing allocator, past the shim. */
#include "allocator/backing.h"
#include "interpose/allocation.h"
#include "platform/elf/hook.h"

static bool rebind(const struct module *module, void *hook)
{
    hooks_apply(hook, 1, module);
    return false;
}

/* Resolves the hook, and says whether the program's calls of that name come to the shim. */
static bool resolves_to_shim(struct hook *hook)
{
    hooks_resolve(hook, 1, NULL);
    return hook->replacement && module_holds(module_self(), (void *)hook->original);
}

void shortcut_free(void)
{
    struct hook hook = {"free", .replacement = (any_fn *)backing.free, .reach = REACH_CALLS};

    if (forward.free == backing.free && resolves_to_shim(&hook))
        modules_find(rebind, &hook);
}

void shortcut_allocator(void)
{
    static const char *const names[] = {"malloc",   "free",          "calloc",        "realloc",
                                        "memalign", "aligned_alloc", "posix_memalign"};

    for (size_t i = 0; i < COUNT_OF(names) && backing_family() == FAMILY_OTHER; i++) {
        struct hook hook = {names[i],
                            .replacement = (any_fn *)module_symbol(&backing_module, names[i])};

        if (resolves_to_shim(&hook))
            rebind(&backing_module, &hook);
    }
}
