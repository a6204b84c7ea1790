#include "platform/elf/hook.h"

#include "platform/elf/dynamic.h"
#include "platform/elf/thunk.h"
#include "platform/pages.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static_assert(sizeof(struct call) == 8 * sizeof(uintptr_t), "a thunk has two spare words");

/* The thunk's own frame serves as the struct call. A second copy of an argument on the stack could
 * keep an object alive under a conservative collector. */
static any_fn *enter(void *hook, uintptr_t *arguments, const void *caller)
{
    int saved = errno;
    struct call *call = (struct call *)arguments;

    call->caller = caller;
    call->hook = hook;
    call->hook->on_entry(call);
    errno = saved;
    return call->hook->original;
}

void hooks_resolve(struct hook *hooks, size_t count, const struct module *definer)
{
    for (struct hook *hook = hooks; hook < hooks + count; hook++) {
        any_fn *found =
            (any_fn *)(definer ? module_symbol(definer, hook->name) : symbol_first(hook->name));

        /* After hooks_publish the lookup finds the hook itself, which is not the original. */
        if (!found || found != hook->entry)
            hook->original = found;
    }
}

any_fn *hook_entry(struct hook *hook)
{
    if (!hook->entry)
        hook->entry = hook->replacement ? hook->replacement : thunk_new(enter, hook);
    return hook->entry;
}

static int protection_at(const struct module *module, uintptr_t page)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(module, &count);
    int protection = PROT_NONE;

    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = page_start(module->bias + segment->p_vaddr);
        uintptr_t end = module->bias + segment->p_vaddr + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && page >= start && page + page_size() <= end)
            return PROT_READ;
        if (segment->p_type == PT_LOAD && page >= start && page < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* Writes words of a module, keeping one read-only page open at a time. */
struct patcher {
    const struct module *module;
    void *page;
    int protection;
};

static void patcher_close(struct patcher *patcher)
{
    if (patcher->page && !(patcher->protection & PROT_WRITE))
        mprotect(patcher->page, page_size(), patcher->protection);
    patcher->page = NULL;
}

static bool patch(struct patcher *patcher, uintptr_t *word, uintptr_t value)
{
    void *page = (void *)page_start((uintptr_t)word);

    if (page != patcher->page) {
        int protection = protection_at(patcher->module, (uintptr_t)page);

        patcher_close(patcher);
        if (protection == PROT_NONE ||
            (!(protection & PROT_WRITE) && mprotect(page, page_size(), protection | PROT_WRITE)))
            return false;
        patcher->page = page;
        patcher->protection = protection;
    }
    /* Other threads may be calling through it. */
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    return true;
}

bool module_patch(const struct module *module, uintptr_t *word, uintptr_t value)
{
    int saved = errno;
    struct patcher patcher = {.module = module};
    bool patched = patch(&patcher, word, value);

    patcher_close(&patcher);
    errno = saved;
    return patched;
}

void module_hide(const struct module *module, const char *name)
{
    struct dynamic dynamic = dynamic_of(module);
    ElfW(Sym) *symbol = dynamic_definition(&dynamic, name);

    if (symbol)
        module_patch(module, &symbol->st_value, 0);
}

static struct hook *hook_named(struct hook *hooks, size_t count, const char *name)
{
    for (struct hook *hook = hooks; hook < hooks + count; hook++)
        if (hook->name[0] == name[0] && hook->original && strcmp(hook->name, name) == 0)
            return hook;
    return NULL;
}

/* Until its first call, a lazily bound slot leads back into its own module's PLT. */
static bool is_unbound(const struct module *module, const ElfW(Sym) *symbol, uintptr_t target)
{
    return module_holds(module, (void *)target) &&
           (symbol->st_shndx == SHN_UNDEF || target != module->bias + symbol->st_value);
}

static bool reaches(const struct hook *hook, const ElfW(Rela) *entry)
{
    switch (ELF64_R_TYPE(entry->r_info)) {
    case RELOCATION_CALL:
        return true;
    case RELOCATION_ADDRESS:
        return hook->reach != REACH_CALLS;
    default:
        return hook->reach == REACH_POINTERS && entry->r_offset % sizeof(uintptr_t) == 0;
    }
}

static size_t rebind(struct hook *hooks, size_t count, struct patcher *patcher,
                     const struct dynamic *dynamic, struct relocations table)
{
    size_t rebound = 0;

    for (size_t i = 0; i < table.count; i++) {
        size_t type = ELF64_R_TYPE(table.entries[i].r_info);
        if (!is_import_slot(&table.entries[i]) && type != RELOCATION_POINTER)
            continue;

        const ElfW(Sym) *symbol = &dynamic->symbols[ELF64_R_SYM(table.entries[i].r_info)];
        struct hook *hook = hook_named(hooks, count, dynamic->names + symbol->st_name);
        if (!hook || !reaches(hook, &table.entries[i]) || !hook_entry(hook))
            continue;

        /* An import that the loader bound to some other definition stays as it is. */
        uintptr_t *slot = (uintptr_t *)(patcher->module->bias + table.entries[i].r_offset);
        if (*slot == (uintptr_t)hook->original ||
            (type == RELOCATION_CALL && is_unbound(patcher->module, symbol, *slot)))
            patch(patcher, slot, (uintptr_t)hook->entry);
        if (*slot == (uintptr_t)hook->entry) {
            hook->is_bound = true;
            rebound++;
        }
    }
    return rebound;
}

size_t hooks_apply(struct hook *hooks, size_t count, const struct module *importer)
{
    if (importer->start == module_self()->start)
        return 0;

    int saved = errno;
    struct dynamic dynamic = dynamic_of(importer);
    struct patcher patcher = {.module = importer};
    size_t rebound = rebind(hooks, count, &patcher, &dynamic, dynamic.calls);

    rebound += rebind(hooks, count, &patcher, &dynamic, dynamic.data);
    patcher_close(&patcher);
    errno = saved;
    return rebound;
}

size_t hooks_publish(struct hook *hooks, size_t count, const struct module *definer)
{
    size_t published = 0;
    int saved = errno;
    struct dynamic dynamic = dynamic_of(definer);
    struct patcher patcher = {.module = definer};

    for (struct hook *hook = hooks; hook < hooks + count; hook++) {
        ElfW(Sym) *symbol = dynamic_definition(&dynamic, hook->name);

        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && hook->original &&
            hook_entry(hook))
            published += patch(&patcher, &symbol->st_value, (uintptr_t)hook->entry - definer->bias);
    }
    patcher_close(&patcher);
    errno = saved;
    return published;
}
