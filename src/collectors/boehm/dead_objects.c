#include "collectors/boehm/boehm.h"

#include "evidence/poison.h"
#include "evidence/verifier.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/pages.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

/* These hold for 8.0 and 8.2, as does this: a block that a collection frees stays mapped until a
 * later one. */
enum { OLDEST_SERIES = 0x0800, NEWEST_SERIES = 0x0802 };
enum { KIND_POINTER_FREE = 0, KIND_PLAIN = 1 };
enum { EVENT_START = 0, EVENT_RECLAIM_START = 3, EVENT_RECLAIM_END = 4 };

typedef void event_fn(int event);

enum { HOOK_SET_LISTENER, HOOK_GET_LISTENER, LISTENER_HOOKS };
static struct hook listener_hooks[LISTENER_HOOKS], mmap_hook;

/* libgc has room for one listener, so the program's is called from ours. */
static event_fn *_Atomic program_listener;
static atomic_bool watching;

/* Memory that libgc has mapped. Its lock guards these. */
static struct region {
    struct region *next;
    char *start;
    size_t blocks;
    uint32_t *object_sizes; /* for each block in use at the latest collection; 0 leaves it alone */
} * regions;

static void *hooked_mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset)
{
    void *start =
        ((__typeof__(mmap) *)mmap_hook.original)(hint, size, protection, flags, file, offset);

    if (start == MAP_FAILED || (flags & MAP_FIXED))
        return start;

    struct region *region = pages_carve(sizeof *region);
    uint32_t *object_sizes = pages_map(size / BLOCK_BYTES * sizeof *object_sizes);

    if (region && object_sizes) {
        *region = (struct region){regions, start, size / BLOCK_BYTES, object_sizes};
        regions = region;
    }
    return start;
}

static uint32_t object_size_in(char *block)
{
    size_t size;

    if (boehm.GC_base(block) != block)
        return 0;

    int kind = boehm.GC_get_kind_and_size(block, &size);

    if (kind != KIND_POINTER_FREE && kind != KIND_PLAIN)
        return 0;
    return size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
}

/* Returns whether the block is still in use. */
static bool fill_dead(char *block, size_t object_size)
{
    size_t span = object_size > BLOCK_BYTES ? object_size : BLOCK_BYTES;

    if (!boehm.GC_base(block)) {
        poison_fill(block, POISON_DEAD, span);
        return false;
    }
    for (char *object = block; object + object_size <= block + span; object += object_size)
        if (!boehm.GC_is_marked(object))
            poison_fill(object, POISON_DEAD, object_size);
    return true;
}

static bool is_intact(const char *object, size_t size)
{
    return (unsigned char)object[0] == POISON_DEAD && memcmp(object, object + 1, size - 1) == 0;
}

/* A sweep writes a link into every dead object of a block. So if most of them are intact, the block
 * has not been swept, and it is the program that has written to the rest. */
static void check_block(char *block, size_t object_size, enum fault_moment moment)
{
    enum { LEAST_INTACT = 4 };
    char *last = block + BLOCK_BYTES - object_size;
    size_t dead = 0, intact = 0;

    for (char *object = block; object <= last; object += object_size) {
        bool is_dead = !boehm.GC_is_marked(object);

        dead += is_dead;
        intact += is_dead && is_intact(object, object_size);
    }
    if (intact == dead || intact < LEAST_INTACT || intact <= dead / 2)
        return;
    for (char *object = block; object <= last; object += object_size) {
        if (!boehm.GC_is_marked(object) &&
            !poison_check_block((unsigned char *)object, object_size, moment))
            poison_fill(object, POISON_DEAD, object_size);
    }
}

/* Another thread may sweep a block without libgc's lock. */
static void check_regions(enum fault_moment moment)
{
    if (!verifying() || !__libc_single_threaded || !regions || boehm.GC_is_incremental_mode())
        return;
    for (struct region *region = regions; region; region = region->next)
        for (size_t i = 0; i < region->blocks; i++)
            if (region->object_sizes[i] && region->object_sizes[i] <= BLOCK_BYTES / 2)
                check_block(region->start + i * BLOCK_BYTES, region->object_sizes[i], moment);
}

void dead_objects_check(void)
{
    check_regions(FOUND_AT_EXIT);
}

/* Marks are final only once finalizers have claimed what they need. By then a block with no
 * survivor is free, and libgc has forgotten its objects' size, so that is noted one event earlier.
 */
static void on_event(int event)
{
    /* Pairs with the release in hooked_set_listener. */
    event_fn *listener = atomic_load_explicit(&program_listener, memory_order_acquire);

    if (listener)
        listener(event);
    if (event == EVENT_START)
        check_regions(FOUND_AT_POINT);
    if (event != EVENT_RECLAIM_START && event != EVENT_RECLAIM_END)
        return;
    /* An incremental collection protects pages against writes, and the search for leaks reads the
     * dead. */
    if (boehm.GC_is_incremental_mode() || boehm.GC_get_find_leak()) {
        journal_note("dead objects are not poisoned while libgc is incremental or finds leaks");
        return;
    }
    for (struct region *region = regions; region; region = region->next) {
        for (size_t i = 0; i < region->blocks; i++) {
            char *block = region->start + i * BLOCK_BYTES;

            if (event == EVENT_RECLAIM_START)
                region->object_sizes[i] = object_size_in(block);
            else if (region->object_sizes[i] && !fill_dead(block, region->object_sizes[i]))
                region->object_sizes[i] = 0;
        }
    }
}

void dead_objects_watch(void)
{
    any_fn *get = listener_hooks[HOOK_GET_LISTENER].original;
    any_fn *set = listener_hooks[HOOK_SET_LISTENER].original;

    /* Only picks the thread that goes on; libgc's lock orders the rest. */
    if (!set || atomic_exchange_explicit(&watching, true, memory_order_relaxed))
        return;

    event_fn *earlier = ((event_fn * (*)(void)) get)();

    /* Pairs with the acquire in on_event. */
    if (earlier)
        atomic_store_explicit(&program_listener, earlier, memory_order_release);
    ((void (*)(event_fn *))set)(on_event);
}

static void hooked_set_listener(event_fn *listener)
{
    dead_objects_watch();
    /* Pairs with the acquires in on_event and hooked_get_listener. */
    atomic_store_explicit(&program_listener, listener, memory_order_release);
}

static event_fn *hooked_get_listener(void)
{
    dead_objects_watch();
    /* Pairs with the release in hooked_set_listener. */
    return atomic_load_explicit(&program_listener, memory_order_acquire);
}

static struct hook listener_hooks[LISTENER_HOOKS] = {
    {.name = "GC_set_on_collection_event", .replacement = (any_fn *)hooked_set_listener},
    {.name = "GC_get_on_collection_event", .replacement = (any_fn *)hooked_get_listener},
};
static struct hook mmap_hook = {.name = "mmap", .replacement = (any_fn *)hooked_mmap};

void dead_objects_attach(const struct module *libgc)
{
    unsigned series = boehm.GC_get_version() >> 8;

    if (series < OLDEST_SERIES || series > NEWEST_SERIES) {
        journal_note("dead objects are not poisoned, since this version of libgc is unknown");
        return;
    }
    hooks_resolve(&mmap_hook, 1, NULL);
    if (!hooks_apply(&mmap_hook, 1, libgc)) {
        journal_note("dead objects are not poisoned, since this libgc does not use mmap");
        return;
    }
    if (boehm.GC_is_init_called() && !regions)
        journal_note("libgc was running before it was found, so its first heap is not poisoned");
    hooks_resolve(listener_hooks, LISTENER_HOOKS, libgc);
    hooks_publish(listener_hooks, LISTENER_HOOKS, libgc);
}

void dead_objects_adopt(const struct module *module)
{
    hooks_apply(listener_hooks, LISTENER_HOOKS, module);
}
