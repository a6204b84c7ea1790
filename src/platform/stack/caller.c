
#include "platform/compiler.h"
#include "platform/elf/module.h"
#include "platform/stack/stack.h"
#include "platform/text.h"

#include <string.h>

/* Deeper than libc's own calls go, as from getaddrinfo through dlopen. */
enum { SEARCH_DEPTH = 32 };

#define LOADER "ld-linux"

bool loader_holds(const void *address)
{
    struct module module;

    return module_at(address, &module) && starts_with(module.name, LOADER);
}

static bool is_in_program(const void *address, void *data)
{
    static const char *const system[] = {"libc.so", LOADER, "libstdc++.so", "libc++.so",
                                         "libc++abi.so"};
    struct module module;

    (void)data;
    if (!module_at(address, &module))
        return true;
    for (size_t i = 0; i < COUNT_OF(system); i++)
        if (starts_with(module.name, system[i]))
            return false;
    return module.start != module_self()->start;
}

const void *program_caller(const void *caller)
{
    if (caller && is_in_program(caller, NULL))
        return caller;

    const void *found = stack_find(is_in_program, NULL, SEARCH_DEPTH);
    return found ? found : caller;
}
