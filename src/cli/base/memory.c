#include "cli/base/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int failure_status = 2;

void *checked(void *allocated)
{
    if (allocated == NULL) {
        fputs("gcstress: out of memory\n", stderr);
        exit(failure_status);
    }
    return allocated;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count > 0 ? count : 1, size));
}

char *copy_of(const char *string)
{
    return checked(strdup(string));
}

char *formatted(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : string);
}

void *with_room(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) != 0)
        return items;
    return checked(reallocarray(items, count > 0 ? 2 * count : 1, size));
}

FILE *memstream_open(struct memstream *memstream)
{
    memstream->stream = checked(open_memstream(&memstream->bytes, &memstream->length));
    return memstream->stream;
}

char *memstream_close(struct memstream *memstream)
{
    int failed = ferror(memstream->stream);
    return checked(fclose(memstream->stream) != 0 || failed ? NULL : memstream->bytes);
}

char **copy_strings(char *const *strings)
{
    size_t count = 0;
    while (strings[count] != NULL)
        count++;

    char **copy = allocate(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = copy_of(strings[i]);
    return copy;
}

void free_strings(char **strings)
{
    for (char **string = strings; string != NULL && *string != NULL; string++)
        free(*string);
    free(strings);
}
