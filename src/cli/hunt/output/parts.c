#include "cli/hunt/output/parts.h"

#include "cli/base/quote.h"
#include "cli/heap/fault.h"
#include "cli/hunt/search/runtimes.h"
#include "cli/read/labels.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 80, WIDE_COLUMNS = 160, PATH_COLUMNS = 44, OUTPUT_LINES = 6, LINE_BYTES = 1024 };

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

static void print_line(FILE *out, const char *lead, const char *text)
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
        print_line(out, landmark->script != NULL ? "    in " : "  ", landmark->native);
    else if (landmark->script == NULL)
        fprintf(out, "  site " SITE_ID "\n", landmark->id);
}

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

void print_output_end(FILE *out, const struct output *output)
{
    const char *start = output->bytes, *end = start + output->length;
    const char *report = crash_report_in(output);
    if (report != NULL)
        end = strchrnul(report, '\n');

    char *lines[OUTPUT_LINES];
    size_t count = 0;
    while (end > start && count < OUTPUT_LINES) {
        const char *newline = memrchr(start, '\n', (size_t)(end - start));
        char *line = plain_line(newline != NULL ? newline + 1 : start, end);
        if (line != NULL && !is_noise(line))
            lines[count++] = line;
        else
            free(line);
        end = newline != NULL ? newline : start;
    }
    if (count > 0)
        fprintf(out, "\nIts output ends%s:\n", report != NULL ? " in a crash report" : "");
    while (count-- > 0) {
        print_line(out, "  | ", lines[count]);
        free(lines[count]);
    }
}

static void print_stack(FILE *out, const char *lead, const struct stack *stack)
{
    if (stack->depth == 0)
        return;
    char *label = stack_label(stack);
    print_line(out, lead, label);
    free(label);
}

void print_fault(FILE *out, const struct trial *trial)
{
    struct fault fault;
    if (trial_fault(trial) == NULL || !fault_read(trial_fault(trial), &fault))
        return;
    char *headline = fault_headline(&fault);
    fputc('\n', out);
    print_paragraph(out, "In %s, %s:", process_name(trial_fault(trial)), headline);
    print_stack(out, "  allocated in ", &fault.allocated);
    print_stack(out, "  freed in     ", &fault.freed);
    print_stack(out, "  noticed in   ", &fault.noticed);
    free(headline);
}
