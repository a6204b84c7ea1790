#include "cli/hunt/plan/plan.h"

#include "cli/base/fail.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum { PLAN_LIMIT = PLAN_LIMIT_MIB << 20 };

/* Frees the original. Only a byte order mark says that a file is UTF-16. */
static char *from_utf16(const char *path, char *bytes, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = 2 * *length;
    char *converted = allocate(room, 1), *from = bytes, *to = converted;
    if (converter == (iconv_t)-1 || iconv(converter, &from, length, &to, &room) == (size_t)-1)
        fail("%s: cannot read it as UTF-16; save it as UTF-8", path);
    iconv_close(converter);
    free(bytes);
    *length = (size_t)(to - converted);
    return converted;
}

json_t *document_read(const char *path)
{
    FILE *file = fopen(path, "re");
    char *bytes = allocate(PLAN_LIMIT + 1, 1);
    size_t length = file != NULL ? fread(bytes, 1, PLAN_LIMIT + 1, file) : 0;
    if (file == NULL || ferror(file))
        fail("cannot read the plan %s: %m", path);
    fclose(file);
    if (length > PLAN_LIMIT)
        fail("%s: it is past the limit of %d MiB for a plan", path, PLAN_LIMIT_MIB);
    if (length == 0)
        fail("%s: it is empty", path);

    if (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)
        bytes = from_utf16(path, bytes, &length);
    size_t skipped = strncmp(bytes, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? strlen(UTF8_MARK) : 0;
    if (memchr(bytes, '\0', length) != NULL)
        fail("%s: it holds a zero byte; save it as JSON in UTF-8", path);

    json_error_t error;
    json_t *json = json_loadb(bytes + skipped, length - skipped, JSON_REJECT_DUPLICATES, &error);
    if (json == NULL)
        fail("%s: line %d, column %d: not JSON%s: %s", path, error.line, error.column,
             json_error_code(&error) == json_error_invalid_utf8 ? " in UTF-8" : "", error.text);
    free(bytes);
    return json;
}
