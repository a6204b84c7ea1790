// Replaces only the basic operator new and delete. The standard says that the
// array, nothrow and sized forms then go through those two.
#include "check.h"
#include <new>

static int made, dropped;

void *operator new(size_t n)
{
    char *p = static_cast<char *>(malloc(n + 16));
    if (!p)
        throw std::bad_alloc();
    made++;
    return p + 16;
}

void operator delete(void *p) noexcept
{
    if (!p)
        return;
    dropped++;
    free(static_cast<char *>(p) - 16);
}

int main()
{
    made = dropped = 0;
    void *array = operator new[](100);
    void *quiet = operator new(100, std::nothrow);
    void *plain = operator new(100);
    CHECK(made == 3);
    operator delete[](array);
    operator delete(quiet, std::nothrow);
    operator delete (plain, size_t{100});
    CHECK(dropped == 3);
    return ok();
}
