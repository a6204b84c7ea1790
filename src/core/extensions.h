/* The loaded modules that are native extensions of the runtime, as its collector's `adopt` decides.
 * Changes come under the loader's lock, and readers take none. */
#ifndef GCSTRESS_CORE_EXTENSIONS_H
#define GCSTRESS_CORE_EXTENSIONS_H

#include "platform/elf/module.h"

void extensions_add(const struct module *module);

/* Forgets whatever was unloaded from where this module now lies. */
void extensions_remove(const struct module *module);

/* The innermost return address that lies in a native extension, or NULL. Unwinds the stack, so
 * ask sites_wanted first. */
const void *extension_frame(void);

/* The same among only the innermost `depth` frames. */
const void *extension_frame_within(size_t depth);

/* Whether the address lies in a module that `adopt` called an extension. Takes no lock. */
bool extension_holds(const void *address);

#endif
