/* Bug: the only pointer to each record is stored with its bits inverted, so
 * the collector cannot see it.  Fix: store the pointer as it is. */
#include <gc.h>
#include <stdint.h>
#include <stdio.h>

#ifdef FIXED
#define MASK ((uintptr_t)0)
#else
#define MASK (~(uintptr_t)0)
#endif

enum { COUNT = 300 };
struct record {
    long id, square, spare[2];
};
static volatile uintptr_t handles[COUNT];

int main(void)
{
    GC_INIT();
    for (long i = 0; i < COUNT; i++) {
        struct record *r = GC_MALLOC(sizeof *r);
        r->id = i;
        r->square = i * i;
        handles[i] = (uintptr_t)r ^ MASK;
    }
    for (long i = 0; i < COUNT; i++) {
        const struct record *r = (const void *)(handles[i] ^ MASK);
        if (r->id != i || r->square != i * i) {
            fprintf(stderr, "record %ld is damaged\n", i);
            return 1;
        }
    }
    puts("ok");
    return 0;
}
