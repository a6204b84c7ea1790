/* What an ELF file says about how it will fare with LD_PRELOAD. */
#ifndef GCSTRESS_CLI_LAUNCH_EXECUTABLE_H
#define GCSTRESS_CLI_LAUNCH_EXECUTABLE_H

#include <stdbool.h>

/* The file that execvp would run in a working folder and with a PATH, or NULL. The caller frees
 * it. A `folder` of "" is ours, and `search` may be NULL. */
char *find_program(const char *program, const char *folder, const char *search);

/* Why the loader leaves the library out of a program, and what to do about it, as one line that
 * the caller frees; NULL if its file shows no reason. A script stands for its interpreter. */
char *why_unloadable(const char *path);

/* The same for the first word of a command that this process starts. */
char *why_command_unloadable(const char *program);

/* What an error from execvp means for that word, as a static string. */
const char *why_not_started(const char *program, int error);

bool defines_malloc(const char *library);

#endif
