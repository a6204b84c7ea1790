#include "cli/usage/usage.h"

#include "cli/base/fail.h"
#include "cli/usage/guess.h"
#include "core/quantity.h"
#include "core/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct parser {
    const struct subcommand *subcommand;
    const struct accepted_flag *accepted;
    char **next;
    struct invocation *invocation;
};

static bool is_blank(const char *typed)
{
    return typed == NULL || trim_spaces(&typed, strlen(typed)) == 0;
}

static uint64_t index_of_word(const struct flag *flag, const char *typed)
{
    const char *word = typed;
    size_t length = trim_spaces(&word, strlen(typed));
    for (size_t i = 0; flag->words[i] != NULL; i++)
        if (is_word(word, length, flag->words[i]))
            return i;
    fail("--%s='%s': expected %s", flag->name, typed, either_of(flag->words));
}

static uint64_t number_within(const struct flag *flag, const char *typed)
{
    const char *digits = typed;
    size_t length = trim_spaces(&digits, strlen(typed));
    uint64_t number;
    if (!parse_number(digits, length, &number) || number < flag->least || number > flag->most)
        fail("--%s='%s': expected a whole number from %" PRIu64 " to %" PRIu64, flag->name, typed,
             flag->least, flag->most);
    return number;
}

static void set_value(const struct flag *flag, const char *typed)
{
    flag->value->text = typed;
    if (flag->type == FLAG_WORD)
        flag->value->number = index_of_word(flag, typed);
    else if (flag->type == FLAG_NUMBER)
        flag->value->number = number_within(flag, typed);
    else if ((flag->type == FLAG_FILE || flag->type == FLAG_FOLDER) && typed[0] == '\0')
        fail("--%s needs a %s, and the one given is empty", flag->name, flag->value_name);
}

/* A blank value, as from an unset shell variable, leaves the default in force. */
static void set_option(struct parser *parser, const struct option_row *row, const char *label,
                       const char *typed)
{
    if (is_blank(typed))
        return;
    char *refusal = setting_refusal(row, label, typed);
    if (refusal != NULL)
        fail("%s", refusal);
    parser->invocation->settings.rows[row - option_rows] = typed;
}

static _Noreturn void refuse_flag(const struct parser *parser, const char *argument)
{
    char *typed = checked(strndup(argument, strcspn(argument, "=")));
    struct guess guess = {.typed = typed + strspn(typed, "-")};
    for (const struct accepted_flag *entry = parser->accepted; entry->flag.name != NULL; entry++)
        guess_consider(&guess, entry->flag.name);
    const char *name = parser->subcommand->name;
    if (guess.best != NULL)
        fail("%s has no flag '%s'; did you mean --%s?", name, typed, guess.best);
    fail("%s has no flag '%s'; see gcstress %s --help", name, typed, name);
}

static bool begins_with_name(const char *word, const struct flag *flag)
{
    size_t length = strcspn(word, "=");
    return strlen(flag->name) == length && strncmp(word, flag->name, length) == 0;
}

/* Sets `*attached` to the value in "--name=VALUE" or "-nVALUE", or to NULL. */
static const struct accepted_flag *flag_named(const struct parser *parser, const char *argument,
                                              const char **attached)
{
    for (const struct accepted_flag *entry = parser->accepted; entry->flag.name != NULL; entry++) {
        const struct flag *flag = &entry->flag;
        if (argument[1] == '-' && begins_with_name(argument + 2, flag)) {
            const char *equals = strchr(argument, '=');
            *attached = equals != NULL ? equals + 1 : NULL;
            return entry;
        }
        /* "-output" lacks a hyphen; it does not mean a file named "utput". */
        if (argument[1] == flag->letter && !begins_with_name(argument + 1, flag) &&
            (flag->type != FLAG_SWITCH || argument[2] == '\0')) {
            *attached = argument[2] != '\0' ? argument + 2 : NULL;
            return entry;
        }
    }
    refuse_flag(parser, argument);
}

/* Parses the next flag and its value. Returns false if it is --help. */
static bool take_flag(struct parser *parser)
{
    const char *typed;
    const struct accepted_flag *entry = flag_named(parser, *parser->next++, &typed);
    const struct flag *flag = &entry->flag;
    if (flag->type == FLAG_SWITCH && typed != NULL)
        fail("--%s takes no value, and was given '%s'", flag->name, typed);
    if (flag->type != FLAG_SWITCH && typed == NULL) {
        typed = *parser->next++;
        if (typed == NULL || strncmp(typed, "--", 2) == 0)
            fail("--%s needs a value: --%s %s", flag->name, flag->name, flag->value_name);
    }

    if (entry->row != NULL) {
        char *label = formatted("--%s", flag->name);
        set_option(parser, entry->row, label, typed);
        free(label);
    } else if (flag->value != NULL) {
        flag->value->given = true;
        if (flag->type != FLAG_SWITCH)
            set_value(flag, typed);
    } else if (flag->name == allocator_flag.name) {
        parser->invocation->settings.allocator = is_blank(typed) ? NULL : typed;
    }
    return flag->name != help_flag.name;
}

static void tell_line(const char *line)
{
    tell("%s", line);
}

static void apply_defaults(struct parser *parser)
{
    /* The library would say nothing, since the command may set the variable that was meant. */
    if (parser->subcommand->command != COMMAND_NONE)
        report_misspelt_options(environ, tell_line);

    struct settings *settings = &parser->invocation->settings;
    for (const struct accepted_flag *entry = parser->accepted; entry->flag.name != NULL; entry++) {
        const struct flag *flag = &entry->flag;
        if (flag->value != NULL && !flag->value->given && flag->fallback != NULL)
            set_value(flag, flag->fallback);
        if (entry->row != NULL && settings->rows[entry->row - option_rows] == NULL)
            set_option(parser, entry->row, entry->row->variable, getenv(entry->row->variable));
    }
    for (size_t i = 0; i < OPTION_ROWS; i++)
        if (settings->rows[i] == NULL)
            settings->rows[i] = parser->subcommand->defaults.rows[i];
}

static _Noreturn void refuse_words(const struct subcommand *subcommand, const char *complaint)
{
    fail("%s %s; usage: gcstress %s %s", subcommand->name, complaint, subcommand->name,
         synopsis_of(subcommand));
}

/* Flags end at "--", or at the first word of a command. Returns false for --help. */
static bool take_words(struct parser *parser)
{
    const struct subcommand *subcommand = parser->subcommand;
    struct invocation *invocation = parser->invocation;
    bool flags_ended = false;
    while (*parser->next != NULL && invocation->command == NULL) {
        const char *word = *parser->next;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
            parser->next++;
        } else if (!flags_ended && word[0] == '-' && word[1] != '\0') {
            if (!take_flag(parser))
                return false;
        } else if (subcommand->operand != NULL && invocation->operand == NULL &&
                   (!flags_ended || subcommand->command == COMMAND_NONE)) {
            invocation->operand = *parser->next++;
        } else if (subcommand->command == COMMAND_REQUIRED ||
                   (subcommand->command == COMMAND_OPTIONAL && flags_ended)) {
            invocation->command = parser->next;
        } else {
            refuse_words(subcommand, formatted("does not expect '%s'", word));
        }
    }
    return true;
}

bool parse_arguments(const struct subcommand *subcommand, char **arguments,
                     struct invocation *invocation)
{
    struct accepted_flag *accepted = accepted_flags(subcommand);
    struct parser parser = {subcommand, accepted, arguments, invocation};
    *invocation = (struct invocation){0};
    bool should_run = take_words(&parser);
    if (should_run) {
        if (subcommand->operand != NULL && invocation->operand == NULL)
            refuse_words(subcommand, formatted("needs a %s", subcommand->operand));
        if (subcommand->command == COMMAND_REQUIRED && invocation->command == NULL)
            refuse_words(subcommand, "needs a COMMAND");
        apply_defaults(&parser);
    }
    free(accepted);
    return should_run;
}
