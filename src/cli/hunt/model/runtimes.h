/* What a hunt knows of each collector, which is all in collectors.def. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_RUNTIMES_H
#define GCSTRESS_CLI_HUNT_MODEL_RUNTIMES_H

#include "core/options.h"

#include <stddef.h>

struct variable {
    const char *name, *value;
};

/* What a failure under a kind suggests. A collector with no row, such as a callback, gets a general
 * text. */
const char *hint_for(const char *collector, enum kind kind);

/* About how many microseconds one collection takes. */
uint64_t collection_cost(const char *collector, enum kind kind, uint64_t live_objects);

/* The nanoseconds that a run takes for each allocation. `collector` may be NULL. */
uint64_t allocation_cost(const char *collector);

/* With how many seeds a kind must run before it has done all that it can at a site. */
unsigned seeds_of_kind(const char *collector, enum kind kind);

/* Whether its collections only check, and change nothing that the program can see. */
bool only_checks(const char *collector);

/* The name of the collector that a bit of a journal's `runtimes` stands for, or NULL. */
const char *collector_in_row(unsigned row);

/* These give the next such variable from `*cursor`, which starts at 0, and then one with no name.
 */
struct variable next_seed(size_t *cursor);
struct variable next_load_path(size_t *cursor);

/* Where a runtime's own report of an internal error begins, or NULL. */
const char *crash_report_in(const char *text, size_t length);

bool is_noise(const char *line);
bool is_installed(const char *path);
bool is_bundled_extension(const char *path);

#endif
