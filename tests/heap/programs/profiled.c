/* Allocates known amounts from known stacks. */
#include "scenes.h"

#include <sys/wait.h>

static void *volatile kept[100];

static NOINLINE void keep_some(void)
{
    for (int i = 0; i < 100; i++)
        kept[i] = malloc(1000); /* some */
    for (int i = 0; i < 60; i++)
        free(kept[i]);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    kept[0] = malloc(50); /* inlined */
}

static NOINLINE void keep_none(void)
{
    for (int i = 0; i < 7; i++) {
        inlined();
        free(kept[0]);
    }
}

int main(void)
{
    keep_some();
    keep_none();

    /* No handler tells the library of this child, whose free is still not its parent's. */
    if (_Fork() == 0) {
        free(kept[99]);
        _exit(0);
    }
    wait(NULL);
    return ok();
}
