/* What hunt knows of runtimes and their test runners, which is all in collectors.def. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_RUNTIMES_H
#define GCSTRESS_CLI_HUNT_SEARCH_RUNTIMES_H

#include "cli/hunt/exec/subject.h"

/* What a failure usually means. A collector with no row, such as a callback, gets a general text.
 */
const char *hint_for(const char *collector, enum kind kind);

/* Pins the seeds that are safe to set for any command. */
void pin_seeds(struct subject *subject);

/* Pins the seed of each shuffler that has printed one. */
void pin_shown_seeds(struct subject *subject, const struct output *output);

/* Pins the seed of the next shuffler, from `*cursor`, that may have worked in silence. The caller
 * tries whether the command accepts it, and if not drops the subject's last variable. */
bool pin_next_guess(struct subject *subject, const struct tree *tree, size_t *cursor);

/* The next variable that says where a runtime finds code, from `*cursor`, which starts at 0. */
const char *next_load_path(size_t *cursor);

/* Where a runtime's own crash report begins, or NULL. */
const char *crash_report_in(const struct output *output);

bool is_noise(const char *line);
bool is_installed_script(const char *path);

#endif
