#include "cli/hunt/output/output.h"

#include "cli/base/quote.h"
#include "cli/read/labels.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 80, WIDE_COLUMNS = 160, PATH_COLUMNS = 44 };

void print_paragraph(FILE *out, const char *format, ...)
{
    char *raw;
    va_list arguments;
    va_start(arguments, format);
    char *text = printable(checked(vasprintf(&raw, format, arguments) < 0 ? NULL : raw));
    va_end(arguments);

    size_t used = 0;
    for (char *rest = text, *word; (word = strtok_r(rest, " ", &rest)) != NULL;) {
        size_t width = columns_of(word);
        bool fits = used + 1 + width <= COLUMNS;
        fprintf(out, "%s%s", used == 0 ? "" : fits ? " " : "\n", word);
        used = used > 0 && fits ? used + 1 + width : width;
    }
    fputc('\n', out);
    free(text);
    free(raw);
}

void print_line(FILE *out, const char *lead, const char *text)
{
    char *line = printable_within(text, WIDE_COLUMNS);
    fprintf(out, "%s%s\n", lead, line);
    free(line);
}

/* A long path loses folders from its start. The plan has it whole. */
static void put_script(FILE *out, const char *script)
{
    const char *shown = script;
    for (const char *slash; strlen(shown) > PATH_COLUMNS && (slash = strchr(shown + 1, '/'));)
        shown = slash;
    fputs(shown != script ? "  ..." : "  ", out);
    put_printable(out, shown);
}

void print_landmark(FILE *out, const struct landmark *landmark)
{
    if (landmark->script != NULL) {
        char *source = printable_within(landmark->source != NULL ? landmark->source : "", COLUMNS);
        put_script(out, landmark->script);
        fprintf(out, "%s%s\n", source[0] != '\0' ? "  " : "", source);
        free(source);
    }
    if (landmark->native != NULL)
        print_line(out,
                   landmark->is_after_call    ? "    after "
                   : landmark->script != NULL ? "    in "
                                              : "  ",
                   landmark->native);
    else if (landmark->script == NULL)
        fprintf(out, "  site " SITE_ID "\n", landmark->id);
}
