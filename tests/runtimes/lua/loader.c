/* Loads a library twice, unloading it in between, and each time runs a use of host.c from it.
 * Lua arrives with that library. */
#include "../../programs/check.h"

#include <dlfcn.h>

int main(int count, char **arguments)
{
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(arguments[1], RTLD_LAZY);

        CHECK(library);
        CHECK(((int (*)(int, char **))dlsym(library, "main"))(count - 1, arguments + 1) == 0);
        CHECK(dlclose(library) == 0);
    }
    return 0;
}
