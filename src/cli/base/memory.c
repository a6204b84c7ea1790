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

FILE *draft_open(struct draft *draft)
{
    draft->stream = checked(open_memstream(&draft->bytes, &draft->length));
    return draft->stream;
}

char *draft_close(struct draft *draft)
{
    int failed = ferror(draft->stream);
    return checked(fclose(draft->stream) != 0 || failed ? NULL : draft->bytes);
}

void free_strings(char **strings)
{
    for (char **string = strings; string != NULL && *string != NULL; string++)
        free(*string);
    free(strings);
}
