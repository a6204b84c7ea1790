/* Uses the whole page that the obsolete pvalloc rounds a request up to. */
#include "check.h"
#include <malloc.h>

int main(void)
{
    size_t page = (size_t)getpagesize();
    char *p = pvalloc(10);
    CHECK(p && (uintptr_t)p % page == 0 && malloc_usable_size(p) >= page);
    memset(p, 'v', page);
    free(p);
    return ok();
}
