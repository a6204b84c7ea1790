#include "collectors/extension_calls.h"

#include "collectors/collector.h"
#include "platform/elf/dynamic.h"
#include "platform/stack/stack.h"

enum {
    IMPORT_LIMIT = 1024,
    CALLBACK_DEPTH = 512, /* a call that lies further out than this counts as returned */
};

/* Modules share hooks, since thunks are few. A tail call leaves no address in the extension, so it
 * can be laid to a module only if no other one imports that function. */
static struct import_table {
    struct hook hooks[IMPORT_LIMIT];
    const void *only_importer[IMPORT_LIMIT];
    size_t count;
} of_extensions, of_runtime;

THREAD_LOCAL struct extension_call extension_call;
THREAD_LOCAL const void *extension_call_returned;

static void add_import(struct import_table *table, const char *name, const void *importer,
                       const struct module *runtime, bool (*choose)(struct hook *hook))
{
    struct dynamic dynamic = dynamic_of(runtime);
    const ElfW(Sym) *symbol = dynamic_definition(&dynamic, name);
    size_t i = 0;

    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    /* The runtime's copy of the name outlasts the importer, and has one address. */
    name = dynamic.names + symbol->st_name;
    while (i < table->count && table->hooks[i].name != name)
        i++;
    if (i < table->count) {
        if (table->only_importer[i] != importer)
            table->only_importer[i] = NULL;
    } else if (i < IMPORT_LIMIT) {
        table->hooks[i] = (struct hook){.name = name};
        if (!choose(&table->hooks[i]))
            return;
        hooks_resolve(&table->hooks[i], 1, runtime);
        table->only_importer[table->count++] = importer;
    }
}

void extension_calls_hook(const struct module *importer, bool is_extension,
                          const struct module *runtime, bool (*choose)(struct hook *hook))
{
    struct import_table *table = is_extension ? &of_extensions : &of_runtime;
    struct dynamic dynamic = dynamic_of(importer);
    const struct relocations lists[] = {dynamic.calls, dynamic.data};

    for (const struct relocations *list = lists; list < lists + COUNT_OF(lists); list++) {
        for (size_t i = 0; i < list->count; i++) {
            const ElfW(Sym) *symbol = &dynamic.symbols[ELF64_R_SYM(list->entries[i].r_info)];

            if (is_import_slot(&list->entries[i]) && symbol->st_shndx == SHN_UNDEF)
                add_import(table, dynamic.names + symbol->st_name,
                           (const char *)importer->start + 1, runtime, choose);
        }
    }
    hooks_apply(table->hooks, table->count, importer);
}

static bool is_any(const void *address, void *unused)
{
    (void)address, (void)unused;
    return true;
}

void extension_call_enter(const struct call *call)
{
    size_t index = ((uintptr_t)call->hook - (uintptr_t)of_extensions.hooks) / sizeof(struct hook);

    if (index >= IMPORT_LIMIT)
        return;
    if (extension_holds(call->caller)) {
        extension_call_from(call->caller);
        return;
    }
    /* The function that makes a tail call has nearly always made another call before it. */
    extension_call_from(extension_call.address ? extension_call.address
                                               : of_extensions.only_importer[index]);
    /* A walk of the stack passes over the library's own frames, such as a wrapper's. */
    extension_call.tail_return =
        module_holds(module_self(), call->caller) ? stack_find(is_any, NULL, 1) : call->caller;
}

struct search {
    struct module module;
    const void *tail_return;
    const void *other; /* the innermost frame of another extension */
};

static bool belongs_to_call(const void *address, void *data)
{
    struct search *search = data;

    if (address == search->tail_return || module_holds(&search->module, address))
        return true;
    if (!search->other && extension_holds(address))
        search->other = address;
    return false;
}

void extension_call_locate(struct place *place)
{
    struct extension_call *call = &extension_call;
    struct search search = {.tail_return = extension_call_seems_over() ? NULL : call->tail_return};

    if (!call->address || !module_at(call->address, &search.module) ||
        module_holds(&search.module, place->native))
        return;

    const void *frame = stack_find(belongs_to_call, &search, CALLBACK_DEPTH);

    if (frame) {
        place->call = frame == call->tail_return ? call->address : frame;
    } else {
        place->call = extension_call_returned = call->address;
        place->call_has_returned = true;
        /* That call may have been made in a callback from another extension. */
        extension_call_from(search.other);
    }
}
