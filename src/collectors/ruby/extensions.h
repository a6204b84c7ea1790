/* Which modules are Ruby's native extensions, and which of those came with Ruby itself. */
#ifndef GCSTRESS_COLLECTORS_RUBY_EXTENSIONS_H
#define GCSTRESS_COLLECTORS_RUBY_EXTENSIONS_H

#include "platform/elf/module.h"

/* Whether the module holds one of Ruby's tables of encodings, which load like extensions. Ruby
 * loads the first as it boots, and so shows where it keeps its own extensions. */
bool ruby_extensions_note_encoding(const struct module *module);

/* Whether the address lies in an extension of the standard library. */
bool ruby_extension_is_standard(const void *address);

#endif
