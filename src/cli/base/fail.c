#include "cli/base/fail.h"

#include "cli/base/quote.h"

#include <stdarg.h>
#include <stdlib.h>

__attribute__((format(printf, 1, 0))) static void tell_list(const char *format, va_list arguments)
{
    char *raw;
    char *line = printable(checked(vasprintf(&raw, format, arguments) < 0 ? NULL : raw));
    fprintf(stderr, "gcstress: %s\n", line);
    free(line);
    free(raw);
}

void tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_list(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_list(format, arguments);
    va_end(arguments);
    exit(failure_status);
}
