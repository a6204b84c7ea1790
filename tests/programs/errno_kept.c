/* Expects errno to be zero at startup and untouched by free. With descriptors
   exhausted, it also expects a successful malloc to leave errno alone, as glibc's does. */
#include "check.h"
#include <sys/resource.h>

int main(void)
{
    CHECK(errno == 0);
    churn(8 * MIB);
    struct rlimit files, none;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    none = (struct rlimit){0, files.rlim_max};
    CHECK(setrlimit(RLIMIT_NOFILE, &none) == 0);
    close(2);
    for (int i = 0; i < 4000; i++) {
        errno = EDOM;
        void *p = malloc(4000);
        CHECK(p && errno == EDOM);
        free(p);
        CHECK(errno == EDOM);
    }
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    return ok();
}
