/* Uses zero sizes and null pointers, accepting every result the C standard allows. */
#include "check.h"
#include <malloc.h>

int main(void)
{
    void *a = malloc(0), *b = malloc(0), *c = calloc(0, 8), *d = realloc(NULL, 0);
    CHECK(!a || (a != b && a != c && a != d));
    free(NULL);
    CHECK(malloc_usable_size(NULL) == 0);
    CHECK((a = realloc(a, 50)));
    memset(a, 'z', 50);
    free(realloc(a, 0));
    CHECK(posix_memalign(&a, 64, 0) == 0);
    free(a), free(b), free(c), free(d);
    return ok();
}
