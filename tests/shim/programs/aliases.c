/* The functions that only some allocators define. Each scenario tries those that are there. */
#include "scenario.h"

#include <dlfcn.h>

#define WEAK __attribute__((weak))
WEAK void free_sized(void *, size_t), free_aligned_sized(void *, size_t, size_t);
WEAK void *reallocf(void *, size_t);
WEAK int reallocarr(void *, size_t, size_t);

enum { SIZE = 256, ALIGNMENT = 64 };

static unsigned char *fresh(void)
{
    return memset(aligned_alloc(ALIGNMENT, SIZE), 1, SIZE);
}

/* Poison and the checked heap both overwrite a freed block, and hold it back from reuse. */
static void check_freed(const unsigned char *block, const char *name)
{
    CHECK(block[SIZE / 2] != 1);
    dprintf(1, "%s ", name);
}

/* Prints the name of each function that it tried. */
static void releases(void)
{
    static const char *const names[] = {"cfree", "vfree", "__libc_free", "__libc_cfree"};
    Dl_info definer;
    unsigned char *block;

    if (free_sized) {
        free_sized(block = memset(malloc(SIZE), 1, SIZE), SIZE);
        check_freed(block, "free_sized");
        free_aligned_sized(block = fresh(), ALIGNMENT, SIZE);
        check_freed(block, "free_aligned_sized");
    }

    /* Behind another allocator, glibc's own names are for glibc's own blocks. */
    const char *backing = getenv("BACKING");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void (*release)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, names[i]);

        if (!release || (backing && *backing && dladdr((void *)release, &definer) &&
                         strstr(definer.dli_fname, "/libc.so")))
            continue;
        release(block = fresh());
        check_freed(block, names[i]);
    }
}

#define COUNTS(bytes, call)                                                                        \
    do {                                                                                           \
        uint64_t before = gcstress_bytes();                                                        \
        CHECK(call);                                                                               \
        CHECK(gcstress_bytes() - before == (bytes));                                               \
    } while (0)

static void requests(void)
{
    char *block;

    COUNTS(6, block = strdup("seven"));
    CHECK(strcmp(block, "seven") == 0);
    free(block);
    COUNTS(4, block = strndup("seven", 3));
    COUNTS(500, block = reallocf(block, 500));
    COUNTS(900, reallocarr(&block, 9, 100) == 0);
    CHECK(strcmp(block, "sev") == 0);
    free(block);
}

static void finds_none(void)
{
    CHECK(!reallocf && !reallocarr && !dlsym(RTLD_DEFAULT, "vfree"));
}

SCENARIOS(SCENARIO(releases), SCENARIO(requests), SCENARIO(finds_none))
