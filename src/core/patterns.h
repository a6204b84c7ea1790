/* The value of STRESS_IN or STRESS_FOCUS: shell patterns for file names, separated by commas. A
 * pattern that has a slash must match the whole path. */
#ifndef GCSTRESS_CORE_PATTERNS_H
#define GCSTRESS_CORE_PATTERNS_H

#include <stdbool.h>

enum { PATTERN_SIZE = 512 };

/* Copies the next pattern and moves `*list` past it. False after the last. */
bool patterns_next(const char **list, char pattern[PATTERN_SIZE]);

bool pattern_matches_file(const char *pattern, const char *name, const char *path);
bool patterns_match_file(const char *list, const char *name, const char *path);

#endif
