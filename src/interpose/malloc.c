/* The exported malloc family: charge, then forward. */
#include "allocator/backing.h"
#include "core/charge.h"
#include "interpose/allocation.h"
#include "platform/pages.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* An overflow gives SIZE_MAX, which no allocator grants and the clock does not count. */
static size_t product(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static NOINLINE void *malloc_slowly(size_t size, const void *caller)
{
    charge_slowly(size, caller);
    return forward.malloc(size);
}

/* The alignment keeps the fast path in one cache line. */
EXPORT __attribute__((aligned(CACHE_LINE))) void *malloc(size_t size)
{
    if (UNLIKELY(!charge_quickly(size)))
        return malloc_slowly(size, CALLER());
    return forward.malloc(size);
}

EXPORT void free(void *block)
{
    forward.free(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    charge(product(count, size), CALLER());
    return forward.calloc(count, size);
}

EXPORT void *realloc(void *block, size_t size)
{
    charge_resize(block, size, CALLER());
    return forward.realloc(block, size);
}

/* This calls the exported realloc, because the program may have replaced that. */
EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    if (product(count, size) == SIZE_MAX) {
        errno = ENOMEM;
        return NULL;
    }
    if (count * size != 0)
        thread_name_wrapper("reallocarray");
    return realloc(block, count * size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    charge(size, CALLER());
    return forward.posix_memalign(block, alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    charge(size, CALLER());
    return forward.aligned_alloc(alignment, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    charge(size, CALLER());
    return forward.memalign(alignment, size);
}

EXPORT void *valloc(size_t size)
{
    charge(size, CALLER());
    thread_name_wrapper("valloc");
    return forward.memalign(page_size(), size);
}

/* This is built on memalign, since jemalloc has no pvalloc and cannot free a block of glibc's. */
EXPORT void *pvalloc(size_t size)
{
    charge(size, CALLER());
    thread_name_wrapper("pvalloc");
    return forward.memalign(page_size(), size < REQUEST_LIMIT ? ROUND_UP(size, page_size()) : size);
}

EXPORT size_t malloc_usable_size(void *block)
{
    return forward.malloc_usable_size(block);
}
