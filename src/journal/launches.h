/* The programs that this process starts. One that never loads the library keeps no journal, so
 * this record is the only sign of it. */
#ifndef GCSTRESS_JOURNAL_LAUNCHES_H
#define GCSTRESS_JOURNAL_LAUNCHES_H

#include <stdbool.h>

/* Call it before the attempt, with the arguments of exec or posix_spawn. `searched` is for those
 * that look in PATH. A child of vfork may call it, and writes in its parent's journal. */
void journal_launch(const char *program, bool searched, bool by_exec, char *const *environment);

#endif
