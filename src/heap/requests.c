#include "heap/heap.h"

#include "allocator/backing.h"
#include "core/thread.h"

#include <errno.h>

/* Serving leaves copies of the block's address in the dead stack, where the program's later frames
 * would take them in, and keep a lost block alive. */
static ALWAYS_INLINE void *serve(const char *function, struct request *request, void *old_start)
{
    request->function = this_thread.wrapper ? this_thread.wrapper : function;
    this_thread.wrapper = NULL;
    request->from = STACK_START();

    void *start = block_allocate(request, old_start);
    stack_wipe_calls();
    return start;
}

static void *heap_malloc(size_t size)
{
    return serve("malloc", &(struct request){.method = BY_MALLOC, .size = size}, NULL);
}

/* Any other request has passed the clock, which notices a fork and begins the child's journal. */
static NOINLINE void notice_fork(void)
{
    int saved = errno;

    uncounted_begin();
    process_prepare();
    uncounted_end();
    errno = saved;
}

/* A signal handler that interrupted the table cannot enter it, so its block stays as it is. */
static void heap_free(void *start)
{
    struct stack_start from = STACK_START();

    if (start == NULL || table_is_entered())
        return;
    /* Only a child's one thread reads 0, so no order is needed. */
    if (UNLIKELY(atomic_load_explicit(process_generation, memory_order_relaxed) == 0))
        notice_fork();
    block_free(start, trace_at(&from));
}

static void *heap_calloc(size_t count, size_t size)
{
    struct request request = {.method = BY_CALLOC};

    if (__builtin_mul_overflow(count, size, &request.size))
        return backing.calloc(count, size);
    return serve("calloc", &request, NULL);
}

static void *heap_realloc(void *start, size_t size)
{
    if (start != NULL && size == 0) { /* as glibc does, and jemalloc 5 as Linux builds it */
        heap_free(start);
        return NULL;
    }
    if (UNLIKELY(start != NULL && table_is_entered())) {
        errno = ENOMEM;
        return NULL;
    }
    return serve("realloc", &(struct request){.method = BY_MALLOC, .size = size}, start);
}

static int heap_posix_memalign(void **result, size_t alignment, size_t size)
{
    struct request request = {.method = BY_POSIX_MEMALIGN, .size = size, .alignment = alignment};
    void *start = serve("posix_memalign", &request, NULL);

    if (request.error == 0)
        *result = start;
    return request.error;
}

static void *heap_aligned_alloc(size_t alignment, size_t size)
{
    return serve(
        "aligned_alloc",
        &(struct request){.method = BY_ALIGNED_ALLOC, .size = size, .alignment = alignment}, NULL);
}

static void *heap_memalign(size_t alignment, size_t size)
{
    return serve("memalign",
                 &(struct request){.method = BY_MEMALIGN, .size = size, .alignment = alignment},
                 NULL);
}

/* The redzone starts where the request ends, so no more than that is usable. */
static size_t heap_usable_size(void *start)
{
    struct block block = block_look_up(start);

    return block.state != BLOCK_NONE ? block.size : backing.malloc_usable_size(start);
}

static void *heap_rallocx(void *start, size_t size, int flags)
{
    return serve(start ? "rallocx" : "mallocx",
                 &(struct request){.method = BY_MALLOCX, .size = size, .flags = flags}, start);
}

static void *heap_mallocx(size_t size, int flags)
{
    return heap_rallocx(NULL, size, flags);
}

/* It may always decline to resize. */
static size_t heap_xallocx(void *start, size_t size, size_t extra, int flags)
{
    struct block block = block_look_up(start);

    return block.state != BLOCK_NONE ? (size_t)block.size
                                     : backing.xallocx(start, size, extra, flags);
}

static size_t heap_sallocx(const void *start, int flags)
{
    (void)flags;
    return heap_usable_size((void *)start);
}

static void heap_dallocx(void *start, int flags)
{
    struct block block = block_look_up(start);

    if (table_is_entered() || block.state != BLOCK_NONE)
        heap_free(start);
    else
        backing.dallocx(start, flags);
}

static void heap_sdallocx(void *start, size_t size, int flags)
{
    (void)size;
    heap_dallocx(start, flags);
}

void requests_start(void)
{
    forward_install(&(struct allocator){
        .malloc = heap_malloc,
        .free = heap_free,
        .calloc = heap_calloc,
        .realloc = heap_realloc,
        .posix_memalign = heap_posix_memalign,
        .aligned_alloc = heap_aligned_alloc,
        .memalign = heap_memalign,
        .malloc_usable_size = heap_usable_size,
        .mallocx = heap_mallocx,
        .rallocx = heap_rallocx,
        .xallocx = heap_xallocx,
        .sallocx = heap_sallocx,
        .dallocx = heap_dallocx,
        .sdallocx = heap_sdallocx,
    });
}
