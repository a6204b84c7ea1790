#include "collectors/ruby/extensions.h"

#include <limits.h>
#include <string.h>

/* With its last slash. Written once, before Ruby runs any script. */
static char standard_folder[PATH_MAX];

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
