/* What an ELF file says about how it will fare with LD_PRELOAD. */
#ifndef GCSTRESS_CLI_LAUNCH_EXECUTABLE_H
#define GCSTRESS_CLI_LAUNCH_EXECUTABLE_H

#include <stdbool.h>

/* The file that execvp would run in a working folder and with a PATH, or NULL. The caller frees
 * it. A `folder` of "" is ours, and `search` may be NULL. */
char *find_program(const char *program, const char *folder, const char *search);

/* Why a program cannot load the library. */
struct obstacle {
    char *reason;        /* one line that names it and says what to do; NULL if there is none */
    const char *runtime; /* a name from journal/unforced.def, or "musl", or NULL */
};

/* The caller frees the reason. A script stands for its interpreter. */
struct obstacle obstacle_in_file(const char *path);

/* The same for a file that is gone, from the program_traits that it had. */
struct obstacle obstacle_in_traits(const char *path, unsigned traits);

/* The reason alone, for the first word of a command that this process starts. */
char *why_command_unloadable(const char *program);

/* The runtime of journal/unforced.def that is linked into a file, or NULL. */
const char *runtime_linked_into(const char *path);

/* What an error from execvp means for that word, as a static string. */
const char *why_not_started(const char *program, int error);

bool defines_malloc(const char *library);

#endif
