#include "cli/hunt/output/output.h"

#include "cli/base/quote.h"
#include "cli/hunt/model/poison.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum { EXCERPT_LINES = 6, LINE_BYTES = 1024, BYTES_BEFORE_POISON = 48 };

/* How test runners and runtimes begin to tell of a failure. A footer such as "0 errors" or
 * "2 failures" matches none of these. */
static const char complaint[] =
    "[A-Za-z](Error|Exception)(:|\\))|(^|[^A-Za-z])(Error|error|Failure|ERROR|FAIL|FAILED)(:| in | "
    "\\()|"
    "[Aa]ssertion.* failed|^ *not ok |Failure/Error|^E {3}|^ *[0-9]+\\) (Failure|Error)";

/* Without colours, tabs or space at the end. NULL if nothing is left. */
static char *plain_line(const char *start, const char *end)
{
    char line[LINE_BYTES];
    size_t length = 0;
    for (const char *at = start; at < end && length < sizeof line; at++) {
        if (at[0] == '\033' && at[1] == '[')
            at += 2 + strspn(at + 2, "0123456789;?");
        else
            line[length++] = (char)(*at == '\t' ? ' ' : *at);
    }
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    return length > 0 ? printable_bytes(line, length) : NULL;
}

struct line {
    char *text;
    const char *start, *end; /* in the output */
};

struct lines {
    struct line *items;
    size_t count;
};

static struct lines lines_of(const char *text, size_t length)
{
    struct lines lines = {0};
    for (const char *start = text, *end; start < text + length; start = end + 1) {
        end = memchr(start, '\n', (size_t)(text + length - start));
        end = end != NULL ? end : text + length;
        char *line = plain_line(start, end);
        if (line != NULL && !is_noise(line))
            APPEND(lines.items, lines.count, (struct line){line, start, end});
        else
            free(line);
    }
    return lines;
}

/* `lines.count` if no line holds the address. */
static size_t line_at(struct lines lines, const char *address)
{
    size_t place = 0;
    while (place < lines.count && (address == NULL || address > lines.items[place].end))
        place++;
    return place;
}

static size_t first_complaint(struct lines lines)
{
    regex_t pattern;
    size_t place = 0;
    checked(regcomp(&pattern, complaint, REG_EXTENDED | REG_NOSUB) == 0 ? &pattern : NULL);
    while (place < lines.count && regexec(&pattern, lines.items[place].text, 0, NULL, 0) != 0)
        place++;
    regfree(&pattern);
    return place;
}

/* A long line would be cut off before its poison. */
static void bring_into_view(struct line *line, const char *poison)
{
    if (poison - line->start <= BYTES_BEFORE_POISON)
        return;
    char *rest = plain_line(poison - BYTES_BEFORE_POISON, line->end);
    free(line->text);
    line->text = formatted("...%s", rest);
    free(rest);
}

void print_excerpt(FILE *out, const char *message, const struct output *output)
{
    const char *text = message != NULL ? message : output->bytes != NULL ? output->bytes : "";
    size_t length = message != NULL ? strlen(message) : output->length;
    struct lines lines = lines_of(text, length);
    const char *poison = poison_in(text, length), *heading = "Its output ends:";
    size_t report = line_at(lines, crash_report_in(text, length)),
           poisoned = line_at(lines, poison);
    size_t until = lines.count, place;

    if (poisoned < lines.count)
        bring_into_view(&lines.items[poisoned], poison);
    if (message != NULL) {
        heading = "The test says:";
        until = poisoned < lines.count && poisoned >= EXCERPT_LINES ? poisoned + 1 : EXCERPT_LINES;
    } else if (report < lines.count) {
        heading = "Its output ends in a crash report:";
        until = report + 1;
    } else if (poisoned < lines.count) {
        heading = "Its output holds poison:";
        until = poisoned + 2;
    } else if ((place = first_complaint(lines)) < lines.count) {
        heading = "Its output says:";
        until = place + EXCERPT_LINES - 1;
    }

    until = until < lines.count ? until : lines.count;
    if (until > 0)
        fprintf(out, "\n%s\n", heading);
    for (size_t i = 0; i < lines.count; i++) {
        if (i < until && i + EXCERPT_LINES >= until)
            print_line(out, "  | ", lines.items[i].text);
        free(lines.items[i].text);
    }
    free(lines.items);
}
