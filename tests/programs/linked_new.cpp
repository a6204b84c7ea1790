// Uses a library's replacement of operator new, which a preloaded one would hide. An allocator that
// is preloaded hides it with or without the shim.
#include "check.h"
#include <dlfcn.h>
#include <new>

extern int library_blocks;

int main()
{
    bool hidden = dlsym(RTLD_DEFAULT, "mallctl") || dlsym(RTLD_DEFAULT, "tc_malloc") ||
                  dlsym(RTLD_DEFAULT, "mi_malloc");
    int before = library_blocks;
    void *plain = operator new(100);
    void *array = operator new[](100, std::nothrow);
    CHECK(library_blocks == before + (hidden ? 0 : 2));
    CHECK(operator new(SIZE_MAX / 2, std::nothrow) == nullptr);
    operator delete (plain, size_t{100});
    operator delete[](array);
    CHECK(library_blocks == before);
    return ok();
}
