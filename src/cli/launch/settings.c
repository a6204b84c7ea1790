#include "cli/launch/settings.h"

#include "cli/base/fail.h"

enum { REFUSAL_SIZE = 1024 };

static char *parse(const struct option_row *row, const char *label, const char *typed,
                   union option_value *value)
{
    char line[REFUSAL_SIZE];
    struct text error = TEXT_IN(line);
    return option_parse(row, label, typed, value, &error) ? NULL : copy_of(line);
}

char *setting_refusal(const struct option_row *row, const char *label, const char *typed)
{
    return parse(row, label, typed, &(union option_value){0});
}

static union option_value value_of(const struct settings *settings, size_t row)
{
    union option_value value;
    const char *typed = settings->rows[row] != NULL ? settings->rows[row] : "";
    char *refusal = parse(&option_rows[row], option_rows[row].variable, typed, &value);
    if (refusal != NULL)
        fail("%s", refusal);
    return value;
}

struct options settings_parsed(const struct settings *settings)
{
    union {
        struct options named;
        union option_value rows[OPTION_ROWS];
    } parsed = {0};
    for (size_t row = 0; row < OPTION_ROWS; row++)
        parsed.rows[row] = value_of(settings, row);
    return parsed.named;
}

const char *collector_name(const struct settings *settings)
{
    size_t row = offsetof(struct options, collector) / sizeof(union option_value);
    return option_words(&option_rows[row])[value_of(settings, row).number];
}
