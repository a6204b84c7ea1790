/* The value of STRESS_SITES: ids between commas or white space, or @FILE, which holds the same.
 * A file may have a byte order mark, and "#" begins a comment that runs to the end of its line. */
#ifndef GCSTRESS_CORE_SITE_LIST_H
#define GCSTRESS_CORE_SITE_LIST_H

#include "platform/map.h"
#include "platform/text.h"

#include <stdbool.h>

enum { SITE_FILE_LIMIT = 16 << 20 };

/* Adds each id to `ids`, which may be NULL. On failure appends the cause to `error`. */
bool site_list_read(const char *value, struct map *ids, struct text *error);

/* The same for a list that has been checked before, so errors are ignored. `value` may be NULL. */
void site_list_load(const char *value, struct map *ids);

#endif
