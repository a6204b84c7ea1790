#include "interpose/child_environment.h"

#include "allocator/backing.h"
#include "core/options.h"
#include "journal/variables.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define JOURNAL_VARIABLE "STRESS_JOURNAL"

/* In an environment, the entries that were put back come after this one. */
#define MARKER VARIABLE_PREFIX "RESTORED"

/* Beside the remembered variables: the marker, LD_PRELOAD, the test's name, and the final NULL. */
enum { ADDED_ENTRIES = 4 };

static struct {
    char **variables; /* ends in NULL; NULL outside a hunt */
    size_t count;
    const char *preload; /* the library, and the allocator if that was preloaded with it */
} own;

static bool sets(const char *entry, const char *name)
{
    return starts_with(entry, name) && entry[strlen(name)] == '=';
}

static bool is_ours(const char *entry)
{
    for (size_t i = 0; i < OPTION_ROWS; i++)
        if (sets(entry, option_rows[i].variable))
            return true;
    return starts_with(entry, VARIABLE_PREFIX);
}

static size_t count_of(char *const *environment)
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return count;
}

/* The entries of LD_PRELOAD that are gcstress's. The command puts the library first, then the
 * allocator if there is one, and then the user's own. */
static const char *own_preload(const char *list)
{
    const char *library = module_self()->path, *allocator = backing_module.path;
    size_t size = strlen(library) + strlen(allocator) + sizeof ":";
    char *both = pages_carve(size);

    if (!both || !list || !allocator[0])
        return library;
    stpcpy(stpcpy(stpcpy(both, library), ":"), allocator);
    return starts_with(list, both) ? both : library;
}

/* The entry for LD_PRELOAD as the launcher gave it, or NULL if it gave none. */
static char *given_preload(char *entry)
{
    const char *list = entry + sizeof PRELOAD;

    if (!starts_with(list, own.preload))
        return entry;
    list += strlen(own.preload);

    char *given = list[0] ? pages_carve(strlen(entry)) : NULL;
    if (given)
        stpcpy(stpcpy(given, PRELOAD "="), list + 1);
    return given;
}

/* Points `environ` at a copy without the entries that were put back. The original array stays as it
 * is, because Go reads that one and so passes the variables on. */
static bool hide_restored(void)
{
    size_t count = count_of(environ), size = (count + 1) * sizeof *environ, kept = 0;
    char **whole = pages_carve(size), **shown = pages_carve(size);
    bool is_restored = false;

    if (!whole || !shown)
        return false;
    process_pin_environment(memcpy(whole, environ, size));
    for (size_t i = 0; i < count; i++) {
        is_restored |= sets(whole[i], MARKER);
        if (is_restored && sets(whole[i], PRELOAD))
            shown[kept] = given_preload(whole[i]);
        else if (!is_restored || !is_ours(whole[i]))
            shown[kept] = whole[i];
        kept += shown[kept] != NULL;
    }
    environ = shown;
    return true;
}

bool child_environment_start(void)
{
    char **environment = process_environment();

    if (!environment_value(environment, HUNTING_VARIABLE) || !options.journal.text)
        return false;
    own.preload = own_preload(environment_value(environment, PRELOAD));
    own.variables = pages_carve((count_of(environment) + 1) * sizeof *own.variables);
    for (; own.variables && *environment; environment++)
        if (is_ours(*environment) && !sets(*environment, MARKER) &&
            (own.variables[own.count] = pages_copy_string(*environment, strlen(*environment))))
            own.count++;
    return own.variables && environment_value(environ, MARKER) && hide_restored();
}

/* Whether the given environment sets the variable to something other than this process's value. */
static bool overrides(char *const *given, const char *name)
{
    const char *theirs = environment_value(given, name);
    const char *ours = environment_value(own.variables, name);

    return theirs && (!ours || strcmp(theirs, ours) != 0);
}

bool hunt_follows_child(char *const *given)
{
    return own.variables && !overrides(given, NESTING_VARIABLE) &&
           !overrides(given, JOURNAL_VARIABLE);
}

/* `access` checks as the real user, without the capabilities that exec is about to drop. If the
 * effective user differs, the loader ignores LD_PRELOAD anyway. */
bool child_can_reach_library(void)
{
    return getuid() == geteuid() && getgid() == getegid() &&
           access(module_self()->path, R_OK) == 0 && access(options.journal.text, W_OK | X_OK) == 0;
}

/* Where the library's entry begins in a value of LD_PRELOAD, or NULL. */
static const char *library_in(const char *list)
{
    const char *entry = list ? strstr(list, module_self()->name) : NULL;

    while (entry && entry > list && !strchr(PRELOAD_SEPARATORS, entry[-1]))
        entry--;
    return entry;
}

bool preloads_library(char *const *environment)
{
    return library_in(environment_value(environment, PRELOAD)) != NULL;
}

static bool is_given(char *const *given, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;

    for (; given && *given; given++)
        if (strncmp(*given, entry, length) == 0)
            return true;
    return false;
}

static bool changes_preload(const struct child_environment *child)
{
    return preloads_library(child->given) ? child->is_unloadable : child->is_followed;
}

size_t child_environment_size(const struct child_environment *child)
{
    bool changes = changes_preload(child) || child->test;

    for (size_t i = 0; i < own.count && child->is_followed && !changes; i++)
        changes = !is_given(child->given, own.variables[i]);
    if (!changes)
        return 0;

    const char *list = environment_value(child->given, PRELOAD);
    return (count_of(child->given) + own.count + ADDED_ENTRIES) * sizeof(char *) +
           sizeof PRELOAD "=:" + (list ? strlen(list) : 0) +
           (own.preload ? strlen(own.preload) : 0) + sizeof TEST_VARIABLE "=" +
           (child->test ? strlen(child->test) : 0);
}

/* Fills the room with entries from its start and with strings from its end. Each step checks for
 * space, since another thread may have added a variable since the room was measured. */
struct builder {
    char **entries;
    char *strings;
};

static void add_entry(struct builder *builder, char *entry)
{
    if ((char *)(builder->entries + 2) <= builder->strings)
        *builder->entries++ = entry;
}

/* Adds an entry that is `name`, the first `length` bytes of `head`, and two whole strings. */
static void add_joined(struct builder *builder, const char *name, const char *head, size_t length,
                       const char *separator, const char *tail)
{
    size_t size = strlen(name) + length + strlen(separator) + strlen(tail) + 1;

    if (size + 2 * sizeof(char *) > (size_t)(builder->strings - (char *)builder->entries))
        return;
    builder->strings -= size;
    stpcpy(stpcpy(mempcpy(stpcpy(builder->strings, name), head, length), separator), tail);
    add_entry(builder, builder->strings);
}

/* Adds LD_PRELOAD with the library taken out if the list has it, and put in front if it has not. */
static void add_preload(struct builder *builder, const char *list)
{
    const char *library = library_in(list);

    if (library) {
        const char *rest = library + strcspn(library, PRELOAD_SEPARATORS);

        add_joined(builder, PRELOAD "=", list, (size_t)(library - list), "",
                   rest + (*rest != '\0'));
    } else {
        add_joined(builder, PRELOAD "=", own.preload, strlen(own.preload), list ? ":" : "",
                   list ? list : "");
    }
}

char **child_environment_build(const struct child_environment *child, void *room, size_t size)
{
    struct builder builder = {room, (char *)room + size};
    bool has_new_preload = changes_preload(child);
    const char *test = child->test;

    for (char *const *entry = child->given; entry && *entry; entry++)
        if (!(has_new_preload && sets(*entry, PRELOAD)) && !(test && sets(*entry, TEST_VARIABLE)))
            add_entry(&builder, *entry);
    if (child->is_followed && !environment_value(child->given, MARKER))
        add_entry(&builder, MARKER "=");
    if (has_new_preload)
        add_preload(&builder, environment_value(child->given, PRELOAD));
    if (test)
        add_joined(&builder, TEST_VARIABLE "=", "", 0, "", test);
    for (size_t i = 0; i < own.count && child->is_followed; i++)
        if (!is_given(child->given, own.variables[i]) &&
            !(test && sets(own.variables[i], TEST_VARIABLE)))
            add_entry(&builder, own.variables[i]);
    *builder.entries = NULL;
    return room;
}
