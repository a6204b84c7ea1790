/* What an ELF file says about how it will fare with LD_PRELOAD. */
#ifndef GCSTRESS_CLI_LAUNCH_EXECUTABLE_H
#define GCSTRESS_CLI_LAUNCH_EXECUTABLE_H

#include <stdbool.h>

/* Why the loader leaves the library out of a program, and what to do about it, as one line that
 * the caller frees; NULL if its file shows no reason. The program is found as exec finds it, and a
 * script stands for its interpreter. */
char *why_unloadable(const char *program);

bool defines_malloc(const char *library);

#endif
