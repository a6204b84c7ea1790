/* The programs that this process starts. One that never loads the library keeps no journal, so
 * this record is the only sign of it. A child of vfork may call both functions, and then writes in
 * its parent's journal. */
#ifndef GCSTRESS_JOURNAL_LAUNCHES_H
#define GCSTRESS_JOURNAL_LAUNCHES_H

#include <stdbool.h>
#include <stdint.h>

enum { LAUNCH_PATH_SIZE = 1024 }; /* the caller's stack may be small */

/* Finds the absolute path of the file that execveat would run, or execvp if `searched`. False if
 * there is none. May change errno. */
bool launch_find(char path[LAUNCH_PATH_SIZE], int descriptor, const char *name, bool searched);

/* Call it before the attempt, with the file's program_traits and the other JOURNAL_LAUNCH flags. */
void journal_launch(const char *path, unsigned traits, uint32_t flags);

/* The loader removes LD_PRELOAD for a set-uid program such as sudo, and so for what that starts.
 * If `path` is one, this records the first of its arguments that names a program. It overwrites
 * `path`. */
void journal_launch_via_setuid(char path[LAUNCH_PATH_SIZE], char *const *arguments);

#endif
