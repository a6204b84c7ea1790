#include "platform/elf/module.h"

#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

static bool is_executable(const struct module *module)
{
    return module->path[0] == '\0';
}

static int copy_if_same(struct dl_phdr_info *info, size_t size, void *data)
{
    struct dl_phdr_info *wanted = data;

    (void)size;
    if (info->dlpi_name != wanted->dlpi_name)
        return 0;
    *wanted = *info;
    return 1;
}

const ElfW(Phdr) *module_segments(const struct module *module, size_t *count)
{
    if (is_executable(module)) {
        *count = getauxval(AT_PHNUM);
        return (const ElfW(Phdr) *)getauxval(AT_PHDR);
    }

    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)module->start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= page_size()) {
        *count = header->e_phnum;
        return (const ElfW(Phdr) *)(module->start + header->e_phoff);
    }

    /* patchelf may move the program headers, and then only the loader knows where they are. */
    struct dl_phdr_info wanted = {.dlpi_name = module->path};
    dl_iterate_phdr(copy_if_same, &wanted);
    *count = wanted.dlpi_phnum;
    return wanted.dlpi_phdr;
}

/* Where an executable has gaps, the loader reports each segment on its own. */
static void span_all_segments(struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(module, &count);

    for (size_t i = 0; i < count; i++) {
        uintptr_t start = module->bias + segments[i].p_vaddr, end = start + segments[i].p_memsz;

        if (segments[i].p_type == PT_LOAD && start < module->start)
            module->start = start;
        if (segments[i].p_type == PT_LOAD && end > module->end)
            module->end = end;
    }
}

bool module_at(const void *address, struct module *module)
{
    struct dl_find_object found;

    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (struct module){
        .bias = found.dlfo_link_map->l_addr,
        .start = (uintptr_t)found.dlfo_map_start,
        .end = (uintptr_t)found.dlfo_map_end,
        .path = found.dlfo_link_map->l_name,
        .dynamic = found.dlfo_link_map->l_ld,
    };
    module->name = is_executable(module) ? process_own_name() : path_name(module->path);
    if (is_executable(module))
        span_all_segments(module);
    return true;
}

const struct module *module_self(void)
{
    static struct module self;

    if (!self.name)
        module_at(&self, &self);
    return &self;
}

struct walk {
    bool (*visit)(const struct module *module, void *data);
    void *data;
};

static int visit_if_relocated(struct dl_phdr_info *info, size_t size, void *data)
{
    struct walk *walk = data;
    struct module module;

    (void)size;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        /* The loader makes a module known to _dl_find_object once it has relocated it. */
        if (at->p_type == PT_LOAD)
            return module_at((void *)(info->dlpi_addr + at->p_vaddr), &module) &&
                   walk->visit(&module, walk->data);
    }
    return 0;
}

bool modules_find(bool (*visit)(const struct module *module, void *data), void *data)
{
    return dl_iterate_phdr(visit_if_relocated, &(struct walk){visit, data}) != 0;
}

static int count_module(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

static int work_once(struct dl_phdr_info *info, size_t size, void *data)
{
    void (**work)(uint64_t, size_t) = data;
    size_t count = 0;

    (void)size;
    dl_iterate_phdr(count_module, &count);
    (*work)(info->dlpi_subs, count);
    return 1;
}

void modules_hold(void (*work)(uint64_t unloads, size_t count))
{
    dl_iterate_phdr(work_once, &work);
}

static const unsigned char *build_id_in(const char *notes, const ElfW(Phdr) *segment,
                                        size_t *length)
{
    size_t unit = segment->p_align == 8 ? 8 : 4;

    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t contents = at + ROUND_UP(sizeof *note + note->n_namesz, unit);

        at = contents + ROUND_UP(note->n_descsz, unit);
        if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
            note->n_namesz == sizeof "GNU" && memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            *length = note->n_descsz;
            return (const unsigned char *)notes + contents;
        }
    }
    return NULL;
}

const unsigned char *module_build_id(const struct module *module, size_t *length)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(module, &count);
    const unsigned char *id = NULL;

    *length = 0;
    for (size_t i = 0; i < count && !id; i++) {
        const char *notes = (const char *)(module->bias + segments[i].p_vaddr);

        if (segments[i].p_type == PT_NOTE && module_holds(module, notes))
            id = build_id_in(notes, &segments[i], length);
    }
    return id;
}
