/* Asks for sizes that cannot be met or that overflow. Each request must fail
   promptly, and a failed resize must leave the old block intact. */
#include "check.h"

int main(void)
{
    volatile size_t max = SIZE_MAX;
    char *kept = memset(malloc(100), 'k', 100);
    for (size_t less = 0; less < 8192; less = less * 2 + 1) {
        void *p;
        CHECK(malloc(max - less) == NULL);
        CHECK(calloc(1, max - less) == NULL);
        CHECK(realloc(kept, max - less) == NULL);
        CHECK(posix_memalign(&p, 64, max - less) == ENOMEM);
    }
    CHECK(malloc(max / 2) == NULL);
    CHECK(calloc(max / 2 + 2, 2) == NULL);
    errno = 0;
    CHECK(reallocarray(kept, max / 2 + 2, 2) == NULL && errno == ENOMEM);
    CHECK(filled(kept, 'k', 100));
    free(kept);
    return ok();
}
