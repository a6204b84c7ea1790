/* A C program loads a C++ plugin with RTLD_LOCAL, so libstdc++ arrives late and
   its operator new is never in the global symbol scope. */
#include "check.h"
#include <dlfcn.h>

int main(void)
{
    for (int round = 0; round < 2; round++) {
        void *h = dlopen("$ORIGIN/lib/libcxx.so", RTLD_NOW | RTLD_LOCAL);
        CHECK(h);
        int (*work)(size_t) = (int (*)(size_t))dlsym(h, "plugin_work");
        CHECK(work && work(SIZE_MAX / 2) == 1000);
        CHECK(dlclose(h) == 0);
    }
    return ok();
}
