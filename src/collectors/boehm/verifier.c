/* libgc gives an object of more than half a block whole blocks, and frees them as soon as it finds
 * the object dead. So a small object is padded to a block. When that is free, it is allocated again
 * as a block that libgc never scans or frees, and its page is closed. */
#include "evidence/verifier.h"

#include "collectors/boehm/boehm.h"
#include "evidence/guard.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/pages.h"

/* A request of this size takes one block, also with the byte that libgc may add. */
enum { PADDED_BYTES = BLOCK_BYTES - 16 };

/* They take 80 MiB if all live. */
enum { OBJECT_LIMIT = 20000 };

enum object_state { OBJECT_LIVE, OBJECT_DEAD, OBJECT_GUARDED, OBJECT_REUSED };

/* These lie in pages of the library's own, which libgc does not scan. */
static struct object {
    void *start;
    size_t size;
    trace_id made, freed;
    _Atomic enum object_state state;
} * objects;

static struct {
    struct lock lock;
    _Atomic size_t count; /* a signal handler reads the objects below it */
    struct map by_start;
    size_t collections; /* GC_get_gc_no when the dead were last sought */
} known;

static void *(*allocate_unscanned)(size_t size);
static void (*free_object)(void *object);

/* Finalizers, which libgc may run inside any allocation, come back here. */
static THREAD_LOCAL bool is_busy;

void *boehm_allocate_guarded(void *(*allocate)(size_t size), size_t size)
{
    if (!objects || is_busy || size > PADDED_BYTES || known.count == OBJECT_LIMIT)
        return allocate(size);

    trace_id made = trace_here();
    void *start = allocate(PADDED_BYTES);

    lock_take(&known.lock);

    struct object *former = (struct object *)map_get(&known.by_start, (uintptr_t)start);
    struct object *object = &objects[known.count];

    if (former)
        former->state = OBJECT_REUSED;
    if (start && known.count < OBJECT_LIMIT &&
        map_put(&known.by_start, (uintptr_t)start, (uintptr_t)object)) {
        *object = (struct object){.start = start, .size = size, .made = made};
        known.count++;
    }
    lock_release(&known.lock);
    return start;
}

/* Returns how many it found. */
static size_t find_dead(void)
{
    trace_id freed = trace_here();
    size_t dead = 0;

    for (struct object *object = objects; object < objects + known.count; object++) {
        if (object->state == OBJECT_LIVE && !boehm.GC_base(object->start)) {
            object->state = OBJECT_DEAD;
            object->freed = freed;
            dead++;
        }
    }
    return dead;
}

/* Returns whether the block was a dead object's. */
static bool guard_if_dead(void *block)
{
    lock_take(&known.lock);

    struct object *object = (struct object *)map_get(&known.by_start, (uintptr_t)block);
    bool is_guarded =
        object && object->state == OBJECT_DEAD && guard_close_pages(block, BLOCK_BYTES);

    if (is_guarded)
        object->state = OBJECT_GUARDED;
    lock_release(&known.lock);
    return is_guarded;
}

/* libgc cannot be asked for a given block. So this takes free ones until it has the dead, and then
 * gives the others back. */
static void take_dead_blocks(size_t dead)
{
    void *others = NULL; /* each holds the next */

    for (size_t left = boehm.GC_get_free_bytes() / BLOCK_BYTES; dead > 0 && left > 0; left--) {
        void **block = allocate_unscanned(PADDED_BYTES);

        if (!block)
            break;
        if (guard_if_dead(block)) {
            dead--;
        } else {
            *block = others;
            others = block;
        }
    }
    while (others) {
        void *next = *(void **)others;

        free_object(others);
        others = next;
    }
}

void boehm_guard_dead(void)
{
    /* An incremental collection protects pages itself, and the search for leaks reads the dead. */
    if (!objects || is_busy || boehm.GC_is_incremental_mode() || boehm.GC_get_find_leak())
        return;
    is_busy = true;
    lock_take(&known.lock);

    size_t collections = boehm.GC_get_gc_no();
    size_t dead = collections != known.collections ? find_dead() : 0;

    known.collections = collections;
    lock_release(&known.lock);
    take_dead_blocks(dead);
    is_busy = false;
}

static void explain(struct fault *fault, const void *address)
{
    if (fault->class != FAULT_CRASH)
        return;
    for (const struct object *object = objects; object < objects + known.count; object++) {
        size_t offset = (uintptr_t)address - (uintptr_t)object->start;

        if (object->state == OBJECT_GUARDED && offset < BLOCK_BYTES) {
            fault->class = FAULT_UNSEEN_POINTER;
            fault->object.made = object->made;
            fault->lost = object->freed;
            fault->size = object->size;
            fault->offset = offset;
        }
    }
}

void boehm_verifier_attach(const struct module *libgc)
{
    static const struct verifier verifier = {.explain = explain};

    if (!verifying_fully())
        return;
    allocate_unscanned = (void *(*)(size_t))module_symbol(libgc, "GC_malloc_atomic_uncollectable");
    free_object = (void (*)(void *))module_symbol(libgc, "GC_free");
    if (!allocate_unscanned || !free_object || page_size() != BLOCK_BYTES) {
        journal_note("libgc's objects get no guard pages with this libgc or this size of page");
        return;
    }
    objects = pages_map(OBJECT_LIMIT * sizeof *objects);
    verifier_attach(&verifier);
}
