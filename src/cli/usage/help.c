#include "cli/usage/usage.h"

#include "cli/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 80, MARGIN = 2, NARROW_TERMS = 14, WIDE_TERMS = 24, UNDER_EXAMPLES = 6 };

const struct flag top_level_flags[] = {
    {.name = "help", .letter = 'h', .meaning = "Show the commands."},
    {.name = "version", .letter = 'V', .meaning = "Show the version."},
    {.name = "manual", .meaning = "Write the manual page, in roff."},
    {.name = "completion", .meaning = "Write the completion script for bash."},
    {0},
};

/* Wraps a text into lines that begin at `indent`. The output must already be at that column. */
static void put_wrapped(FILE *out, const char *text, int indent)
{
    for (int column = indent; *(text += strspn(text, " ")) != '\0';) {
        int length = (int)strcspn(text, " \n");
        if (*text == '\n' || (column > indent && column + 1 + length >= WIDTH)) {
            fprintf(out, "%s%*s", *text == '\n' ? "\n\n" : "\n", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length > 0 ? length : 1;
    }
    fputc('\n', out);
}

static void put_definition(FILE *out, const char *term, const char *meaning, int indent)
{
    int column = fprintf(out, "%*s%s", MARGIN, "", term);
    if (column + MARGIN > indent) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", indent - column, "");
    put_wrapped(out, meaning, indent);
}

static void put_definitions(FILE *out, const char *title, const struct definition *list, int indent)
{
    if (list != NULL)
        fprintf(out, "\n%s:\n", title);
    for (; list != NULL && list->term != NULL; list++)
        put_definition(out, list->term, list->meaning, indent);
}

static void put_flag(FILE *out, const struct flag *flag)
{
    char *term = flag_term(flag), *explanation = flag_explanation(flag);
    put_definition(out, term, explanation, WIDE_TERMS);
    free(explanation);
    free(term);
}

void print_overview(FILE *out, const struct subcommand *const *subcommands)
{
    put_wrapped(out, "gcstress: " PURPOSE ".", 0);
    fputs("\nUsage:\n", out);
    for (size_t i = 0; subcommands[i] != NULL; i++) {
        char *synopsis = synopsis_of(subcommands[i]);
        fprintf(out, "  gcstress %s %s\n%*s", subcommands[i]->name, synopsis, UNDER_EXAMPLES, "");
        put_wrapped(out, subcommands[i]->summary, UNDER_EXAMPLES);
        free(synopsis);
    }
    fputs("\nOptions:\n", out);
    for (const struct flag *flag = top_level_flags; flag->name != NULL; flag++)
        put_flag(out, flag);
    fputs("\nExamples:\n", out);
    for (size_t i = 0; subcommands[i] != NULL; i++)
        if (subcommands[i]->examples != NULL)
            fprintf(out, "  %s\n", subcommands[i]->examples[0].term);
    fputs("\nEach command has its own --help. `man gcstress` has them all.\n", out);
}

void print_help(FILE *out, const struct subcommand *subcommand)
{
    char *synopsis = synopsis_of(subcommand);
    fprintf(out, "Usage: gcstress %s %s\n\n", subcommand->name, synopsis);
    free(synopsis);
    put_wrapped(out, subcommand->description, 0);
    put_definitions(out, "Examples", subcommand->examples, UNDER_EXAMPLES);

    fputs("\nOptions:\n", out);
    struct accepted_flag *accepted = accepted_flags(subcommand);
    for (const struct accepted_flag *entry = accepted; entry->flag.name != NULL; entry++)
        put_flag(out, &entry->flag);
    free(accepted);
    if (subcommand->takes_settings) {
        fputc('\n', out);
        put_wrapped(out, SIZES_EXPLAINED " " VARIABLES_EXPLAINED, 0);
    }
    put_definitions(out, "Exit status", subcommand->statuses, NARROW_TERMS);
}
