#include "core/options.h"

#include "core/quantity.h"
#include "core/site_list.h"
#include "platform/pages.h"

#include <string.h>

struct options options;

const struct option_row option_rows[OPTION_ROWS] = {
#define OPTION(field, variable, type, value_name, fallback, meaning)                               \
    {#field, variable, OPTION_##type, value_name, fallback, meaning},
#include "core/options.def"
#undef OPTION
};

const char *const kind_names[KINDS + 1] = {
    [KIND_MAJOR] = "major",     [KIND_MINOR] = "minor", [KIND_PROMOTE] = "promote",
    [KIND_COMPACT] = "compact", [KIND_STEP] = "step",   [KIND_EMERGENCY] = "emergency",
};

static const char *const *collector_names;

void options_name_collectors(const char *const *names)
{
    collector_names = names;
}

const char *const *option_words(const struct option_row *row)
{
    static const char *const switches[] = {[false] = "off", [true] = "on", NULL};
    static const char *const poisons[] = {
        [POISON_AUTO] = "auto", [POISON_ON] = "on", [POISON_OFF] = "off", NULL};
    static const char *const verifications[] = {
        [VERIFY_OFF] = "off", [VERIFY_ON] = "on", [VERIFY_FULL] = "full", NULL};
    static const char *const checks[] = {[CHECK_PACED] = "paced", [CHECK_FULL] = "full", NULL};
    static const char *const summaries[] = {
        [SUMMARY_AUTO] = "auto", [SUMMARY_ALWAYS] = "always", [SUMMARY_NEVER] = "never", NULL};

    switch (row->type) {
    case OPTION_COLLECTOR:
        return collector_names;
    case OPTION_KIND:
        return kind_names;
    case OPTION_SWITCH:
        return switches;
    case OPTION_POISON:
        return poisons;
    case OPTION_VERIFY:
        return verifications;
    case OPTION_CHECK:
        return checks;
    case OPTION_SUMMARY:
        return summaries;
    default:
        return NULL;
    }
}

/* Each parser below returns NULL on success, or else a phrase that says what is accepted. */

static const char *parse_quantity(enum option_type type, const char *text, size_t length,
                                  uint64_t *number)
{
    *number = type == OPTION_LIMIT ? UINT64_MAX : 0;
    if (length == 0 || (type == OPTION_COUNT && is_word(text, length, "off")))
        return NULL;
    switch (type) {
    case OPTION_SIZE:
    case OPTION_LIMIT:
        return parse_size(text, length, number)
                   ? NULL
                   : "expected a size up to 2^63, such as 4096, 0x1000, 4k, 4 KiB or 1.5M";
    case OPTION_FRACTION:
        return parse_fraction(text, length, number)
                   ? NULL
                   : "expected a fraction from 0 to 1, such as 0.1 or 10%";
    case OPTION_DEPTH:
        return parse_number(text, length, number) && *number >= 1 && *number <= DEPTH_LIMIT
                   ? NULL
                   : "expected a whole number from 1 to 64";
    default:
        return parse_number(text, length, number) ? NULL
                                                  : "expected a whole number from 0 to 2^64 - 1";
    }
}

static const char *parse_text(enum option_type type, const char *text, size_t length,
                              const char **kept)
{
    *kept = NULL;
    if (length == 0)
        return NULL;
    if (type == OPTION_CALLBACK && (text[0] == ':' || text[length - 1] == ':'))
        return "expected SYMBOL or LIBRARY:SYMBOL";

    /* The value is copied because programs overwrite their environment. */
    *kept = pages_copy_string(text, length);
    return *kept ? NULL : "there is no memory to keep it";
}

static bool parse_word(const char *const *words, const char *text, size_t length, uint64_t *index,
                       struct text *error)
{
    for (*index = 0; words[*index]; ++*index)
        if (is_word(text, length, words[*index]))
            return true;
    for (size_t i = 0; words[i]; i++) {
        text_add(error, i == 0 ? "expected " : words[i + 1] ? ", " : " or ");
        text_add(error, words[i]);
    }
    return false;
}

static bool parse(const struct option_row *row, const char *text, union option_value *value,
                  struct text *cause)
{
    size_t length = trim_spaces(&text, strlen(text));

    if (length == 0)
        length = strlen(text = row->fallback);
    if (option_words(row))
        return parse_word(option_words(row), text, length, &value->number, cause);

    const char *expected = row->type >= OPTION_TEXT
                               ? parse_text(row->type, text, length, &value->text)
                               : parse_quantity(row->type, text, length, &value->number);
    if (expected) {
        text_add(cause, expected);
        return false;
    }
    return row->type != OPTION_SITES || !value->text || site_list_read(value->text, NULL, cause);
}

void option_refuse(struct text *error, const char *label, const char *typed, const char *cause)
{
    text_add(error, label);
    text_add(error, "='");
    text_add_escaped(error, typed, 160);
    text_add(error, "': ");
    text_add(error, cause);
}

bool option_parse(const struct option_row *row, const char *label, const char *typed,
                  union option_value *value, struct text *error)
{
    char buffer[256];
    struct text cause = TEXT_IN(buffer);

    if (parse(row, typed, value, &cause))
        return true;
    option_refuse(error, label, typed, buffer);
    return false;
}

bool options_read(char *const *environment, struct text *error)
{
    const char *typed[OPTION_ROWS] = {0};
    union option_value values[OPTION_ROWS];

    for (char *const *entry = environment; *entry; entry++) {
        if (**entry != OPTION_PREFIX[0] ||
            strncmp(*entry, OPTION_PREFIX, strlen(OPTION_PREFIX)) != 0)
            continue;
        for (size_t i = 0; i < OPTION_ROWS; i++) {
            size_t length = strlen(option_rows[i].variable);

            if (!typed[i] && strncmp(*entry, option_rows[i].variable, length) == 0 &&
                (*entry)[length] == '=')
                typed[i] = *entry + length + 1;
        }
    }
    for (size_t i = 0; i < OPTION_ROWS; i++) {
        const struct option_row *row = &option_rows[i];

        if (!option_parse(row, row->variable, typed[i] ? typed[i] : "", &values[i], error))
            return false;
    }
    memcpy(&options, values, sizeof options);
    return true;
}
