/* A plugin with dynamic thread-local storage that also passes heap blocks to and
   from its host. */
#include "check.h"

static __thread char scratch[8192];

int plugin_touch(void)
{
    return ++scratch[4096];
}
char *plugin_make(size_t n)
{
    return memset(malloc(n), 'p', n);
}
void plugin_drop(char *p)
{
    free(p);
}
