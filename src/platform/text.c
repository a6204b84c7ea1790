#include "platform/text.h"

#include <string.h>

static const char DIGITS[] = "0123456789abcdef";

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){buffer, capacity, 0};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    size_t room = text->capacity - 1 - text->length;

    if (count > room)
        count = room;
    memcpy(text->bytes + text->length, bytes, count);
    text->length += count;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strnlen(string, text->capacity));
}

static void add_in_base(struct text *text, uint64_t number, unsigned base)
{
    char digits[20];
    size_t first = sizeof digits;

    do {
        digits[--first] = DIGITS[number % base];
        number /= base;
    } while (number != 0);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

void text_add_number(struct text *text, uint64_t number)
{
    add_in_base(text, number, 10);
}

void text_add_hex(struct text *text, uint64_t number)
{
    add_in_base(text, number, 16);
}

void text_add_escaped_bytes(struct text *text, const char *bytes, size_t count, size_t limit)
{
    for (size_t i = 0; i < count && i < limit; i++) {
        unsigned char byte = (unsigned char)bytes[i];

        if (byte >= ' ' && byte <= '~')
            text_add_bytes(text, bytes + i, 1);
        else
            text_add_bytes(text, (char[]){'\\', 'x', DIGITS[byte >> 4], DIGITS[byte & 15]}, 4);
    }
    if (count > limit)
        text_add(text, "...");
}

void text_add_escaped(struct text *text, const char *string, size_t limit)
{
    text_add_escaped_bytes(text, string, strlen(string), limit);
}

void text_add_error(struct text *text, int error)
{
    /* Unlike strerror, this reads no catalogue of messages. */
    const char *description = strerrordesc_np(error);

    text_add(text, description ? description : "unknown error");
}

const char *path_name(const char *path)
{
    const char *name = path;

    /* This cannot call strrchr, since it runs before own_imports_bind. */
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}
