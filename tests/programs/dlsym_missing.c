/* Probes for optional symbols before it has ever freed anything. Each lookup frees
   the previous one's error text, so the first call to free comes from inside dlsym. */
#include "check.h"
#include <dlfcn.h>

int main(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "no_such_function") == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "nor_this_one") == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "puts") != NULL && dlerror() == NULL);
    return ok();
}
