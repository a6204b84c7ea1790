/* Exchanges heap blocks with a plugin opened with RTLD_DEEPBIND, whose malloc and
   free bind straight to libc. Holds only while every block is a plain glibc block. */
#include "check.h"
#include <dlfcn.h>

int main(void)
{
    void *h = dlopen("$ORIGIN/lib/libplugin0.so", RTLD_NOW | RTLD_DEEPBIND);
    CHECK(h);
    char *(*make)(size_t) = (char *(*)(size_t))dlsym(h, "plugin_make");
    void (*drop)(char *) = (void (*)(char *))dlsym(h, "plugin_drop");
    for (size_t n = 1; n < 3000; n += 7) {
        char *p = realloc(make(n), 2 * n);
        CHECK(p && filled(p, 'p', n));
        free(p);
        drop(strdup("made by the host"));
    }
    return ok();
}
