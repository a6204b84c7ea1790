/* The value of STRESS_SITES: ids between commas or white space, or @FILE, which holds the same.
 * A file may have a byte order mark, and "#" begins a comment that runs to the end of its line. */
#ifndef GCSTRESS_CORE_SITE_LIST_H
#define GCSTRESS_CORE_SITE_LIST_H

#include "platform/text.h"

#include <stdbool.h>

enum { SITE_FILE_LIMIT = 16 << 20 };

/* Hands each id to `take`, which may be NULL. On failure appends the cause to `error`. */
bool site_list_read(const char *value, void (*take)(uint64_t id), struct text *error);

#endif
