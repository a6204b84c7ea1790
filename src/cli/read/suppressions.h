/* The file of --suppressions, which lists what the user accepts. It has LeakSanitizer's form: a
 * line "TYPE:PATTERN" for each suppression, where TYPE is leak, test or native.
 *
 * A pattern matches any part of a text. In it * stands for any text, a leading ^ ties it to the
 * start, and a trailing $ ties it to the end. A backslash makes a following *, ^, $ or backslash
 * literal, and \xNN is the byte with that hexadecimal value. */
#ifndef GCSTRESS_CLI_READ_SUPPRESSIONS_H
#define GCSTRESS_CLI_READ_SUPPRESSIONS_H

#include <stdbool.h>
#include <stddef.h>

enum suppression_type { SUPPRESS_LEAK, SUPPRESS_TEST, SUPPRESS_NATIVE };

/* Adds the lines of a file. On a bad line it fails with a message that names the line. */
void suppressions_read(const char *path);

/* Whether any line of this type was read. */
bool has_suppressions(enum suppression_type type);

/* Whether a line of this type matches `text`, which may be NULL. Every line that matches is marked
 * as used. */
bool suppression_matches(enum suppression_type type, const char *text);

/* The next line of this type that has matched nothing, as the user wrote it; NULL after the last.
 * `*cursor` starts at 0. */
const char *next_unused_suppression(enum suppression_type type, size_t *cursor);

/* A printable line that matches `text` and no other text. The caller frees it. */
char *suppression_for(enum suppression_type type, const char *text);

#endif
