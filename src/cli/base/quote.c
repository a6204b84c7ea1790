#include "cli/base/quote.h"

#include "cli/base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { LAST_CHARACTER = 0x10ffff };

struct character {
    wchar_t code;
    size_t length; /* in bytes */
    bool valid;
};

/* main sets LC_CTYPE to C.UTF-8, whatever the user's locale is. */
static struct character first_character(const char *bytes, size_t length)
{
    wchar_t code = 0;
    size_t taken = mbrtowc(&code, bytes, length, &(mbstate_t){0});
    if (taken > length || code > LAST_CHARACTER)
        return (struct character){.length = 1};
    return (struct character){code, taken > 0 ? taken : 1, true};
}

static bool is_printable(struct character character)
{
    wchar_t code = character.code;
    bool turns_direction = (code >= 0x202a && code <= 0x202e) ||
                           (code >= 0x2066 && code <= 0x2069) || code == 0x200e || code == 0x200f ||
                           code == 0x61c;
    return character.valid && iswprint((wint_t)code) && !turns_direction;
}

static void put_bytes(FILE *out, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        struct character character = first_character(bytes + at, length - at);
        if (is_printable(character))
            fwrite(bytes + at, 1, character.length, out);
        else
            for (size_t i = 0; i < character.length; i++)
                fprintf(out, "\\x%02x", (unsigned char)bytes[at + i]);
        at += character.length;
    }
}

void put_printable(FILE *out, const char *string)
{
    put_bytes(out, string, strlen(string));
}

char *printable_bytes(const char *bytes, size_t length)
{
    struct memstream output;
    put_bytes(memstream_open(&output), bytes, length);
    return memstream_close(&output);
}

char *printable(const char *string)
{
    return printable_bytes(string, strlen(string));
}

/* Returns the length in bytes of the longest prefix that fits in `*columns`, and stores that
 * prefix's width there. */
static size_t fitting_length(const char *string, size_t *columns)
{
    size_t at = 0, used = 0;
    for (size_t length = strlen(string); at < length;) {
        struct character character = first_character(string + at, length - at);
        int width = wcwidth(character.code);
        size_t next = used + (size_t)(width < 0 ? 1 : width);
        if (next > *columns)
            break;
        used = next;
        at += character.length;
    }
    *columns = used;
    return at;
}

size_t columns_of(const char *printable_string)
{
    size_t columns = SIZE_MAX;
    fitting_length(printable_string, &columns);
    return columns;
}

char *printable_within(const char *string, size_t columns)
{
    char *whole = printable(string);
    if (columns_of(whole) <= columns)
        return whole;
    size_t room = columns > 3 ? columns - 3 : 0;
    char *cut = formatted("%.*s...", (int)fitting_length(whole, &room), whole);
    free(whole);
    return cut;
}

json_t *json_text(const char *string)
{
    if (string == NULL)
        return json_null();
    json_t *text = json_string(string);
    if (text != NULL)
        return text;

    struct memstream output;
    FILE *out = memstream_open(&output);
    for (size_t at = 0, length = strlen(string); at < length;) {
        struct character character = first_character(string + at, length - at);
        if (character.valid)
            fwrite(string + at, 1, character.length, out);
        else
            fputs(u8"\ufffd", out);
        at += character.length;
    }
    char *valid = memstream_close(&output);
    text = checked(json_string(valid));
    free(valid);
    return text;
}

static bool is_plain_word(const char *word, bool first)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_@%+=:,./-";
    bool assigns = first && strchr(word, '=') != NULL;
    return word[0] != '\0' && word[strspn(word, plain)] == '\0' && !assigns;
}

/* A word with unprintable bytes takes the $'...' form of bash, zsh and POSIX.1-2024. */
static void put_quoted_word(FILE *out, const char *word)
{
    char *shown = printable(word);
    bool needs_escapes = strcmp(shown, word) != 0;
    free(shown);

    fputs(needs_escapes ? "$'" : "'", out);
    for (size_t at = 0, length = strlen(word); at < length;) {
        size_t plain = strcspn(word + at, needs_escapes ? "'\\" : "'");
        put_bytes(out, word + at, plain);
        at += plain;
        if (at < length)
            fprintf(out, needs_escapes ? "\\%c" : "'\\%c'", word[at++]);
    }
    fputc('\'', out);
}

char *shell_words(const char *const *words)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    for (size_t i = 0; words[i] != NULL; i++) {
        if (i > 0)
            fputc(' ', out);
        if (is_plain_word(words[i], i == 0))
            fputs(words[i], out);
        else
            put_quoted_word(out, words[i]);
    }
    return memstream_close(&output);
}
