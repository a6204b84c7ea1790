/* Allocates from .preinit_array (before libc has set environ) and from a library
   constructor, then resizes and frees those blocks in main. */
#include "check.h"
#include <malloc.h>

extern char *early_block;
static char *first;

static void before_everything(void)
{
    first = calloc(1, 2 * MIB);
    CHECK(first && filled(first, 0, 2 * MIB));
    memset(first, 'f', 2 * MIB);
}
__attribute__((section(".preinit_array"), used)) static void (*hook)(void) = before_everything;

int main(void)
{
    CHECK(malloc_usable_size(first) >= 2 * MIB);
    first = realloc(first, 4 * MIB);
    CHECK(first && filled(first, 'f', 2 * MIB));
    early_block = realloc(early_block, 600000);
    CHECK(early_block && filled(early_block, 'e', 300000));
    free(first);
    free(early_block);
    return ok();
}
