/* Fills all the space malloc_usable_size reports, as growable buffers do, and
   expects realloc to keep it and calloc to zero recycled memory. */
#include "check.h"
#include <malloc.h>

int main(void)
{
    for (size_t n = 1; n < MIB; n += n / 4 + 1) {
        char *p = malloc(n);
        size_t room = malloc_usable_size(p);
        CHECK(p && room >= n);
        memset(p, 'u', room);
        p = realloc(p, 2 * room);
        CHECK(p && filled(p, 'u', room));
        free(p);
        p = calloc(1, n);
        CHECK(p && filled(p, 0, n));
        free(p);
    }
    return ok();
}
