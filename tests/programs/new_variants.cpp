// Pairs all eight forms of operator new with all twelve forms of operator delete.
#include "check.h"
#include <new>

static void *use(void *p, size_t n, size_t align)
{
    CHECK(p && reinterpret_cast<uintptr_t>(p) % align == 0);
    return memset(p, 'n', n);
}

int main()
{
    const auto &quiet = std::nothrow;
    const std::align_val_t wide{256};
    for (size_t n = 16; n < MIB; n = n * 3 / 2) {
        operator delete(use(operator new(n), n, 8));
        operator delete(use(operator new(n), n, 8), n);
        operator delete(use(operator new(n, quiet), n, 8), quiet);
        operator delete[](use(operator new[](n), n, 8));
        operator delete[](use(operator new[](n), n, 8), n);
        operator delete[](use(operator new[](n, quiet), n, 8), quiet);
        operator delete(use(operator new(n, wide), n, 256), wide);
        operator delete(use(operator new(n, wide), n, 256), n, wide);
        operator delete(use(operator new(n, wide, quiet), n, 256), wide, quiet);
        operator delete[](use(operator new[](n, wide), n, 256), wide);
        operator delete[](use(operator new[](n, wide), n, 256), n, wide);
        operator delete[](use(operator new[](n, wide, quiet), n, 256), wide, quiet);
    }
    return ok();
}
