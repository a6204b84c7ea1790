#include "cli/hunt/model/poison.h"

#include "cli/base/memory.h"
#include "evidence/poison.h"

#include <inttypes.h>
#include <string.h>

/* So many bytes in a row seldom come by chance. */
enum { REPEATS = 4, SPELLING_SIZE = 64 };

/* How languages show one byte: what comes before its number, the base, and what comes after. */
static const struct escape {
    const char *before;
    unsigned base;
    const char *after;
} escapes[] = {
    {"", 16, ""},      {"", 16, " "},     {"\\x", 16, ""},    {"\\\\x", 16, ""}, {"\\u00", 16, ""},
    {"\\udc", 16, ""}, {"\\u{", 16, "}"}, {"<", 16, ">"},     {"%", 16, ""},     {"0x", 16, ", "},
    {"&#x", 16, ";"},  {"\\", 8, ""},     {"\\", 10, ""},     {"", 10, ", "},    {"", 10, ","},
    {"", 10, " "},     {"&#", 10, ";"},   {"<U+00", 16, ">"},
};

struct finder {
    const char *text;
    size_t length;
    const char *first; /* or NULL */
};

static void look_for(struct finder *finder, const char *spelling)
{
    const char *found = memmem(finder->text, finder->length, spelling, strlen(spelling));
    if (found != NULL && (finder->first == NULL || found < finder->first))
        finder->first = found;
}

/* The last repeat has no separator after it. */
static void look_for_run(struct finder *finder, const char *unit, const char *separator)
{
    char spelling[SPELLING_SIZE], *end = spelling;
    for (int i = 0; i < REPEATS; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), unit);
    look_for(finder, spelling);
}

static void look_for_escaped(struct finder *finder, const struct escape *escape, unsigned byte)
{
    char unit[SPELLING_SIZE / REPEATS];
    const char *before = escape->before;
    snprintf(unit, sizeof unit,
             escape->base == 16  ? "%s%x"
             : escape->base == 8 ? "%s%o"
                                 : "%s%u",
             before, byte);
    look_for_run(finder, unit, escape->after);
    if (escape->base == 16) {
        snprintf(unit, sizeof unit, "%s%X", before, byte);
        look_for_run(finder, unit, escape->after);
    }
}

static void look_for_numbers(struct finder *finder, unsigned byte)
{
    uint64_t word = UINT64_MAX / UINT8_MAX * byte;
    char spelling[SPELLING_SIZE];
    const uint64_t magnitudes[] = {word, -word, (uint32_t)word, (uint32_t)-word};
    for (size_t i = 0; i < COUNT_OF(magnitudes); i++) {
        snprintf(spelling, sizeof spelling, "%s%" PRIu64, i % 2 ? "-" : "", magnitudes[i]);
        look_for(finder, spelling);
    }
}

const char *poison_in(const char *text, size_t length)
{
    static const unsigned bytes[] = {POISON_DEAD, POISON_FRESH};
    struct finder finder = {text, length, NULL};
    for (const unsigned *byte = bytes; byte < bytes + COUNT_OF(bytes); byte++) {
        /* As it is, and as the UTF-8 for that character of Latin-1. */
        look_for_run(&finder, (char[]){(char)*byte, '\0'}, "");
        look_for_run(&finder, (char[]){(char)(0xc0 | *byte >> 6), (char)(*byte & 0xbf), '\0'}, "");
        for (size_t i = 0; i < COUNT_OF(escapes); i++)
            look_for_escaped(&finder, &escapes[i], *byte);
        look_for_numbers(&finder, *byte);
    }
    return finder.first;
}
