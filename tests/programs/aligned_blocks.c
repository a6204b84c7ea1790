/* Uses every aligned allocator at alignments up to 2 MiB, then resizes the blocks. */
#include "check.h"
#include <malloc.h>
#include <stddef.h>

static void use(char *p, size_t align, size_t n)
{
    CHECK(p && (uintptr_t)p % align == 0);
    memset(p, 'a', n);
    p = realloc(p, n + 5000);
    CHECK(p && filled(p, 'a', n));
    free(p);
}

int main(void)
{
    void *p;
    for (size_t align = sizeof(void *); align <= 2 * MIB; align *= 2) {
        CHECK(posix_memalign(&p, align, 100) == 0);
        use(p, align, 100);
        if (align >= 4096 || align <= 64)
            use(aligned_alloc(align, align), align, align);
        use(memalign(align, 33), align, 33);
    }
    use(valloc(10), (size_t)getpagesize(), 10);
    for (size_t n = 32; n < 1024; n += 32)
        use(malloc(n), _Alignof(max_align_t), n);
    CHECK(posix_memalign(&p, 24, 100) == EINVAL);
    CHECK(posix_memalign(&p, 0, 100) == EINVAL);
    return ok();
}
