/* The library's own memory. It comes straight from the kernel, zeroed, never through malloc.
 * Each function returns NULL when there is none, and keeps errno. */
#ifndef GCSTRESS_PLATFORM_PAGES_H
#define GCSTRESS_PLATFORM_PAGES_H

#include <stddef.h>
#include <stdint.h>

/* The size of this system's pages. It is a power of two. */
size_t page_size(void);

/* The start of the page that holds an address. */
static inline uintptr_t page_start(uintptr_t address)
{
    return address & -page_size();
}

void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* Addresses that fault until mprotect opens them. They take no memory, and no room in a core. */
void *pages_reserve(size_t size);

/* The same at a given place, which must be free. */
void *pages_reserve_at(void *start, size_t size);

/* Pages that read as zero in a forked child, however it was forked. */
void *pages_map_wipe_on_fork(size_t size);

/* Zeroes all of those, in a child whose kernel has not. qemu-user, for one, does not. */
void pages_wipe_after_fork(void);

/* Allocates a small object that is never freed, on cache lines of its own. Takes no lock. */
void *pages_carve(size_t size);

/* Copies `length` bytes of a string into such an object, and adds a NUL. */
char *pages_copy_string(const char *string, size_t length);

/* Lists every live mapping made here, so that a scan for roots can leave them out. Takes no lock,
 * so it works while other threads are stopped. */
void pages_each(void (*visit)(uintptr_t start, uintptr_t end, void *data), void *data);

/* An array that grows as needed, so that a small program under a limit on its address space does
 * not pay for the largest. It is empty when zero, and takes no lock. */
struct growing_array {
    void *bytes;
    size_t size;
};

/* Makes the array at least `size` bytes long and returns its start, which may have moved. If there
 * is no memory, the array stays as it was. */
void *array_reserve(struct growing_array *array, size_t size);

#endif
