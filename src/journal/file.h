/* A journal's file, as a shared mapping that grows. No descriptor stays open, since programs close
 * and reuse them. Each page gets its disk block before anything is stored there, since a store
 * would raise SIGBUS on a full disk. Failures leave their cause in errno. */
#ifndef GCSTRESS_JOURNAL_FILE_H
#define GCSTRESS_JOURNAL_FILE_H

#include <stdbool.h>
#include <stddef.h>

enum folder_use {
    FOLDER_MADE_ON_NEED,
    FOLDER_OF_RUN,  /* the command made it, and may have removed it since */
    FOLDER_OF_HUNT, /* the same, and any user may write to it */
};

/* Makes this process's file, in an absolute folder. Returns its first page, or NULL. */
void *file_create(const char *folder, enum folder_use use);

/* Makes the first `size` bytes safe to store to, up to JOURNAL_LIMIT. One thread at a time. */
bool file_extend_to(size_t size);

/* Convert between an offset in the file and an address. An address outside the file gives 0. */
void *file_at(size_t offset);
size_t file_offset_of(const void *address);

/* In a forked child: keeps what the pages hold, but no store reaches the parent's file. */
bool file_stop_sharing(void);

/* In a forked child: puts private pages in place of the parent's file. */
void file_detach(void);

#endif
