/* A VM whose collector is its callback. `add` forgets to root its first operand. With the argument
 * "pool", a dead cell is only overwritten, so that no check can see its use. */
#include "gcstress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_LIMIT = 16 };

static long *cells[CELL_LIMIT];
static int count, has_pool;

static void collect(const struct gcstress_event *event, void *unused)
{
    for (; count > 0; count--) {
        *cells[count - 1] = 0;
        if (!has_pool)
            free(cells[count - 1]);
    }
}

static long *number(long value)
{
    long *cell = malloc(sizeof *cell);

    *cell = value;
    return cells[count++] = cell;
}

static long add(long left, long right)
{
    long *first = number(left);
    long *second = number(right);

    return *first + *second; /* the use */
}

int main(int argc, char **argv)
{
    has_pool = argc > 1 && strcmp(argv[1], "pool") == 0;
    gcstress_set_callback(collect, NULL, NULL);
    return add(1, 2) != 3;
}
