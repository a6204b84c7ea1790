/* Reads one item past the end of an array, which changes no memory and so passes unseen. */
#include <stdio.h>
#include <stdlib.h>

static long sum_of(const long *items, int count)
{
    long sum = 0;
    for (int i = 0; i <= count; i++)
        sum += items[i];
    return sum;
}

int main(void)
{
    long *items = calloc(8, sizeof *items);
    long sum = sum_of(items, 8);
    free(items);
    printf("%ld\n", sum);
}
