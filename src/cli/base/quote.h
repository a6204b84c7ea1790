/* Escapes a user's text, which may hold any bytes, so that no terminal, JSON reader or shell takes
 * it for anything but text. The caller frees each result. */
#ifndef GCSTRESS_CLI_BASE_QUOTE_H
#define GCSTRESS_CLI_BASE_QUOTE_H

#include <jansson.h>
#include <stddef.h>
#include <stdio.h>

/* For a terminal, or XML once its markup is escaped: valid UTF-8 on one line. Each byte of a
 * control character, of a mark that turns the direction of writing, or of invalid UTF-8 becomes
 * \xNN. Applying it twice changes nothing more. */
char *printable(const char *string);
char *printable_bytes(const char *bytes, size_t length);
void put_printable(FILE *out, const char *string);

/* Printable, and cut to at most `columns` of a terminal with "..." at the end. */
char *printable_within(const char *string, size_t columns);
size_t columns_of(const char *printable_string);

/* A JSON string with the same characters; each byte of invalid UTF-8 becomes U+FFFD.
 * NULL gives JSON's null. */
json_t *json_text(const char *string);

/* A printable command line that a shell splits into exactly these words, which end in NULL. */
char *shell_words(const char *const *words);

#endif
