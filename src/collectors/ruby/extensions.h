/* Which modules are Ruby's native extensions, and which of those came with Ruby itself. */
#ifndef GCSTRESS_COLLECTORS_RUBY_EXTENSIONS_H
#define GCSTRESS_COLLECTORS_RUBY_EXTENSIONS_H

#include "platform/elf/module.h"

/* Whether the module holds one of Ruby's tables of encodings, which load like extensions. Ruby
 * loads the first as it boots, and so shows where it keeps its own extensions. */
bool ruby_extensions_note_encoding(const struct module *module);

/* Whether the address lies in an extension of the standard library. */
bool ruby_extension_is_standard(const void *address);

void ruby_extensions_attach(const struct module *home);
void ruby_extensions_add(const struct module *module);

/* STRESS_FOCUS names the code under test. Without it, that is the extensions that did not come with
 * Ruby, and until one of those is loaded, Ruby itself and the extensions that came with it. */
bool ruby_extension_is_under_test(const void *address);
bool ruby_itself_is_under_test(void);

#endif
