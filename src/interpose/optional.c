/* The functions that only some allocators have, such as jemalloc's mallocx and C23's free_sized.
 * Exporting them would fool programs that probe for them, so they are hooked instead, and only
 * where the backing allocator defines them. */
#include "allocator/backing.h"
#include "interpose/allocation.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

#include <string.h>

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

/* The allocator need not grant `extra`, so it does not count. */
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

/* It also serves the forms that add a size or an alignment, which are only hints. */
static void forwarded_free(void *block)
{
    forward.free(block);
}

/* Programs call the __libc_ names to get past an interposer, so those do not count. The block may
 * still be one that poison or the checked heap must see. */
static void *forwarded_realloc(void *block, size_t size)
{
    return forward.realloc(block, size);
}

static void *counted_reallocf(void *block, size_t size)
{
    charge_resize(block, size, CALLER());

    void *moved = forward.realloc(block, size);
    if (!moved && size != 0)
        forward.free(block);
    return moved;
}

/* Versions differ on what a size of 0 means, so the allocator's own function does the work. */
static int counted_reallocarr(void **block, size_t count, size_t size)
{
    __typeof__(counted_reallocarr) *original = module_symbol(&backing_module, "mi_reallocarr");
    size_t bytes;

    if (block && !__builtin_mul_overflow(count, size, &bytes))
        charge_resize(*block, bytes, CALLER());
    return original(block, count, size);
}

static ALWAYS_INLINE char *copy_string(const char *string, size_t limit, const void *caller)
{
    if (!string) /* as mimalloc allows */
        return NULL;

    size_t length = strnlen(string, limit);
    charge(length + 1, caller);

    char *copy = forward.malloc(length + 1);
    if (copy)
        *(char *)mempcpy(copy, string, length) = '\0';
    return copy;
}

static char *counted_strdup(const char *string)
{
    return copy_string(string, PTRDIFF_MAX, CALLER());
}

static char *counted_strndup(const char *string, size_t limit)
{
    return copy_string(string, limit, CALLER());
}

#define HOOK(symbol, function)                                                                     \
    {                                                                                              \
        symbol, .replacement = (any_fn *)(function), .reach = REACH_POINTERS                       \
    }

/* These take a block of malloc's and count nothing. The lists are complete for glibc 2.36,
 * jemalloc 5.3.1, gperftools 2.18 and mimalloc 3.4, apart from the names that begin tc_ and mi_. */
static struct hook releasing[] = {
    HOOK("free_sized", forwarded_free),
    HOOK("free_aligned_sized", forwarded_free),
    HOOK("cfree", forwarded_free),
    HOOK("vfree", forwarded_free),
    HOOK("__libc_free", forwarded_free),
    HOOK("__libc_cfree", forwarded_free),
    HOOK("__libc_realloc", forwarded_realloc),
};

static struct hook of_jemalloc[] = {
    HOOK("mallocx", counted_mallocx),   HOOK("rallocx", counted_rallocx),
    HOOK("xallocx", counted_xallocx),   HOOK("sallocx", forwarded_sallocx),
    HOOK("dallocx", forwarded_dallocx), HOOK("sdallocx", forwarded_sdallocx),
};

/* glibc's strdup calls the exported malloc, but that of a newer mimalloc does not. */
static struct hook of_mimalloc[] = {
    HOOK("reallocf", counted_reallocf),
    HOOK("reallocarr", counted_reallocarr),
    HOOK("strdup", counted_strdup),
    HOOK("strndup", counted_strndup),
};

struct hook_list {
    struct hook *hooks;
    size_t count;
    bool installed;
};

static struct hook_list releasing_list = {releasing, COUNT_OF(releasing), false},
                        jemalloc_list = {of_jemalloc, COUNT_OF(of_jemalloc), false},
                        mimalloc_list = {of_mimalloc, COUNT_OF(of_mimalloc), false};

static bool rebind(const struct module *module, void *data)
{
    const struct hook_list *list = data;

    if (module->start != backing_module.start)
        hooks_apply(list->hooks, list->count, module);
    return false;
}

/* Hooks the list's functions, once, in the modules that are loaded and in those to come. */
static void install(struct hook_list *list)
{
    if (list->installed)
        return;
    list->installed = true;
    /* A program that defines one of the names itself keeps its own. */
    hooks_resolve(list->hooks, list->count, NULL);
    for (struct hook *hook = list->hooks; hook < list->hooks + list->count; hook++)
        if (!module_holds(&backing_module, (void *)hook->original))
            hook->original = NULL;
    hooks_publish(list->hooks, list->count, &backing_module);
    modules_find(rebind, list);
}

void optional_functions_hook(void)
{
    enum family family = backing_family();

    if (family == FAMILY_JEMALLOC)
        install(&jemalloc_list);
    /* An unknown allocator may build its free on one of these names, which would then recurse. */
    if (family == FAMILY_OTHER || journal_has_flag(JOURNAL_BYPASSED))
        return;
    if (family == FAMILY_MIMALLOC)
        install(&mimalloc_list);
    /* Most processes run on glibc and never check a free, so they are spared the time. */
    if (family != FAMILY_GLIBC || forward.free != backing.free)
        install(&releasing_list);
}
