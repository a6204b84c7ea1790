/* The modules that the runtime has called its native extensions; collector.h has the questions.
 * Changes come under the loader's lock, and readers take none. */
#ifndef GCSTRESS_COLLECTORS_EXTENSIONS_H
#define GCSTRESS_COLLECTORS_EXTENSIONS_H

#include "platform/elf/module.h"

void extensions_add(const struct module *module);

/* Forgets whatever was unloaded from where this module now lies. */
void extensions_remove(const struct module *module);

#endif
