/* A C program loads a plugin that replaces operator new, and finds the replacement in use. An
 * allocator that is preloaded hides it with or without the shim. */
#include "check.h"
#include <dlfcn.h>

int main(void)
{
    int hidden = dlsym(RTLD_DEFAULT, "mallctl") || dlsym(RTLD_DEFAULT, "tc_malloc") ||
                 dlsym(RTLD_DEFAULT, "mi_malloc");
    void *plugin = dlopen("$ORIGIN/lib/libnew.so", RTLD_NOW);
    CHECK(plugin);

    int (*blocks_of_one_new)(void) = (int (*)(void))dlsym(plugin, "blocks_of_one_new");
    CHECK(blocks_of_one_new() == !hidden);
    return ok();
}
