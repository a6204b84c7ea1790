/* Hooks on the calls that a library makes to its own functions without going through an import.
 * Ubuntu links its libraries so, with -Bsymbolic-functions. */
#ifndef GCSTRESS_PLATFORM_ELF_DIRECT_CALLS_H
#define GCSTRESS_PLATFORM_ELF_DIRECT_CALLS_H

#include "platform/elf/hook.h"

/* Rewrites the module's calls and jumps to resolved hooks that have a `replacement`, and returns
 * how many: none where code may not be written, or a replacement lies out of a call's reach. Only
 * for a module whose code is not running yet. */
size_t direct_calls_redirect(const struct hook *hooks, size_t count, const struct module *module);

#endif
