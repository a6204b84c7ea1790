#include "allocator/backing.h"

#include "platform/compiler.h"
#include "platform/elf/hook.h"

#include <string.h>

static void free_before_start(void *block);
static size_t usable_size_before_start(void *block);

struct allocator backing;
struct module backing_module;

/* Only these two can be called before start-up. The others charge the clock first, which starts the
 * library. */
struct allocator forward = {
    .free = free_before_start,
    .malloc_usable_size = usable_size_before_start,
};

static enum family family;

static void free_before_start(void *block)
{
    if (!block)
        return;
    backing_resolve();
    backing.free(block);
}

static size_t usable_size_before_start(void *block)
{
    backing_resolve();
    return backing.malloc_usable_size(block);
}

static bool remember_definition(const struct module *module, void *data)
{
    struct binding *binding = data;
    void *found = module_symbol(module, binding->name);

    if (found && module->start != module_self()->start)
        binding->pointer = found;
    return false;
}

/* The definition that the program would have called without the shim. That is normally the next
 * one. If the shim was loaded after libc, by dlopen or as a dependency, it is an earlier one. */
static void *next_definition(const char *name)
{
    struct binding before = {name, symbol_next(name)};

    if (!before.pointer)
        modules_find(remember_definition, &before);
    return before.pointer;
}

/* Recognises the allocator by a symbol that it defines, since its file may have any name. */
static enum family detect_family(void)
{
    static const char *const symbols[FAMILY_OTHER] = {
        [FAMILY_GLIBC] = "gnu_get_libc_version",
        [FAMILY_JEMALLOC] = "mallctl",
        [FAMILY_TCMALLOC] = "tc_malloc",
        [FAMILY_MIMALLOC] = "mi_malloc",
    };
    enum family found = 0;

    while (found < FAMILY_OTHER && !module_symbol(&backing_module, symbols[found]))
        found++;
    return found;
}

void backing_resolve(void)
{
    static const struct binding standard[] = {
        BINDING(backing, malloc),         BINDING(backing, free),
        BINDING(backing, calloc),         BINDING(backing, realloc),
        BINDING(backing, posix_memalign), BINDING(backing, aligned_alloc),
        BINDING(backing, memalign),       BINDING(backing, malloc_usable_size),
    };
    static const struct binding jemalloc[] = {
        BINDING(backing, mallocx), BINDING(backing, rallocx), BINDING(backing, xallocx),
        BINDING(backing, sallocx), BINDING(backing, dallocx), BINDING(backing, sdallocx),
    };

    if (forward.malloc)
        return;
    own_imports_bind();
    module_at(next_definition("malloc"), &backing_module);
    if (module_bind(&backing_module, standard, COUNT_OF(standard))) {
        for (size_t i = 0; i < COUNT_OF(standard); i++)
            memcpy(standard[i].pointer, &(void *){next_definition(standard[i].name)},
                   sizeof(void *));
    }
    family = detect_family();
    /* Some builds of jemalloc lack aligned_alloc, and could not free a block of glibc's. */
    if (!module_holds(&backing_module, (void *)backing.aligned_alloc) &&
        module_holds(&backing_module, (void *)backing.memalign))
        backing.aligned_alloc = backing.memalign;
    if (family == FAMILY_JEMALLOC)
        module_bind(&backing_module, jemalloc, COUNT_OF(jemalloc));
    forward = backing;
}

/* jemalloc's entries stay NULL on other allocators. The release keeps the stores in the order
 * written. */
#define INSTALL(entry)                                                                             \
    if (forward.entry && layer->entry)                                                             \
    __atomic_store_n(&forward.entry, layer->entry, __ATOMIC_RELEASE)

/* A block that the layer has allocated must never be passed straight to the allocator below. So the
 * functions that take a block change first, then those that resize one, and last those that
 * allocate. */
void forward_install(const struct allocator *layer)
{
    INSTALL(free);
    INSTALL(malloc_usable_size);
    INSTALL(xallocx);
    INSTALL(sallocx);
    INSTALL(dallocx);
    INSTALL(sdallocx);

    INSTALL(rallocx);
    INSTALL(realloc);

    INSTALL(malloc);
    INSTALL(calloc);
    INSTALL(posix_memalign);
    INSTALL(aligned_alloc);
    INSTALL(memalign);
    INSTALL(mallocx);
}

enum family backing_family(void)
{
    return family;
}

const char *backing_name(void)
{
    static const char *const names[FAMILY_OTHER] = {
        [FAMILY_GLIBC] = "glibc",
        [FAMILY_JEMALLOC] = "jemalloc",
        [FAMILY_TCMALLOC] = "tcmalloc",
        [FAMILY_MIMALLOC] = "mimalloc",
    };

    return family == FAMILY_OTHER ? backing_module.name : names[family];
}
