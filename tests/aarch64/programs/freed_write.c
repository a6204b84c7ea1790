/* Frees a block of the given size from valloc. Given a second argument, it then writes to it. */
#include "../../programs/check.h"

#include <malloc.h>

int main(int argc, char **argv)
{
    size_t size = strtoul(argv[1], NULL, 10);
    volatile char *block = valloc(size);

    CHECK(block != NULL && (uintptr_t)block % (size_t)getpagesize() == 0);
    block[size / 2] = 1;
    free((char *)block);
    if (argc > 2)
        block[size / 2] = 1; /* NOLINT(clang-analyzer-unix.Malloc): this is the fault */
    free(malloc(4096));
    return ok();
}
