/* A plugin opened with RTLD_DEEPBIND calls glibc's allocator directly, yet frees what strdup and
 * its host give it. The table would then list blocks that are gone, so its calls are led back. */
#ifndef GCSTRESS_HEAP_PLUGINS_H
#define GCSTRESS_HEAP_PLUGINS_H

#include "platform/elf/module.h"

void plugins_start(void);

/* Changes nothing for a module that calls the shim anyway, or that has an allocator of its own. */
void plugins_adopt(const struct module *module);

#endif
