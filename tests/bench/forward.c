/* The least that an interposed malloc can do: one jump to the next. */
#include <dlfcn.h>
#include <stdlib.h>

static void *find_and_malloc(size_t size);

static void *(*next_malloc)(size_t size) = find_and_malloc;
static void (*next_free)(void *block);

__attribute__((constructor)) static void find(void)
{
    next_free = (void (*)(void *))dlsym(RTLD_NEXT, "free");
    next_malloc = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
}

static void *find_and_malloc(size_t size)
{
    find();
    return next_malloc(size);
}

void *malloc(size_t size)
{
    return next_malloc(size);
}

void free(void *block)
{
    next_free(block);
}
