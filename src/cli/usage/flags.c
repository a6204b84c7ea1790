#include "cli/usage/usage.h"

#include "cli/base/memory.h"
#include "cli/launch/preload.h"

#include <stdlib.h>
#include <string.h>

const struct flag allocator_flag = {
    .name = "allocator",
    .type = FLAG_FILE,
    .value_name = "NAME",
    .words = allocator_names,
    .meaning = "The backing allocator: glibc, jemalloc, tcmalloc, mimalloc, or the name or path of "
               "a library. By default, the one that the program would use anyway.",
};

const struct flag help_flag = {.name = "help", .letter = 'h', .meaning = "Show this help."};

static enum flag_type type_of(const struct option_row *row)
{
    if (option_words(row) != NULL)
        return FLAG_WORD;
    if (row->type == OPTION_FOLDER)
        return FLAG_FOLDER;
    return row->type == OPTION_CALLBACK ? FLAG_FILE : FLAG_TEXT;
}

struct flag option_flag(const struct option_row *row)
{
    static char *names[OPTION_ROWS];
    char **name = &names[row - option_rows];
    if (*name == NULL) {
        *name = copy_of(row->field);
        for (char *underscore; (underscore = strchr(*name, '_')) != NULL;)
            *underscore = '-';
    }
    return (struct flag){
        .name = *name,
        .type = type_of(row),
        .value_name = row->value_name,
        .words = option_words(row),
        .fallback = row->fallback[0] != '\0' ? row->fallback : NULL,
        .meaning = row->meaning,
    };
}

static bool withholds(const struct subcommand *subcommand, const struct option_row *row)
{
    for (const char *const *field = subcommand->withheld; field != NULL && *field != NULL; field++)
        if (strcmp(*field, row->field) == 0)
            return true;
    return false;
}

struct accepted_flag *accepted_flags(const struct subcommand *subcommand)
{
    struct accepted_flag *accepted = NULL;
    size_t count = 0;
    for (size_t i = 0; subcommand->takes_settings && i < OPTION_ROWS; i++) {
        struct accepted_flag entry = {option_flag(&option_rows[i]), &option_rows[i]};
        if (subcommand->defaults.rows[i] != NULL)
            entry.flag.fallback = subcommand->defaults.rows[i];
        if (!withholds(subcommand, entry.row))
            APPEND(accepted, count, entry);
    }
    if (subcommand->takes_settings)
        APPEND(accepted, count, (struct accepted_flag){.flag = allocator_flag});
    for (size_t i = 0; i < FLAG_TABLES; i++)
        for (const struct flag *flag = subcommand->flags[i]; flag && flag->name; flag++)
            APPEND(accepted, count, (struct accepted_flag){.flag = *flag});
    APPEND(accepted, count, (struct accepted_flag){.flag = help_flag});
    APPEND(accepted, count, (struct accepted_flag){0});
    return accepted;
}

char *flag_term(const struct flag *flag)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    if (flag->letter != 0)
        fprintf(out, "-%c, ", flag->letter);
    fprintf(out, "--%s", flag->name);
    if (flag->type != FLAG_SWITCH)
        fprintf(out, " %s", flag->value_name);
    return memstream_close(&output);
}

char *either_of(const char *const *words)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    for (size_t i = 0; words[i] != NULL; i++)
        fprintf(out, "%s%s", i == 0 ? "" : words[i + 1] != NULL ? ", " : " or ", words[i]);
    return memstream_close(&output);
}

char *flag_explanation(const struct flag *flag)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    fputs(flag->meaning, out);
    if (flag->type == FLAG_WORD) {
        char *words = either_of(flag->words);
        fprintf(out, " %s is %s.", flag->value_name, words);
        free(words);
    }
    if (flag->fallback != NULL)
        fprintf(out, " Default: %s.", flag->fallback);
    return memstream_close(&output);
}

char *synopsis_of(const struct subcommand *subcommand)
{
    static const char *const commands[] = {
        [COMMAND_NONE] = "",
        [COMMAND_OPTIONAL] = " [-- COMMAND]",
        [COMMAND_REQUIRED] = " -- COMMAND",
    };
    const char *operand = subcommand->operand;
    return formatted("[OPTIONS]%s%s%s", operand != NULL ? " " : "", operand != NULL ? operand : "",
                     commands[subcommand->command]);
}
