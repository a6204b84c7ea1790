/* Keeps a guard page inside a heap block and in its static data, and a writable
   mapping beyond the end of a file. Reading any of them would fault. */
#include "check.h"
#include <sys/mman.h>

static char statics[3 * 65536];
static char *block;

int main(void)
{
    size_t page = (size_t)getpagesize();
    char *fence = statics + (page - (uintptr_t)statics % page);
    CHECK(posix_memalign((void **)&block, page, 4 * page) == 0);
    CHECK(mprotect(block + page, page, PROT_NONE) == 0);
    CHECK(mprotect(fence, page, PROT_NONE) == 0);
    int fd = memfd_create("empty", 0);
    CHECK(mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) != MAP_FAILED);
    churn(8 * MIB);
    return ok();
}
