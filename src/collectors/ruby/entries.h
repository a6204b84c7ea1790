/* The functions through which an extension, or Ruby itself, comes to a legal place.
 *
 * Hooks inside Ruby see nearly every object, but not where Ruby binds its own calls directly.
 * Hooks on an extension's imports always work, and collect with no frame of Ruby's on the stack,
 * in whose gaps a dead object could hide. */
#ifndef GCSTRESS_COLLECTORS_RUBY_ENTRIES_H
#define GCSTRESS_COLLECTORS_RUBY_ENTRIES_H

#include "platform/elf/module.h"

void ruby_entries_attach(const struct module *home);

/* Hooks a module other than Ruby's own, and returns whether it imports any of these functions. */
bool ruby_entries_adopt(const struct module *module);

#endif
