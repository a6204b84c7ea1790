// Lets operator new fail: the new-handler allocates and then gives up, and
// bad_alloc unwinds through the allocator. Later allocations must still work.
#include "check.h"
#include <new>

static int calls;

static void handler()
{
    churn(MIB);
    if (++calls % 2 == 0)
        std::set_new_handler(nullptr);
}

int main()
{
    volatile size_t impossible = SIZE_MAX / 2;
    for (int round = 1; round <= 3; round++) {
        std::set_new_handler(handler);
        try {
            operator delete(operator new(impossible));
            CHECK(!"operator new returned");
        } catch (const std::bad_alloc &) {
            CHECK(calls == 2 * round);
        }
        CHECK(operator new(impossible, std::nothrow) == nullptr);
        delete[] new char[2 * MIB];
    }
    return ok();
}
