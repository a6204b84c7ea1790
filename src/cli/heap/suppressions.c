#include "cli/heap/suppressions.h"

#include "cli/base/fail.h"
#include "cli/read/symbols.h"
#include "core/quantity.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20, QUOTED_LIMIT = 80 };

static const char byte_order_mark[] = "\xef\xbb\xbf";

static char **patterns;
static size_t pattern_count;

/* Whether each name that has been tried matches, since frames recur in many stacks. */
static json_t *verdicts;

static void take_line(const char *path, size_t number, const char *line, size_t length)
{
    length = trim_spaces(&line, length);
    if (length == 0 || line[0] == '#')
        return;

    const char *type = line, *pattern = memchr(line, ':', length);
    size_t type_length = pattern == NULL ? 0 : trim_spaces(&type, (size_t)(pattern++ - line));
    if (!is_word(type, type_length, "leak"))
        fail("%s:%zu: '%.*s' is no suppression; write leak:PATTERN, or # before a comment", path,
             number, (int)(length < QUOTED_LIMIT ? length : QUOTED_LIMIT), line);
    length = trim_spaces(&pattern, (size_t)(line + length - pattern));
    if (length == 0)
        fail("%s:%zu: 'leak:' needs a pattern: a part of a function's, a file's or a module's name",
             path, number);
    APPEND(patterns, pattern_count, checked(strndup(pattern, length)));
}

void suppressions_read(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = allocate(FILE_LIMIT + 2, 1);
    size_t size = file == NULL ? 0 : fread(text, 1, FILE_LIMIT + 1, file);

    if (file == NULL || ferror(file))
        fail("--suppressions: cannot read '%s': %m", path);
    fclose(file);
    if (size > FILE_LIMIT)
        fail("--suppressions: '%s' is larger than the limit of 1 MiB", path);
    if (strlen(text) != size)
        fail("--suppressions: '%s' has NUL bytes; if it is UTF-16, save it as UTF-8", path);

    size_t mark = strlen(byte_order_mark), number = 1;
    for (const char *line = text; *line != '\0'; number++) {
        line += strncmp(line, byte_order_mark, mark) == 0 ? mark : 0;

        size_t length = strcspn(line, "\r\n");
        take_line(path, number, line, length);
        line += length;
        line += *line == '\r';
        line += *line == '\n';
    }
    free(text);
    verdicts = checked(json_object());
}

/* Each piece between stars takes its first place, so this never goes back. */
static bool matches(const char *pattern, const char *name)
{
    bool at_start = *pattern == '^';

    for (pattern += at_start;; at_start = false) {
        size_t length = strcspn(pattern, "*$"), left = strlen(name);

        if (pattern[length] == '$')
            return (at_start ? left == length : left >= length) &&
                   memcmp(name + left - length, pattern, length) == 0;

        const char *found =
            memmem(name, at_start && left > length ? length : left, pattern, length);
        if (found == NULL || pattern[length] == '\0')
            return found != NULL;
        name = found + length;
        pattern += length + 1;
    }
}

static bool any_matches(const char *name)
{
    if (name == NULL)
        return false;

    json_t *known = json_object_get(verdicts, name);
    if (known != NULL)
        return json_is_true(known);

    bool verdict = false;
    for (size_t i = 0; i < pattern_count && !verdict; i++)
        verdict = matches(patterns[i], name);
    json_object_set_new_nocheck(verdicts, name, json_boolean(verdict));
    return verdict;
}

bool is_suppressed(const struct stack *stack)
{
    for (size_t i = 0; pattern_count > 0 && i < stack->depth; i++) {
        struct location at = stack->frames[i];

        if (at.module != NULL && any_matches(at.module->path))
            return true;
        for (const struct frame *frame = frame_at(at.module, at.address); frame != NULL;
             frame = frame->caller)
            if (any_matches(frame->function) || any_matches(frame->file))
                return true;
    }
    return false;
}
