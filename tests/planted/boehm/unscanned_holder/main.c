/* Bug: a collected string is referenced only from a malloc block, which the
 * collector does not scan.  The later allocations have another size, so the
 * dead string is not reused.  Fix: allocate the holder as uncollectable. */
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct settings {
    char *title;
};
static char *volatile neighbour;

static __attribute__((noinline)) struct settings *load_settings(void)
{
#ifdef FIXED
    struct settings *s = GC_MALLOC_UNCOLLECTABLE(sizeof *s);
#else
    struct settings *s = malloc(sizeof *s);
#endif
    neighbour = GC_MALLOC_ATOMIC(40);
    s->title = GC_MALLOC_ATOMIC(40);
    strcpy(s->title, "tide tables for the north pier");
    return s;
}

int main(void)
{
    GC_INIT();
    struct settings *s = load_settings();
    for (int i = 0; i < 100; i++)
        memset(GC_MALLOC_ATOMIC(120), i, 120);
    if (strcmp(s->title, "tide tables for the north pier") != 0) {
        fputs("the title is damaged\n", stderr);
        return 1;
    }
    puts("ok");
    return 0;
}
