/* Allocation that never returns NULL: without memory, the command ends. Release with free. */
#ifndef GCSTRESS_CLI_BASE_MEMORY_H
#define GCSTRESS_CLI_BASE_MEMORY_H

#include "platform/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The exit status for that, and for any other error of gcstress. Each subcommand has its own. */
extern int failure_status;

/* Passes on the result of any other function that allocates, as in checked(strdup(name)). */
__attribute__((returns_nonnull)) void *checked(void *allocated);

/* A zeroed array. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

__attribute__((returns_nonnull)) char *copy_of(const char *string);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *formatted(const char *format, ...);

/* For "%zu site%s". */
static inline const char *plural(unsigned long long count)
{
    return count == 1 ? "" : "s";
}

/* Makes room for one more item in an array that is NULL or has only ever grown in this way. */
__attribute__((returns_nonnull)) void *with_room(void *items, size_t count, size_t size);

/* APPEND(names, count, name), or with a struct: APPEND(rows, count, (struct row){1, 2}). */
#define APPEND(items, count, ...)                                                                  \
    do {                                                                                           \
        (items) = with_room((items), (count), sizeof *(items));                                    \
        (items)[count] = __VA_ARGS__;                                                              \
        (count)++;                                                                                 \
    } while (0)

/* A string that is built through stdio. The struct must not move between memstream_open and
 * memstream_close, which returns the string. */
struct memstream {
    FILE *stream;
    char *bytes;
    size_t length;
};

FILE *memstream_open(struct memstream *memstream);
__attribute__((returns_nonnull)) char *memstream_close(struct memstream *memstream);

/* Copies an array that ends in NULL, and its strings. */
__attribute__((returns_nonnull)) char **copy_strings(char *const *strings);

/* Frees an array that ends in NULL, and its strings. */
void free_strings(char **strings);

/* NULL is the same as nothing, not even as NULL. */
static inline bool same_text(const char *one, const char *other)
{
    return one != NULL && other != NULL && strcmp(one, other) == 0;
}

static inline bool same_or_both_null(const char *one, const char *other)
{
    return one == other || same_text(one, other);
}

#endif
