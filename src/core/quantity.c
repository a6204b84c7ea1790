#include "core/quantity.h"

#include <string.h>

#include "platform/compiler.h"

typedef unsigned __int128 wide;

/* Decimal places beyond this scale cannot change a result by a whole unit. */
#define FINEST_SCALE UINT64_C(1000000000000000000)

struct cursor {
    const char *at, *end;
};

/* The value whole + part / scale. */
struct decimal {
    uint64_t whole, part, scale;
};

static bool is_space(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

size_t trim_spaces(const char **text, size_t length)
{
    for (; length > 0 && is_space(**text); length--)
        ++*text;
    while (length > 0 && is_space((*text)[length - 1]))
        length--;
    return length;
}

bool is_word(const char *text, size_t length, const char *word)
{
    if (length != strlen(word))
        return false;
    for (size_t i = 0; i < length; i++)
        if (lower(text[i]) != word[i])
            return false;
    return true;
}

/* Moves past `word` if the text goes on with it. The other `take` functions work alike. */
static bool take(struct cursor *cursor, const char *word)
{
    size_t length = strlen(word);

    if (length > (size_t)(cursor->end - cursor->at) || !is_word(cursor->at, length, word))
        return false;
    cursor->at += length;
    return true;
}

static void skip_spaces(struct cursor *cursor)
{
    while (cursor->at < cursor->end && is_space(*cursor->at))
        cursor->at++;
}

static bool take_digit(struct cursor *cursor, unsigned base, unsigned *digit)
{
    static const char digits[] = "0123456789abcdef";
    const char *found = cursor->at < cursor->end ? memchr(digits, lower(*cursor->at), base) : NULL;

    if (!found)
        return false;
    *digit = (unsigned)(found - digits);
    cursor->at++;
    return true;
}

/* One digit or more, with single underscores between them. */
static bool take_digits(struct cursor *cursor, unsigned base, uint64_t *number)
{
    unsigned digit;

    *number = 0;
    do {
        if (!take_digit(cursor, base, &digit))
            return false;
        do {
            if (__builtin_mul_overflow(*number, base, number) ||
                __builtin_add_overflow(*number, digit, number))
                return false;
        } while (take_digit(cursor, base, &digit));
    } while (take(cursor, "_"));
    return true;
}

static bool take_decimal(struct cursor *cursor, struct decimal *decimal)
{
    unsigned digit;

    *decimal = (struct decimal){0, 0, 1};
    if (take(cursor, "0x"))
        return take_digits(cursor, 16, &decimal->whole);
    if (!take(cursor, ".")) {
        if (!take_digits(cursor, 10, &decimal->whole))
            return false;
        if (!take(cursor, "."))
            return true;
    }
    while (take_digit(cursor, 10, &digit)) {
        if (decimal->scale < FINEST_SCALE) {
            decimal->part = decimal->part * 10 + digit;
            decimal->scale *= 10;
        }
    }
    return decimal->scale > 1;
}

static wide times(struct decimal decimal, uint64_t unit)
{
    return (wide)decimal.whole * unit + (wide)decimal.part * unit / decimal.scale;
}

bool parse_number(const char *text, size_t length, uint64_t *number)
{
    struct cursor cursor = {text, text + length};

    return take_digits(&cursor, take(&cursor, "0x") ? 16 : 10, number) && cursor.at == cursor.end;
}

static uint64_t take_unit(struct cursor *cursor)
{
    static const char *const prefixes[] = {"k", "m", "g", "t", "p", "e"};
    uint64_t unit = 1;

    for (unsigned power = 1; power <= COUNT_OF(prefixes) && unit == 1; power++)
        if (take(cursor, prefixes[power - 1]))
            unit <<= 10 * power;
    if (unit > 1)
        take(cursor, "i");
    if (!take(cursor, "bytes") && !take(cursor, "byte"))
        take(cursor, "b");
    return unit;
}

bool parse_size(const char *text, size_t length, uint64_t *size)
{
    struct cursor cursor = {text, text + length};
    struct decimal decimal;

    if (!take_decimal(&cursor, &decimal))
        return false;
    skip_spaces(&cursor);

    uint64_t unit = take_unit(&cursor);
    wide bytes = times(decimal, unit);
    /* 0.1M is rounded down. But 1.5 is no number of bytes, and 4.000 may well mean 4000, so those
     * are refused. */
    bool misread = (unit == 1 && decimal.scale > 1) || (bytes == 0 && decimal.part > 0);

    *size = (uint64_t)bytes;
    return cursor.at == cursor.end && !misread && bytes <= SIZE_LIMIT;
}

bool parse_fraction(const char *text, size_t length, uint64_t *fraction)
{
    struct cursor cursor = {text, text + length};
    struct decimal decimal;

    if (!take_decimal(&cursor, &decimal))
        return false;
    skip_spaces(&cursor);

    wide parts = times(decimal, FRACTION_ONE) / (take(&cursor, "%") ? 100 : 1);
    *fraction = (uint64_t)parts;
    return cursor.at == cursor.end && parts <= FRACTION_ONE;
}

bool parse_site_id(const char *text, size_t length, uint64_t *id)
{
    struct cursor cursor = {text, text + length};

    take(&cursor, "0x");
    return cursor.end - cursor.at <= 16 && take_digits(&cursor, 16, id) && cursor.at == cursor.end;
}
