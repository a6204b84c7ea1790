#include "platform/pages.h"

#include "platform/compiler.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ENTRIES_PER_TABLE = 63, CHUNK_BYTES = 256 << 10, FIRST_CHUNK_BYTES = 1024 };

/* Every mapping has an entry in a chain of these tables. An entry is claimed by setting `start`,
 * and is complete once it has an `end`. */
struct table {
    struct entry {
        _Atomic uintptr_t start, end;
        bool wipes_on_fork;
    } entries[ENTRIES_PER_TABLE];
    struct table *_Atomic next;
};

/* Small objects are cut from the bytes that follow this header. */
struct chunk {
    _Alignas(CACHE_LINE) _Atomic size_t used;
};

static struct table first_table;
static struct chunk *_Atomic newest_chunk;

size_t page_size(void)
{
    static _Atomic size_t known; /* every thread stores the same value */
    size_t size = atomic_load_explicit(&known, memory_order_relaxed);

    if (UNLIKELY(size == 0)) {
        size = getauxval(AT_PAGESZ);
        atomic_store_explicit(&known, size, memory_order_relaxed);
    }
    return size;
}

/* This makes the system call itself, since tcmalloc and others define an mmap that runs their
 * hooks. */
static void *map(void *hint, size_t size, int protection)
{
    int saved = errno;
    long pages = syscall(SYS_mmap, hint, size, protection,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);

    errno = saved;
    return pages == -1 ? NULL : (void *)pages;
}

static void unmap(void *pages, size_t size)
{
    int saved = errno;

    syscall(SYS_munmap, pages, size);
    errno = saved;
}

/* The table after this one, which is added if there is none. Threads may race to add it. */
static struct table *next_table(struct table *table)
{
    struct table *next = atomic_load(&table->next);
    struct table *fresh = next ? NULL : map(NULL, page_size(), PROT_READ | PROT_WRITE);

    if (!fresh)
        return next;
    fresh->entries[0].start = (uintptr_t)fresh;
    fresh->entries[0].end = (uintptr_t)fresh + page_size();
    if (atomic_compare_exchange_strong(&table->next, &next, fresh))
        return fresh;
    unmap(fresh, page_size());
    return next;
}

static bool add_entry(uintptr_t start, uintptr_t end, bool wipes_on_fork)
{
    for (struct table *table = &first_table; table; table = next_table(table)) {
        for (struct entry *at = table->entries; at < table->entries + ENTRIES_PER_TABLE; at++) {
            uintptr_t vacant = 0;

            if (at->start == 0 && atomic_compare_exchange_strong(&at->start, &vacant, start)) {
                at->wipes_on_fork = wipes_on_fork;
                at->end = end;
                return true;
            }
        }
    }
    return false;
}

static void remove_entry(uintptr_t start)
{
    for (struct table *table = &first_table; table; table = table->next) {
        for (struct entry *at = table->entries; at < table->entries + ENTRIES_PER_TABLE; at++) {
            if (at->start == start) {
                at->end = 0;
                at->start = 0;
                return;
            }
        }
    }
}

void pages_each(void (*visit)(uintptr_t start, uintptr_t end, void *data), void *data)
{
    for (struct table *table = &first_table; table; table = table->next) {
        for (struct entry *at = table->entries; at < table->entries + ENTRIES_PER_TABLE; at++) {
            uintptr_t start = at->start, end = at->end;

            if (start != 0 && end > start)
                visit(start, end, data);
        }
    }
}

void pages_wipe_after_fork(void)
{
    for (struct table *table = &first_table; table; table = table->next)
        for (struct entry *at = table->entries; at < table->entries + ENTRIES_PER_TABLE; at++)
            if (at->end != 0 && at->wipes_on_fork)
                memset((void *)at->start, 0, at->end - at->start);
}

static void *map_with_entry(void *hint, size_t size, int protection, bool wipes_on_fork)
{
    void *pages = map(hint, size, protection);

    if (pages && !add_entry((uintptr_t)pages, (uintptr_t)pages + ROUND_UP(size, page_size()),
                            wipes_on_fork)) {
        unmap(pages, size);
        return NULL;
    }
    return pages;
}

void *pages_map(size_t size)
{
    return map_with_entry(NULL, size, PROT_READ | PROT_WRITE, false);
}

void *pages_reserve(size_t size)
{
    return pages_reserve_at(NULL, size);
}

void *pages_reserve_at(void *start, size_t size)
{
    int saved = errno;
    void *pages = map_with_entry(start, size, PROT_NONE, false);

    if (pages && start && pages != start) {
        pages_unmap(pages, size);
        return NULL;
    }
    if (pages) {
        syscall(SYS_madvise, pages, size, MADV_DONTDUMP);
        syscall(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    }
    errno = saved;
    return pages;
}

void pages_unmap(void *pages, size_t size)
{
    remove_entry((uintptr_t)pages);
    unmap(pages, size);
}

void *pages_map_wipe_on_fork(size_t size)
{
    int saved = errno;
    void *pages = map_with_entry(NULL, size, PROT_READ | PROT_WRITE, true);

    if (pages)
        syscall(SYS_madvise, pages, size, MADV_WIPEONFORK);
    errno = saved;
    return pages;
}

/* NULL if the chunk is full. `used` may then pass the capacity, which does no harm. */
static void *bump_allocate(char *bytes, size_t capacity, _Atomic size_t *used, size_t size)
{
    size_t offset = atomic_fetch_add_explicit(used, size, memory_order_relaxed);

    return offset + size <= capacity ? bytes + offset : NULL;
}

void *pages_carve(size_t size)
{
    /* Most processes need no more than this, which spares them a mapping. */
    static _Alignas(CACHE_LINE) char first_chunk[FIRST_CHUNK_BYTES];
    static _Atomic size_t first_used;

    size = ROUND_UP(size, CACHE_LINE);
    if (size > CHUNK_BYTES / 4)
        return pages_map(size);

    void *object = bump_allocate(first_chunk, sizeof first_chunk, &first_used, size);
    while (!object) {
        struct chunk *chunk = atomic_load(&newest_chunk);

        if (chunk)
            object =
                bump_allocate((char *)(chunk + 1), CHUNK_BYTES - sizeof *chunk, &chunk->used, size);
        if (object)
            break;

        struct chunk *fresh = pages_map(CHUNK_BYTES);
        if (!fresh)
            break;
        if (!atomic_compare_exchange_strong(&newest_chunk, &chunk, fresh))
            pages_unmap(fresh, CHUNK_BYTES);
    }
    return object;
}

char *pages_copy_string(const char *string, size_t length)
{
    char *copy = pages_carve(length + 1);

    return copy ? memcpy(copy, string, length) : NULL;
}

void *array_reserve(struct growing_array *array, size_t size)
{
    if (size <= array->size)
        return array->bytes;

    struct growing_array old = *array, grown = {.size = ROUND_UP(2 * size, page_size())};
    if ((grown.bytes = pages_map(grown.size)) == NULL)
        return NULL;
    if (old.size > 0)
        memcpy(grown.bytes, old.bytes, old.size);
    array->bytes = grown.bytes;
    atomic_signal_fence(memory_order_seq_cst); /* for a child that is forked meanwhile */
    array->size = grown.size;
    if (old.size > 0)
        pages_unmap(old.bytes, old.size);
    return grown.bytes;
}
