/* A journal's file, as a shared mapping that grows. No descriptor stays open, since programs close
 * and reuse them, and a page is known to have its disk block before anything is stored there,
 * since a store would answer a full disk with SIGBUS. Failures leave their cause in errno. */
#ifndef GCSTRESS_JOURNAL_FILE_H
#define GCSTRESS_JOURNAL_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Makes this process's file, and the folder if need be. Returns the start of JOURNAL_LIMIT bytes,
 * of which the first page is ready, or NULL. `folder` is absolute. */
void *file_create(const char *folder);

/* Makes the first `size` bytes ready. */
bool file_provide(size_t size);

/* In a forked child: puts private pages in place of the parent's file. */
void file_disown(void);

#endif
