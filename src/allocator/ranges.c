#include "allocator/ranges.h"

#include "allocator/backing.h"
#include "platform/arch/arch.h"
#include "platform/elf/hook.h"
#include "platform/lock.h"
#include "platform/pages.h"
#include "platform/world/helper.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each of glibc's arenas except the main one lies in heaps that are aligned to their largest size.
 */
enum { GLIBC_HEAP_BYTES = 64 << 20, GLIBC_ARENA_OFFSET_LIMIT = 128 };

/* The start of such a heap: glibc's heap_info, in 2.35 and later. */
struct glibc_heap {
    uintptr_t arena, previous;
    size_t size, writable_size;
};

/* Extents beyond this limit are scanned as roots. That can hide a leak, but never invents one. */
enum { EXTENT_LIMIT = 65536 };

static bool is_glibc;

/* glibc's main arena lies between the first program break and the current one. A program may also
 * call sbrk itself, and `programs_break` spans all that it has taken in that way. */
static uintptr_t first_break;
static struct range programs_break;
static void (*visit_heap)(struct range range);

/* What jemalloc has mapped. It seldom unmaps anything, so there are few of these. */
static struct range *extents;
static size_t extent_count;
static struct lock extents_lock;

/* jemalloc's TLS, as offsets from a thread pointer. It has keys that look like addresses. */
static struct range storage;

static void *map_for_jemalloc(void *at, size_t size, int protection, int flags, int file,
                              off_t from);
static int unmap_for_jemalloc(void *at, size_t size);

static struct hook hooks[] = {
    {.name = "mmap", .replacement = (any_fn *)map_for_jemalloc},
    {.name = "mmap64", .replacement = (any_fn *)map_for_jemalloc},
    {.name = "munmap", .replacement = (any_fn *)unmap_for_jemalloc},
};

/* Notes what the program takes with sbrk itself. That is not the allocator's, so it holds roots. */
static void before_sbrk(struct call *call)
{
    uintptr_t end = (uintptr_t)syscall(SYS_brk, 0L);

    if ((intptr_t)call->arguments[0] <= 0)
        return;
    if (programs_break.end == 0 || end < programs_break.start)
        programs_break.start = end;
    programs_break.end = end + call->arguments[0];
}

static struct hook sbrk_hook = {.name = "sbrk", .on_entry = before_sbrk};

static void add_extent(struct range range)
{
    if (extent_count < EXTENT_LIMIT && range.start < range.end) {
        extents[extent_count] = range;
        atomic_signal_fence(memory_order_seq_cst); /* the marking's helper reads with no lock */
        extent_count++;
    }
}

/* Cuts a range out of the extents, and splits any that it lies in the middle of. */
static void remove_extents(struct range gone)
{
    for (size_t i = extent_count; i-- > 0;) {
        struct range extent = extents[i];

        if (extent.start < gone.end && gone.start < extent.end) {
            extents[i] = extents[extent_count - 1];
            extent_count--;
            add_extent((struct range){extent.start, gone.start});
            add_extent((struct range){gone.end, extent.end});
        }
    }
}

static void *map_for_jemalloc(void *at, size_t size, int protection, int flags, int file,
                              off_t from)
{
    void *pages = ((__typeof__(mmap) *)hooks[0].original)(at, size, protection, flags, file, from);

    /* With MAP_FIXED, jemalloc only remaps pages that it already owns. */
    if (pages != MAP_FAILED && !(flags & MAP_FIXED)) {
        lock_take(&extents_lock);
        add_extent((struct range){(uintptr_t)pages, (uintptr_t)pages + size});
        lock_release(&extents_lock);
    }
    return pages;
}

static int unmap_for_jemalloc(void *at, size_t size)
{
    lock_take(&extents_lock);
    remove_extents((struct range){(uintptr_t)at, (uintptr_t)at + size});
    lock_release(&extents_lock);
    return ((__typeof__(munmap) *)hooks[2].original)(at, size);
}

static int find_storage(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t offset = (uintptr_t)module->dlpi_tls_data - (uintptr_t)__builtin_thread_pointer();

    if (module->dlpi_addr != backing_module.bias || module->dlpi_tls_data == NULL)
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            storage = (struct range){offset, offset + module->dlpi_phdr[i].p_memsz};
    return 1;
}

bool allocator_ranges_start(void)
{
    is_glibc = strcmp(backing_name(), "glibc") == 0;
    first_break = (uintptr_t)syscall(SYS_brk, 0L);
    if (is_glibc) {
        hooks_resolve(&sbrk_hook, 1, &backing_module);
        return true;
    }
    if (strcmp(backing_name(), "jemalloc") != 0 ||
        (extents = pages_map(EXTENT_LIMIT * sizeof *extents)) == NULL)
        return false;
    hooks_resolve(hooks, COUNT_OF(hooks), NULL);
    hooks_apply(hooks, COUNT_OF(hooks), &backing_module);
    dl_iterate_phdr(find_storage, NULL);
    return true;
}

void allocator_ranges_adopt(const struct module *module)
{
    if (is_glibc)
        hooks_apply(&sbrk_hook, 1, module);
}

void allocator_ranges_forked(void)
{
    extents_lock = (struct lock){0};
}

/* glibc has no list of its heaps, so this tests whether the words at `start` look like a
 * heap_info. */
static void visit_if_glibc_heap(uintptr_t start, uintptr_t end)
{
    const struct glibc_heap *heap = (const struct glibc_heap *)start;
    size_t arena_offset = heap->arena % GLIBC_HEAP_BYTES;

    if (arena_offset >= sizeof *heap && arena_offset <= GLIBC_ARENA_OFFSET_LIMIT &&
        heap->previous % GLIBC_HEAP_BYTES == 0 && heap->size != 0 &&
        heap->size % MIN_PAGE_BYTES == 0 && heap->size <= heap->writable_size &&
        heap->writable_size <= GLIBC_HEAP_BYTES)
        visit_heap((struct range){start, end});
}

void allocator_ranges_in_mapping(const struct mapping *mapping, void (*visit)(struct range range))
{
    if (!is_glibc || !mapping->writable || mapping->shared)
        return;
    /* The kernel may list the end of the executable's data as a part of the heap. */
    if (strcmp(mapping->name, "[heap]") == 0) {
        uintptr_t start = mapping->start > first_break ? mapping->start : first_break;
        struct range own = programs_break;

        visit((struct range){start, own.start < mapping->end ? own.start : mapping->end});
        visit((struct range){own.end > start ? own.end : start, mapping->end});
        return;
    }
    visit_heap = visit;
    for (uintptr_t at = ROUND_UP(mapping->start, GLIBC_HEAP_BYTES); at < mapping->end;
         at += GLIBC_HEAP_BYTES)
        if (mapping->name[0] != '/' && page_may_be_touched(at))
            helper_try(visit_if_glibc_heap, at, at + GLIBC_HEAP_BYTES);
}

void allocator_ranges_recorded(void (*visit)(struct range range))
{
    if (is_glibc)
        return;
    visit((struct range){backing_module.start, backing_module.end});
    for (size_t i = 0; i < extent_count; i++)
        visit(extents[i]);
}

struct range allocator_range_of_thread(uintptr_t thread_pointer)
{
    struct range own = {thread_pointer + storage.start, thread_pointer + storage.end};

    return range_holds(thread_storage(thread_pointer), own.start) ? own : (struct range){0};
}
