#include "cli/base/seconds.h"

#include "cli/base/fail.h"
#include "core/quantity.h"
#include "platform/process.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { YEAR = 365 * 24 * 3600 };

static const struct unit {
    double seconds;
    const char *words[6];
} units[] = {
    {0.001, {"ms"}},
    {1, {"s", "sec", "secs", "second", "seconds"}},
    {60, {"m", "min", "mins", "minute", "minutes"}},
    {3600, {"h", "hr", "hrs", "hour", "hours"}},
    {86400, {"d", "day", "days"}},
};

double seconds_now(void)
{
    return (double)process_time_ns() / 1e9;
}

static double unit_named(const char *text, size_t length)
{
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++)
        for (const char *const *word = unit->words; *word != NULL; word++)
            if (is_word(text, length, *word))
                return unit->seconds;
    return 0;
}

/* 0 if the text is no duration. Only a number that stands alone may leave out its unit. */
static double sum_of_parts(const char *text)
{
    double sum = 0;
    for (text += strspn(text, SPACES); *text != '\0'; text += strspn(text, SPACES)) {
        char *end;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return 0;
        text = end + strspn(end, SPACES);
        size_t length = strspn(text, LETTERS);
        double unit = *text == '\0' && sum == 0 ? 1 : unit_named(text, length);
        if (unit == 0)
            return 0;
        sum += number * unit;
        text += length;
    }
    return sum;
}

double parse_seconds(const char *label, const char *typed)
{
    double seconds = sum_of_parts(typed);
    if (seconds <= 0 || seconds > YEAR)
        fail("%s: '%s' is not a time above 0 and within a year, such as 90s, 10m or 1h30m", label,
             typed);
    return seconds;
}
