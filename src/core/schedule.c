#include "core/schedule.h"

#include "core/patterns.h"
#include "platform/pages.h"
#include "platform/process.h"

#include <string.h>

/* Whether the process's arguments, joined by spaces, contain a match for the pattern. One buffer
 * holds "*pattern*" and then the arguments. */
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

void schedule_start(void)
{
    if (options.program.text && !arguments_match(options.program.text))
        journal_set_flag(JOURNAL_EXCLUDED, true);
    if (options.in.text)
        journal_set_flag(JOURNAL_AWAITS_LIBRARY, true);
}

void schedule_module_loaded(const struct module *module)
{
    if (journal_has_flag(JOURNAL_AWAITS_LIBRARY) &&
        patterns_match_file(options.in.text, module->name, module->path))
        journal_set_flag(JOURNAL_AWAITS_LIBRARY, false);
}
