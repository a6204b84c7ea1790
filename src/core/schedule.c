#include "core/schedule.h"

#include "platform/pages.h"
#include "platform/process.h"

#include <string.h>

/* The patterns of STRESS_IN, each ending in NUL. */
static struct text libraries;

static bool arguments_match(const char *pattern)
{
    size_t size = strlen(pattern) + sizeof "**" + 1;

    for (char **argument = process_arguments(); *argument; argument++)
        size += strlen(*argument) + 1;

    char *buffer = pages_map(size);
    if (!buffer)
        return false;

    struct text text = text_in(buffer, size);
    text_add(&text, "*");
    text_add(&text, pattern);
    text_add_bytes(&text, "*", sizeof "*");

    const char *joined = buffer + text.length;
    for (char **argument = process_arguments(); *argument; argument++) {
        text_add(&text, *argument);
        text_add(&text, argument[1] ? " " : "");
    }

    bool matches = pattern_matches(buffer, joined);
    pages_unmap(buffer, size);
    return matches;
}

static void split_libraries(const char *list)
{
    size_t size = strlen(list) + 2;
    char *buffer = pages_carve(size);

    if (!buffer)
        return;
    libraries = text_in(buffer, size);
    for (; *list; list += *list == ',') {
        const char *pattern = list;

        list += strcspn(list, ",");

        size_t length = trim_spaces(&pattern, (size_t)(list - pattern));
        text_add_bytes(&libraries, pattern, length);
        text_add_bytes(&libraries, "", 1);
    }
}

void schedule_start(void)
{
    if (options.program.text && !arguments_match(options.program.text))
        journal_set_flag(JOURNAL_EXCLUDED, true);
    if (options.in.text) {
        split_libraries(options.in.text);
        journal_set_flag(JOURNAL_WAITING, true);
    }
}

void schedule_notice(const struct module *module)
{
    for (size_t at = 0; at < libraries.length && journal_has_flag(JOURNAL_WAITING);) {
        const char *pattern = libraries.bytes + at;

        if (pattern_matches(pattern, strchr(pattern, '/') ? module->path : module->name))
            journal_set_flag(JOURNAL_WAITING, false);
        at += strlen(pattern) + 1;
    }
}
