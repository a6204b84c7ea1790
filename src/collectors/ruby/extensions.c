#include "collectors/ruby/extensions.h"

#include "core/options.h"
#include "core/patterns.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

/* With its last slash. Written once, before Ruby runs any script. */
static char standard_folder[PATH_MAX];

static atomic_bool has_third_party; /* no other data hangs on it */
static bool focus_names_ruby;

static bool is_standard(const char *path, const char *subfolder)
{
    size_t length = strlen(standard_folder);

    return length > 0 && strncmp(path, standard_folder, length) == 0 &&
           strncmp(path + length, subfolder, strlen(subfolder)) == 0;
}

bool ruby_extensions_note_encoding(const struct module *module)
{
    const char *index = strstr(module->path, "/enc/encdb.so");

    if (index && !standard_folder[0] && index - module->path < PATH_MAX - 1)
        memcpy(standard_folder, module->path, (size_t)(index - module->path) + 1);
    return is_standard(module->path, "enc/");
}

bool ruby_extension_is_standard(const void *address)
{
    struct module module;

    return module_at(address, &module) && is_standard(module.path, "");
}

static bool is_in_focus(const struct module *module)
{
    return options.focus.text &&
           patterns_match_file(options.focus.text, module->name, module->path);
}

void ruby_extensions_attach(const struct module *home)
{
    focus_names_ruby = is_in_focus(home);
}

void ruby_extensions_add(const struct module *module)
{
    if (!is_standard(module->path, ""))
        has_third_party = true;
}

bool ruby_extension_is_under_test(const void *address)
{
    struct module module;

    if (!module_at(address, &module))
        return false;
    if (options.focus.text)
        return is_in_focus(&module) || (focus_names_ruby && is_standard(module.path, ""));
    return !has_third_party || !is_standard(module.path, "");
}

bool ruby_itself_is_under_test(void)
{
    return focus_names_ruby || !atomic_load_explicit(&has_third_party, memory_order_relaxed);
}
