/* What goes into LD_PRELOAD: paths that hold in any working folder and that the variable can carry.
 * Each is looked for once and lasts until exit. What cannot be found ends the command. */
#ifndef GCSTRESS_CLI_LAUNCH_PRELOAD_H
#define GCSTRESS_CLI_LAUNCH_PRELOAD_H

#include "journal/variables.h"

#define LIBRARY_NAME "libgcstress.so"

/* The loader splits at the separators and expands what follows a dollar, with no way to escape. */
#define UNPRELOADABLE_CHARACTERS PRELOAD_SEPARATORS "$"

/* The allocators that need no path, ending in NULL. */
extern const char *const allocator_names[];

/* The library that belongs to this command: in its build tree, or in its prefix wherever that is.
 */
const char *library_to_preload(void);

/* `typed` is one of allocator_names, or a library's name or path. NULL for glibc and for NULL. */
const char *allocator_to_preload(const char *typed);

#endif
