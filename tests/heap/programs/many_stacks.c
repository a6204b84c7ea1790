/* Allocates from 2^18 stacks, more than a journal holds, and then leaks from one more. */
#include "scenes.h"

static void *volatile kept;

static NOINLINE void branch(int depth)
{
    if (depth == 0) {
        kept = malloc(1);
        free(kept);
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
}

int main(void)
{
    branch(18);
    kept = malloc(55); /* last */
    kept = NULL;
    return ok();
}
