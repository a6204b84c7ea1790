/* Hooks on the calls that a library makes to its own functions without going through an import.
 * Ubuntu links its libraries so, with -Bsymbolic-functions. */
#ifndef GCSTRESS_PLATFORM_ELF_DIRECT_CALLS_H
#define GCSTRESS_PLATFORM_ELF_DIRECT_CALLS_H

#include "platform/elf/hook.h"

/* Rewrites the module's calls and jumps to the hooks that have been resolved, and returns how many
 * it rewrote. That is none where the system forbids writing code. No other thread may be running
 * the module's code meanwhile.
 *
 * Hook only functions that may call out of their module, as any allocator does. gcc calls others
 * without aligning the stack or saving the registers that it knows them to leave alone. */
size_t direct_calls_redirect(struct hook *hooks, size_t count, const struct module *module);

#endif
