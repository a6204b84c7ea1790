/* Text in a fixed buffer, for code that may use neither stdio nor malloc.
 * What does not fit is cut off, and the text always ends in NUL. */
#ifndef GCSTRESS_PLATFORM_TEXT_H
#define GCSTRESS_PLATFORM_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    char *bytes;
    size_t capacity, length;
};

struct text text_in(char *buffer, size_t capacity);
#define TEXT_IN(array) text_in((array), sizeof(array))

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add_number(struct text *text, uint64_t number);
void text_add_hex(struct text *text, uint64_t number);

/* For what a user wrote: all but printable ASCII becomes \xNN, and past `limit` bytes, "...". */
void text_add_escaped(struct text *text, const char *string, size_t limit);
void text_add_escaped_bytes(struct text *text, const char *bytes, size_t count, size_t limit);

/* What an errno value means. */
void text_add_error(struct text *text, int error);

/* The part of a path after its last slash. */
const char *path_name(const char *path);

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

#endif
