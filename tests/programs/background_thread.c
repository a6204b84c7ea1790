/* Has jemalloc, if it is there, start its threads, for which libc allocates under jemalloc's lock.
 */
#include "check.h"
#include <stdbool.h>

__attribute__((weak)) int mallctl(const char *, void *, size_t *, void *, size_t);

int main(void)
{
    for (int round = 0; mallctl && round < 40; round++) {
        bool on = round % 2 == 0;

        CHECK(mallctl("background_thread", NULL, NULL, &on, sizeof on) == 0);
        churn(10000);
    }
    return ok();
}
