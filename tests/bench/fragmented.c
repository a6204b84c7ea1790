/* Usage: fragmented BLOCKS
 * Allocates BLOCKS blocks of mixed sizes, frees every other one, and then makes short-lived
 * requests in proportion. Prints the milliseconds that all of it took. */
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>

enum { REQUESTS_PER_BLOCK = 4, LARGE_EVERY = 63, LARGE_BYTES = 12000 };

int main(int argc, char **argv)
{
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (count == 0)
        return 2;

    double started_ns = now_ns();
    void *volatile *blocks = calloc(count, sizeof *blocks);

    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(i % LARGE_EVERY == 0 ? LARGE_BYTES : 144 + i * 16 % 512);
    for (size_t i = 0; i < count; i += 2)
        free(blocks[i]);
    for (size_t i = 0; i < count * REQUESTS_PER_BLOCK; i++) {
        blocks[0] = malloc(16 + i % 2000);
        free(blocks[0]);
    }
    printf("%.3f\n", (now_ns() - started_ns) / 1e6);
    free((void *)blocks);
    return 0;
}
