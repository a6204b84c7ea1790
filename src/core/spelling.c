#include "core/spelling.h"

#include "core/options.h"
#include "journal/variables.h"
#include "platform/message.h"
#include "platform/pages.h"

#include <string.h>
#include <unistd.h>

#define REPORTED_VARIABLE "GCSTRESS_SPELLING_REPORTED"

/* Lengths of a name after OPTION_PREFIX. A short name is allowed fewer edits, since more real words
 * lie near it. */
enum { TINY_NAME = 2, SHORT_NAME = 5, LONG_NAME = 9, NAME_LIMIT = 32 };

static int upper(char letter)
{
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

size_t edit_distance(const char *typed, const char *word, size_t limit)
{
    while (*typed != '\0' && upper(*typed) == upper(*word))
        typed++, word++;
    if (*typed == '\0' || *word == '\0')
        return strlen(typed) + strlen(word);
    if (limit == 0)
        return 1;

    bool swapped = upper(typed[0]) == upper(word[1]) && upper(typed[1]) == upper(word[0]);
    size_t distances[] = {
        edit_distance(typed + 1, word, limit - 1),
        edit_distance(typed, word + 1, limit - 1),
        edit_distance(typed + 1, word + 1, limit - 1),
        swapped ? edit_distance(typed + 2, word + 2, limit - 1) : limit,
    };
    size_t fewest = limit;
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        fewest = distances[i] < fewest ? distances[i] : fewest;
    return fewest + 1;
}

static bool has_only_letters_of(const char *typed, const char *variable)
{
    while (*typed != '\0' && strchr(variable, upper(*typed)))
        typed++;
    return *typed == '\0';
}

static bool is_near(const char *typed, const char *variable)
{
    size_t length = strlen(variable) - strlen(OPTION_PREFIX);
    size_t limit = length <= TINY_NAME ? 0 : length < LONG_NAME ? 1 : 2;

    /* People put the project's whole name in front, as in GCSTRESS_FACTOR. */
    if (upper(typed[0]) == 'G' && upper(typed[1]) == 'C')
        return edit_distance(typed + (typed[2] == '_' ? 3 : 2), variable, 0) == 0;
    /* One foreign letter turns a short name into another word: STRESS_SPEED is no misspelling of
     * STRESS_SEED. */
    return edit_distance(typed, variable, limit) <= limit &&
           (length > SHORT_NAME || has_only_letters_of(typed, variable));
}

/* The option that an entry of the environment was meant to set, or NULL. A value that the option
 * would refuse shows that the variable is another program's. */
static const struct option_row *option_meant(char *const *environment, const char *name,
                                             const char *value)
{
    const struct option_row *meant = NULL;

    for (const struct option_row *row = option_rows; row < option_rows + OPTION_ROWS; row++)
        if (strcmp(name, row->variable) == 0)
            return NULL;
    for (const struct option_row *row = option_rows; row < option_rows + OPTION_ROWS; row++)
        if (is_near(name, row->variable))
            meant = row;
    if (!meant || *value == '\0')
        return NULL;

    char ignored[1];
    struct text error = TEXT_IN(ignored);
    const char *set = environment_value(environment, meant->variable);
    bool fits = option_parse(meant, name, value, &(union option_value){0}, &error);
    return fits && (!set || *set == '\0') ? meant : NULL;
}

static bool report_entry(char *const *environment, const char *entry,
                         void (*write_line)(const char *line))
{
    /* Every process pays for this at start-up, so the first two letters rule out most entries. */
    if (upper(entry[0]) != 'S' && upper(entry[0]) != 'G')
        return false;
    if (upper(entry[1]) != 'T' && upper(entry[1]) != 'R' && upper(entry[1]) != 'C')
        return false;

    size_t length = strcspn(entry, "=");
    if (entry[length] != '=' || length >= NAME_LIMIT)
        return false;

    char name[NAME_LIMIT] = {0}, buffer[MESSAGE_LIMIT];
    const struct option_row *meant =
        option_meant(environment, memcpy(name, entry, length), entry + length + 1);
    if (!meant)
        return false;

    struct text line = TEXT_IN(buffer);
    text_add_escaped(&line, name, NAME_LIMIT);
    text_add(&line, " is no option of gcstress and is ignored; did you mean ");
    text_add(&line, meant->variable);
    text_add(&line, "?");
    write_line(buffer);
    return true;
}

/* Adds REPORTED_VARIABLE by hand, because setenv would allocate through the shim and some programs
 * replace it. */
static void mark_as_reported(void)
{
    static char mark[] = REPORTED_VARIABLE "=1"; /* programs write over these strings */
    size_t count = 0;

    while (environ && environ[count])
        count++;

    char **marked = pages_map((count + 2) * sizeof *marked);
    if (!marked || count == 0)
        return;
    memcpy(marked, environ, count * sizeof *marked);
    marked[count] = mark;
    environ = marked;
}

void report_misspelt_options(char *const *environment, void (*write_line)(const char *line))
{
    bool reported = false;

    if (environment_value(environment, REPORTED_VARIABLE))
        return;
    for (char *const *entry = environment; *entry; entry++)
        reported |= report_entry(environment, *entry, write_line);
    if (reported)
        mark_as_reported();
}
