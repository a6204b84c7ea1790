/* Loses blocks by two ways that differ only in a caller, with the stack pointer the same. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static void *volatile kept;

/* NOLINTBEGIN(clang-analyzer-*): the leaks are the point */
static NOINLINE void lose(size_t size)
{
    kept = malloc(size);
    kept = NULL;
}

static NOINLINE void left(void)
{
    lose(10);
    kept = NULL;
}

static NOINLINE void right(void)
{
    lose(1000);
    kept = NULL;
}
/* NOLINTEND(clang-analyzer-*) */

int main(void)
{
    for (volatile int i = 0; i < 9; i++)
        i % 3 == 0 ? left() : right();
    return 0;
}
