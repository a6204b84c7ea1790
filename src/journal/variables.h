/* Reads an environment other than libc's own, or before libc has one. */
#ifndef GCSTRESS_JOURNAL_VARIABLES_H
#define GCSTRESS_JOURNAL_VARIABLES_H

#include <string.h>

/* NULL if the variable is unset. `environment` may be NULL. */
static inline const char *environment_value(char *const *environment, const char *name)
{
    size_t length = strlen(name);

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

#endif
