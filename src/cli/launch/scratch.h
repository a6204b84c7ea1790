/* The files that a hunt shares with the processes of its runs, which may become another user.
 *
 * They lie in a folder that any user may pass through, but whose name is a secret: nobody can list
 * its parent, and only the environment of a run holds it. */
#ifndef GCSTRESS_CLI_LAUNCH_SCRATCH_H
#define GCSTRESS_CLI_LAUNCH_SCRATCH_H

#include <stdbool.h>
#include <stdio.h>

/* The absolute path of this command's scratch folder, which is made at the first call and removed
 * like a temporary_folder. The caller frees the path. */
char *scratch_folder(void);

/* Makes a new one in /tmp if other users cannot enter TMPDIR. Returns whether it did. The old one
 * stays until exit. */
bool scratch_move_within_reach(void);

/* Makes a folder directly inside it for the journals of one run. False with errno set. */
bool make_journal_folder(const char *path);

/* Creates a file inside it that every process of a run can read. NULL with errno set. */
FILE *create_shared_file(const char *path);

/* A library's absolute path, or that of a copy inside it where another user could not read the
 * library itself. It lasts until exit. Without a scratch folder, and for NULL, it is the same. */
const char *readable_by_all(const char *library);

#endif
