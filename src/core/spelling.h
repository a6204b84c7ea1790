/* Finds misspelt option names. Nothing here allocates through malloc or reads the locale. */
#ifndef GCSTRESS_CORE_SPELLING_H
#define GCSTRESS_CORE_SPELLING_H

#include <stddef.h>

/* How many letters must be added, dropped, changed or swapped to turn one word into the other,
 * ignoring case. If that is more than `limit`, the result is some number above it. */
size_t edit_distance(const char *typed, const char *word, size_t limit);

/* Writes a line for each environment variable that looks like a misspelling of an option that is
 * unset. It then adds a mark to the environment, so that child processes do not repeat the line. */
void report_misspelt_options(char *const *environment, void (*write_line)(const char *line));

#endif
