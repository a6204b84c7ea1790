/* The library calls libc itself, not what a program or another preload has put before it. Such a
 * wrapper may fake the time, allocate, or be a sanitizer's that is not yet set up. */
#ifndef GCSTRESS_PLATFORM_ELF_OWN_IMPORTS_H
#define GCSTRESS_PLATFORM_ELF_OWN_IMPORTS_H

/* Call it before any function of libc. Calls of the library's own exports stay replaceable. */
void own_imports_bind(void);

#endif
