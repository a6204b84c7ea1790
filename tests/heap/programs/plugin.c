#include <stdlib.h>

void *plugin_make(void)
{
    return malloc(50);
}
