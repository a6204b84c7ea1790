/* Uses an allocator's own interface whenever its symbols are present, and mixes
   those blocks with plain malloc and free as each allocator permits. */
#include "check.h"

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t, int), *rallocx(void *, size_t, int);
WEAK void sdallocx(void *, size_t, int);
WEAK size_t sallocx(const void *, int);
WEAK void *tc_malloc(size_t), *mi_malloc(size_t);
WEAK void tc_free(void *), mi_free(void *);

int main(void)
{
    if (mallocx) {
        char *p = mallocx(100, 0);
        CHECK(p && sallocx(p, 0) >= 100);
        free(rallocx(p, 5000, 0));
        sdallocx(malloc(300), 300, 0);
    }
    if (tc_malloc)
        free(memset(tc_malloc(100), 1, 100)), tc_free(malloc(100));
    if (mi_malloc)
        free(memset(mi_malloc(100), 1, 100)), mi_free(malloc(100));
    return ok();
}
