#include "allocator/purge.h"

#include "allocator/backing.h"
#include "platform/stack/caller.h"

/* MALLCTL_ARENAS_ALL, since jemalloc 5.0. */
#define ALL_ARENAS "4096"

static union {
    void *address;
    int (*malloc_trim)(size_t keep);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *fresh, size_t size);
    void (*release_free_memory)(void);
    void (*mi_collect)(bool force);
} entry;

static void (*mark_thread_idle)(void);
static THREAD_LOCAL bool held;

bool purge_start(void)
{
    static const char *const names[] = {
        [FAMILY_GLIBC] = "malloc_trim",
        [FAMILY_JEMALLOC] = "mallctl",
        [FAMILY_TCMALLOC] = "MallocExtension_ReleaseFreeMemory",
        [FAMILY_MIMALLOC] = "mi_collect",
        [FAMILY_OTHER] = "malloc_trim",
    };

    if (backing_family() == FAMILY_TCMALLOC)
        mark_thread_idle =
            (any_fn *)module_symbol(&backing_module, "MallocExtension_MarkThreadIdle");
    entry.address = module_symbol(&backing_module, names[backing_family()]);
    return entry.address != NULL;
}

void purge_hold(void)
{
    held = true;
}

void purge_release(void)
{
    held = false;
}

/* As when jemalloc starts a background thread under its control lock, and libc allocates for it. */
static bool allocator_is_calling(void)
{
    return backing_family() != FAMILY_GLIBC && module_holds(&backing_module, program_caller(NULL));
}

void purge(void)
{
    if (held || allocator_is_calling())
        return;
    switch (backing_family()) {
    case FAMILY_GLIBC:
    case FAMILY_OTHER:
        entry.malloc_trim(0);
        break;
    case FAMILY_JEMALLOC:
        entry.mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
        entry.mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0);
        break;
    case FAMILY_TCMALLOC:
        if (mark_thread_idle)
            mark_thread_idle();
        entry.release_free_memory();
        break;
    case FAMILY_MIMALLOC:
        entry.mi_collect(true);
        break;
    }
}
