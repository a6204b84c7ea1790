#include "cli/usage/usage.h"

#include "cli/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define DESCRIPTION                                                                                \
    "gcstress counts every byte that a process requests, from every allocator path and thread. "   \
    "That count is the clock. An allocation that takes the clock to or past a multiple of the "    \
    "factor is a point, and a point runs a collector: that of the process's runtime, a callback, " \
    "a check of the heap, or a purge of the allocator.\n"                                          \
    "A site is where a collection runs: the native call site, and the script's file and line. "    \
    "Each process records its totals, sites and collections in a journal, which survives a "       \
    "crash.\n"                                                                                     \
    "The library also works without the command, in LD_PRELOAD, with the variables under "         \
    "ENVIRONMENT."

/* Escapes what roff would typeset differently, so that flags and quotes can be copied. */
static void put_text(FILE *out, const char *text)
{
    fputs("\\&", out);
    for (; *text != '\0'; text++) {
        static const char special[] = "\n\\-'`\"^~";
        static const char *const escapes[] = {"\n.PP\n\\&", "\\e",   "\\-",   "\\(aq",
                                              "\\(ga",      "\\(dq", "\\(ha", "\\(ti"};
        const char *found = strchr(special, *text);
        if (found != NULL)
            fputs(escapes[found - special], out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void put_definition(FILE *out, const char *term, const char *meaning)
{
    fputs(".TP\n.B ", out);
    put_text(out, term);
    put_text(out, meaning);
}

static void put_definitions(FILE *out, const char *title, const struct definition *list)
{
    if (list != NULL)
        fprintf(out, ".SS \"%s\"\n", title);
    for (; list != NULL && list->term != NULL; list++)
        put_definition(out, list->term, list->meaning);
}

/* Lists a flag under its own name or, if `variable` is given, under that. */
static void put_flag(FILE *out, const struct flag *flag, const char *variable)
{
    char *term = variable ? formatted("%s=%s", variable, flag->value_name) : flag_term(flag);
    char *explanation = flag_explanation(flag);
    put_definition(out, term, explanation);
    free(explanation);
    free(term);
}

static void put_synopsis(FILE *out, const struct subcommand *subcommand)
{
    char *synopsis = synopsis_of(subcommand);
    fprintf(out, ".B gcstress %s\n", subcommand->name);
    put_text(out, synopsis);
    free(synopsis);
}

static void put_subcommand(FILE *out, const struct subcommand *subcommand)
{
    fprintf(out, ".SH \"gcstress %s\"\n", subcommand->name);
    put_synopsis(out, subcommand);
    fputs(".PP\n", out);
    put_text(out, subcommand->description);
    put_definitions(out, "Examples", subcommand->examples);

    fputs(".SS Options\n", out);
    struct accepted_flag *accepted = accepted_flags(subcommand);
    for (const struct accepted_flag *entry = accepted; entry->flag.name != NULL; entry++)
        put_flag(out, &entry->flag, NULL);
    free(accepted);
    put_definitions(out, "Exit status", subcommand->statuses);
}

static void put_environment(FILE *out)
{
    fputs(".SH ENVIRONMENT\n", out);
    put_text(out, VARIABLES_EXPLAINED " " SIZES_EXPLAINED " Words ignore letter case. A value that "
                                      "is refused ends the process before main, with status 125.");
    for (size_t i = 0; i < OPTION_ROWS; i++) {
        struct flag flag = option_flag(&option_rows[i]);
        put_flag(out, &flag, option_rows[i].variable);
    }
    put_definition(out, "LD_PRELOAD", "Kept, after the library and the allocator.");
    put_definition(out, "TMPDIR", "Holds the journals that are not kept.");
}

void print_manual(FILE *out, const struct subcommand *const *subcommands)
{
    fputs(".TH GCSTRESS 1 \"\" \"gcstress " PACKAGE_VERSION "\"\n.nh\n.ad l\n"
          ".SH NAME\ngcstress \\- " PURPOSE "\n.SH SYNOPSIS\n",
          out);
    for (size_t i = 0; subcommands[i] != NULL; i++) {
        put_synopsis(out, subcommands[i]);
        fputs(".br\n", out);
    }
    fputs(".SH DESCRIPTION\n", out);
    put_text(out, DESCRIPTION);
    for (size_t i = 0; subcommands[i] != NULL; i++)
        put_definition(out, subcommands[i]->name, subcommands[i]->summary);
    for (const struct flag *flag = top_level_flags; flag->name != NULL; flag++)
        put_flag(out, flag, NULL);

    for (size_t i = 0; subcommands[i] != NULL; i++)
        put_subcommand(out, subcommands[i]);
    put_environment(out);
    fputs(".SH \"SEE ALSO\"\n.BR gcstress (3),\n.BR ld.so (8)\n", out);
}
