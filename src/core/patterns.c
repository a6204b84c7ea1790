#include "core/patterns.h"

#include "core/quantity.h"
#include "platform/process.h"
#include "platform/text.h"

#include <string.h>

bool patterns_next(const char **list, char pattern[PATTERN_SIZE])
{
    struct text copy = text_in(pattern, PATTERN_SIZE);

    while (copy.length == 0 && **list != '\0') {
        const char *start = *list, *end = strchrnul(start, ',');
        size_t length = trim_spaces(&start, (size_t)(end - start));

        text_add_bytes(&copy, start, length);
        *list = end + (*end == ',');
    }
    return copy.length > 0;
}

bool pattern_matches_file(const char *pattern, const char *name, const char *path)
{
    return pattern_matches(pattern, strchr(pattern, '/') ? path : name);
}

bool patterns_match_file(const char *list, const char *name, const char *path)
{
    for (char pattern[PATTERN_SIZE]; patterns_next(&list, pattern);)
        if (pattern_matches_file(pattern, name, path))
            return true;
    return false;
}
