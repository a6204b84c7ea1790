/* A journal's file, as a shared mapping that grows. No descriptor stays open, since programs close
 * and reuse them, and a page is known to have its disk block before anything is stored there,
 * since a store would answer a full disk with SIGBUS. Failures leave their cause in errno. */
#ifndef GCSTRESS_JOURNAL_FILE_H
#define GCSTRESS_JOURNAL_FILE_H

#include <stdbool.h>
#include <stddef.h>

enum folder_use {
    FOLDER_MADE_ON_NEED,
    FOLDER_OF_RUN,  /* a command made it, and may have removed it since */
    FOLDER_OF_HUNT, /* the same, and it is shared with every user that the process may become */
};

/* Makes this process's file, in an absolute folder. Returns its first page, or NULL. */
void *file_create(const char *folder, enum folder_use use);

/* Makes the first `size` bytes ready, up to JOURNAL_LIMIT. One thread at a time. */
bool file_extend_to(size_t size);

/* From an offset that is ready to an address and back; 0 for an address outside the file. */
void *file_at(size_t offset);
size_t file_offset_of(const void *address);

/* In a forked child: keeps what the pages hold, but no store reaches the parent's file. */
bool file_stop_sharing(void);

/* In a forked child: puts private pages in place of the parent's file. */
void file_detach(void);

#endif
