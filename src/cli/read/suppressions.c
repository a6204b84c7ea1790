#include "cli/read/suppressions.h"

#include "cli/base/fail.h"
#include "cli/base/quote.h"
#include "core/quantity.h"
#include "platform/compiler.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20, QUOTED_LIMIT = 80 };

#define SPECIAL_CHARACTERS "*^$\\"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct suppression {
    char *line;
    char **pieces; /* the literal texts between the stars */
    size_t piece_count;
    bool at_start, at_end, used;
};

/* The lines of one type. */
static struct suppression_list {
    const char *type, *subject;
    struct suppression *items;
    size_t count;
    json_t *answers; /* for each text that was tried, since frames recur in many stacks */
} lists[] = {
    [SUPPRESS_LEAK] = {.type = "leak", .subject = "a function's, a file's or a module's name"},
    [SUPPRESS_TEST] = {.type = "test", .subject = "a test's name"},
    [SUPPRESS_NATIVE] = {.type = "native", .subject = "a function's, a file's or a module's name"},
};

/* Returns the byte at `*cursor`, or the byte that an escape there stands for, and moves past it. */
static int take_literal(const char **cursor)
{
    const char *at = *cursor;

    if (at[0] == '\\' && at[1] != '\0' && strchr(SPECIAL_CHARACTERS, at[1]) != NULL) {
        *cursor += 2;
        return at[1];
    }
    if (at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
        isxdigit((unsigned char)at[3]) && strncmp(at + 2, "00", 2) != 0) {
        *cursor += 4;
        return (int)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
    }
    return *(*cursor)++;
}

static void parse_pattern(struct suppression *suppression, const char *pattern)
{
    suppression->at_start = *pattern == '^';
    pattern += suppression->at_start;
    do {
        struct memstream piece;

        memstream_open(&piece);
        while (*pattern != '\0' && *pattern != '*' && strcmp(pattern, "$") != 0)
            fputc(take_literal(&pattern), piece.stream);
        APPEND(suppression->pieces, suppression->piece_count, memstream_close(&piece));
        suppression->at_end = *pattern == '$';
    } while (*pattern++ == '*');
}

static struct suppression_list *list_named(const char *type, size_t length)
{
    length = trim_spaces(&type, length);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (is_word(type, length, lists[i].type))
            return &lists[i];
    return NULL;
}

static void add_line(const char *path, size_t number, const char *start, size_t length)
{
    length = trim_spaces(&start, length);
    if (length == 0 || start[0] == '#')
        return;

    struct suppression added = {.line = checked(strndup(start, length))};
    const char *colon = strchr(added.line, ':');
    struct suppression_list *list =
        colon == NULL ? NULL : list_named(added.line, (size_t)(colon - added.line));
    if (list == NULL)
        fail("%s:%zu: '%.*s' is no suppression; write leak:PATTERN, test:PATTERN or "
             "native:PATTERN, or # before a comment",
             path, number, QUOTED_LIMIT, added.line);

    const char *pattern = colon + 1;
    if (trim_spaces(&pattern, strlen(pattern)) == 0)
        fail("%s:%zu: '%s:' needs a pattern: a part of %s", path, number, list->type,
             list->subject);
    parse_pattern(&added, pattern);
    APPEND(list->items, list->count, added);
    json_object_clear(list->answers);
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

    size_t mark = strlen(BYTE_ORDER_MARK), number = 1;
    for (const char *line = text; *line != '\0'; number++) {
        /* Files that were joined with cat have a mark at the start of each part. */
        line += strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;

        size_t length = strcspn(line, "\r\n");
        add_line(path, number, line, length);
        line += length;
        line += *line == '\r';
        line += *line == '\n';
    }
    free(text);
}

bool has_suppressions(enum suppression_type type)
{
    return lists[type].count > 0;
}

/* Taking the first occurrence of each piece leaves the most room for the rest, so no backtracking
 * is needed. */
static bool matches(const struct suppression *suppression, const char *text)
{
    for (size_t i = 0; i < suppression->piece_count; i++) {
        const char *piece = suppression->pieces[i], *found;
        size_t length = strlen(piece), left = strlen(text);

        if (suppression->at_end && i + 1 == suppression->piece_count)
            found = left < length ? NULL : strstr(text + left - length, piece);
        else
            found = strstr(text, piece);
        if (found == NULL || (suppression->at_start && i == 0 && found != text))
            return false;
        text = found + length;
    }
    return true;
}

bool suppression_matches(enum suppression_type type, const char *text)
{
    struct suppression_list *list = &lists[type];

    if (text == NULL || list->count == 0)
        return false;
    if (list->answers == NULL)
        list->answers = checked(json_object());

    json_t *known = json_object_get(list->answers, text);
    if (known != NULL)
        return json_is_true(known);

    bool any = false;
    for (size_t i = 0; i < list->count; i++)
        if (matches(&list->items[i], text))
            any = list->items[i].used = true;
    json_object_set_new_nocheck(list->answers, text, json_boolean(any));
    return any;
}

const char *next_unused_suppression(enum suppression_type type, size_t *cursor)
{
    while (*cursor < lists[type].count) {
        const struct suppression *suppression = &lists[type].items[(*cursor)++];

        if (!suppression->used)
            return suppression->line;
    }
    return NULL;
}

char *suppression_for(enum suppression_type type, const char *text)
{
    struct memstream output;
    FILE *out = memstream_open(&output);

    /* The anchors also keep spaces at either end of the text from being trimmed. */
    fprintf(out, "%s:^", lists[type].type);
    for (; *text != '\0'; text++)
        fprintf(out, "%s%c", strchr(SPECIAL_CHARACTERS, *text) != NULL ? "\\" : "", *text);
    fputc('$', out);

    char *raw = memstream_close(&output), *line = printable(raw);
    free(raw);
    return line;
}
