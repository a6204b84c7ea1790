/* A small allocator whose calloc and realloc call its own malloc, as many do. For one thread. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    if (size > sizeof arena - used)
        return NULL;

    char *block = arena + used;
    used += (size + 15) / 16 * 16;
    return block;
}

void free(void *block)
{
    (void)block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *block, size_t size)
{
    void *moved = malloc(size);

    return moved && block ? memmove(moved, block, size) : moved;
}
