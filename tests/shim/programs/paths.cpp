// Every way to allocate counts the requested size, once, and is a point before it allocates.
#include "scenario.h"

#include <dlfcn.h>
#include <malloc.h>
#include <new>

extern "C" {
__attribute__((weak)) void *mallocx(size_t, int), *rallocx(void *, size_t, int);
__attribute__((weak)) size_t xallocx(void *, size_t, size_t, int);
}

#define COUNTS(bytes, work)                                                                        \
    do {                                                                                           \
        uint64_t clock_before = gcstress_bytes(), events_before = events;                          \
        work;                                                                                      \
        __asm__ volatile("" ::: "memory");                                                         \
        CHECK(gcstress_bytes() - clock_before == (bytes));                                         \
        CHECK(events - events_before == ((bytes) > 0));                                            \
    } while (0)

static void arm()
{
    request(1);
    gcstress_set_factor(1);
    gcstress_set_callback(remember, nullptr, nullptr);
}

static void c_family()
{
    void *block = nullptr;

    arm();
    COUNTS(0, request(0));
    COUNTS(101, request(101));
    COUNTS(35, free(calloc(5, 7)));
    COUNTS(10, block = realloc(nullptr, 10));
    COUNTS(5000, block = realloc(block, 5000));
    COUNTS(33, block = reallocarray(block, 3, 11));
    COUNTS(0, free(block));
    COUNTS(77, CHECK(posix_memalign(&block, 256, 77) == 0));
    COUNTS(0, free(block));
    COUNTS(128, free(aligned_alloc(64, 128)));
    COUNTS(79, free(memalign(512, 79)));
    COUNTS(81, free(valloc(81)));
    COUNTS(83, free(pvalloc(83)));
    COUNTS(6, free(strdup("hello")));
    COUNTS(85, gcstress_account(85));
}

static void operators()
{
    const std::align_val_t wide{128};

    arm();
    COUNTS(0, operator delete(operator new(0)));
    COUNTS(11, operator delete (operator new(11), size_t{11}));
    COUNTS(12, operator delete[](operator new[](12)));
    COUNTS(13, operator delete(operator new(13, std::nothrow), std::nothrow));
    COUNTS(14, operator delete[](operator new[](14, std::nothrow), std::nothrow));
    COUNTS(15, operator delete(operator new(15, wide), wide));
    COUNTS(16, operator delete[](operator new[](16, wide), size_t{16}, wide));
    COUNTS(17, operator delete(operator new(17, wide, std::nothrow), wide, std::nothrow));
    COUNTS(18, operator delete[](operator new[](18, wide, std::nothrow), wide, std::nothrow));
}

static int handler_calls;

static void give_up_later()
{
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

// A request that fails again after each call of the handler is still one request.
static void failing_new()
{
    const size_t size = (size_t{1} << 47) - 65536;

    arm();
    std::set_new_handler(give_up_later);

    uint64_t before = gcstress_bytes();
    void *block = operator new(size, std::nothrow);
    CHECK(block == nullptr && handler_calls == 3);
    // The exception is allocated too.
    CHECK(gcstress_bytes() - before >= size && gcstress_bytes() - before < size + 4096);
    operator delete(block);
}

static void jemalloc_family()
{
    auto found = reinterpret_cast<void *(*)(size_t, int)>(dlsym(RTLD_DEFAULT, "mallocx"));
    void *block = nullptr;

    CHECK(mallocx && found);
    arm();
    COUNTS(90, block = mallocx(90, 0));
    COUNTS(900, block = rallocx(block, 900, 0));
    COUNTS(910, xallocx(block, 910, 50, 0));
    COUNTS(0, free(block));
    COUNTS(91, free(found(91, 0)));
}

static void no_jemalloc()
{
    CHECK(!mallocx && !dlsym(RTLD_DEFAULT, "mallocx"));
}

SCENARIOS(SCENARIO(c_family), SCENARIO(operators), SCENARIO(failing_new), SCENARIO(jemalloc_family),
          SCENARIO(no_jemalloc))
