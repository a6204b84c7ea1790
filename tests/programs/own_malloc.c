/* Defines the four functions glibc requires of a replacement malloc in the
   executable itself, which takes precedence over any preloaded library. */
#include "check.h"

static _Alignas(16) char arena[16 << 20];
static size_t used;

static int mine(void *p)
{
    return (uintptr_t)p - (uintptr_t)arena < sizeof arena;
}

void *malloc(size_t n)
{
    if (n > sizeof arena)
        return errno = ENOMEM, NULL;
    size_t span = 16 + (n + 15) / 16 * 16;
    size_t at = __atomic_fetch_add(&used, span, __ATOMIC_RELAXED);
    if (at + span > sizeof arena)
        return errno = ENOMEM, NULL;
    memcpy(arena + at, &n, sizeof n);
    return arena + at + 16;
}

void free(void *p)
{
    CHECK(!p || mine(p));
}

void *calloc(size_t count, size_t size)
{
    size_t n;
    return malloc(__builtin_mul_overflow(count, size, &n) ? SIZE_MAX : n);
}

void *realloc(void *old, size_t n)
{
    CHECK(!old || mine(old));
    size_t had = old ? ((size_t *)old)[-2] : 0;
    void *p = malloc(n);
    return p && old ? memcpy(p, old, had < n ? had : n) : p;
}

int main(void)
{
    char *text = strdup("from libc");
    CHECK(mine(text));
    text = reallocarray(text, 100, 10);
    CHECK(mine(text) && strcmp(text, "from libc") == 0);
    free(text);
    churn(2 * MIB);
    return ok();
}
