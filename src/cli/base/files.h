/* Paths, and folders that last as long as the command. The caller frees each result. */
#ifndef GCSTRESS_CLI_BASE_FILES_H
#define GCSTRESS_CLI_BASE_FILES_H

#include <stdbool.h>
#include <sys/types.h>

/* Joins a relative path to the working folder. It need not exist. */
char *absolute_path(const char *path);

/* Makes a private folder, and its parents. False with errno set unless it is then writable. */
bool make_folders(const char *path);

/* A new private folder under TMPDIR, by its absolute path. It is removed with all that it holds
 * when this process calls exit. A death by a signal must call remove_temporary_folders first. */
char *temporary_folder(void);
char *temporary_folder_in(const char *parent);
void remove_temporary_folders(void);

/* A new file that holds these bytes, beside `path`, for a rename to put in its place. NULL with
 * errno set, and nothing left behind, if it cannot be written whole. */
char *write_beside(const char *path, const void *bytes, size_t length, mode_t mode);

/* Writes a file whole or not at all, and makes its folder. A link, a device or a pipe is written
 * through. False with errno set. */
bool replace_file(const char *path, const char *text);

/* Removes a folder and all that it holds, and follows no link. */
void remove_folder(const char *path);

#endif
