#include "collectors/selection.h"

#include "core/options.h"
#include "core/quantity.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/pages.h"

#include <dlfcn.h>
#include <string.h>

static void *load(const char *path, size_t path_length, const char *symbol)
{
    size_t length = trim_spaces(&path, path_length);
    char *copy = pages_copy_string(path, length);
    void *library = copy ? dlopen(copy, RTLD_NOW | RTLD_LOCAL) : NULL;

    trim_spaces(&symbol, strlen(symbol));
    return library ? dlsym(library, symbol) : NULL;
}

bool named_callback_find(const char *value, gcstress_collect_fn **collect, struct text *error)
{
    const char *colon = strrchr(value, ':');

    if (!colon) {
        *collect = (gcstress_collect_fn *)symbol_first(value);
        if (!*collect)
            journal_note_naming(
                "STRESS_CALLBACK names ", value,
                ", which this process does not export (an executable needs -rdynamic)");
        return true;
    }
    *collect = (gcstress_collect_fn *)load(value, (size_t)(colon - value), colon + 1);
    if (*collect)
        return true;

    const char *cause = dlerror();
    option_refuse(error, "STRESS_CALLBACK", value,
                  "expected a library that loads and defines the symbol: ");
    text_add_escaped(error, cause ? cause : "there is no memory", 320);
    return false;
}
