#include "cli/read/symbols.h"

#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/read/debug_file.h"
#include "journal/reader.h"
#include "platform/text.h"

#include <dwarf.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ library, whose header is not C. */
char *demangle(const char *name, char *buffer, size_t *length,
               int *status) __asm__("__cxa_demangle");

struct known_frame {
    const struct debug_file *file;
    uint64_t address;
    const struct frame *frame;
};

char *demangled(const char *symbol)
{
    if (symbol == NULL)
        return NULL;
    char *name = checked(strndup(symbol, strcspn(symbol, "@")));
    char *plain = strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    if (plain == NULL)
        return name;
    free(name);

    /* Rust ends a name with a hash, which changes from build to build. */
    const size_t digits = 16;
    char *last = strrchr(plain, ':');
    if (last != NULL && last > plain && last[1] == 'h' && strlen(last + 2) == digits &&
        strspn(last + 2, "0123456789abcdef") == digits)
        last[-1] = '\0';
    return plain;
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &(Dwarf_Attribute){0}), &number) ? 0 : number;
}

static const char *function_name(Dwarf_Die *function)
{
    const char *linkage = string_of(function, DW_AT_linkage_name);
    if (linkage != NULL && strncmp(linkage, "_Z", 2) == 0)
        return demangled(linkage);
    return string_of(function, DW_AT_name);
}

static void set_source_line(struct frame *frame, const char *file, Dwarf_Word line)
{
    if (file != NULL && line != 0) {
        frame->file = file;
        frame->line = (unsigned)line;
    }
}

static void set_call_site(struct frame *caller, Dwarf_Die *inlined)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_diecu(inlined, &unit, NULL, NULL) && dwarf_getsrcfiles(&unit, &files, NULL) == 0)
        set_source_line(caller,
                        dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL),
                        number_of(inlined, DW_AT_call_line));
}

static bool returns_pointer(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;

    return dwarf_formref_die(dwarf_attr_integrate(function, DW_AT_type, &attribute), &type) !=
               NULL &&
           dwarf_tag(&type) == DW_TAG_pointer_type;
}

static const struct frame *look_up(struct debug_file *file, uint64_t address)
{
    struct frame *outermost = allocate(1, sizeof *outermost), *frame = outermost;
    const char *symbol = debug_file_symbol(file, address, &(uint64_t){0});
    Dwarf_Die unit;
    if (debug_file_unit(file, &address, &unit)) {
        for (Dwarf_Die scope = unit; debug_scope_step_inward(&scope, address);) {
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
                struct frame *inlined = allocate(1, sizeof *inlined);
                set_call_site(frame, &scope);
                *inlined = (struct frame){.function = function_name(&scope),
                                          .returns_pointer = returns_pointer(&scope),
                                          .caller = frame};
                frame = inlined;
            } else if (dwarf_tag(&scope) == DW_TAG_subprogram) {
                frame->function = function_name(&scope);
                frame->returns_pointer = returns_pointer(&scope);
            }
        }
        Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
        int line;
        if (row != NULL && dwarf_lineno(row, &line) == 0)
            set_source_line(frame, dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line);
    }
    if (outermost->function == NULL)
        outermost->function = demangled(symbol);
    return frame;
}

static int by_place(const void *left, const void *right)
{
    const struct known_frame *one = left, *other = right;
    int order = order_of((uintptr_t)one->file, (uintptr_t)other->file);
    return order != 0 ? order : order_of(one->address, other->address);
}

const struct frame *frame_at(const struct journal_module *module, uint64_t return_address)
{
    static const struct frame unknown;
    static void *frames;
    struct debug_file *file = module != NULL ? debug_file_of(module) : NULL;
    if (file == NULL)
        return &unknown;

    struct known_frame wanted = {.file = file, .address = return_address - 1};
    struct known_frame **known = tfind(&wanted, &frames, by_place);
    if (known == NULL) {
        wanted.frame = look_up(file, wanted.address);
        void *kept = memcpy(allocate(1, sizeof wanted), &wanted, sizeof wanted);
        known = checked(tsearch(kept, &frames, by_place));
    }
    return (*known)->frame;
}

static bool is_header(const char *file)
{
    const char *suffix = file != NULL ? strrchr(file, '.') : NULL;
    return suffix != NULL && strcmp(suffix, ".h") == 0;
}

bool is_foreign_source(const char *file)
{
    static const char *const folders[] = {
        "/include/",        "/rustc/",           "library/core/src/", "library/alloc/src/",
        "library/std/src/", "library/test/src/", "/.cargo/registry/", "/node_modules/nan/",
        "/node-addon-api/"};

    for (size_t i = 0; file != NULL && i < COUNT_OF(folders); i++)
        if (strstr(file, folders[i]) != NULL)
            return true;
    return false;
}

const struct frame *site_frame_at(const struct journal_module *module, uint64_t return_address)
{
    const struct frame *frame = frame_at(module, return_address);
    while (frame->caller != NULL && is_header(frame->file))
        frame = frame->caller;
    return frame;
}

char *frame_label(const struct frame *frame, const struct journal_module *module,
                  uint64_t return_address)
{
    if (module == NULL)
        return copy_of("?");
    struct memstream output;
    FILE *out = memstream_open(&output);
    if (frame->function != NULL) {
        put_printable(out, frame->function);
        fputs(" (", out);
    }
    put_printable(out, path_name(frame->file != NULL ? frame->file : module->path));
    if (frame->file != NULL)
        fprintf(out, ":%u", frame->line);
    else
        fprintf(out, "+0x%" PRIx64, return_address);
    if (frame->function != NULL)
        fputc(')', out);
    return memstream_close(&output);
}

char *native_label(const struct journal_module *module, uint64_t return_address)
{
    return frame_label(site_frame_at(module, return_address), module, return_address);
}

const char *variable_at(const struct journal_module *module, uint64_t address, uint64_t *offset)
{
    struct debug_file *file = module != NULL ? debug_file_of(module) : NULL;
    return file != NULL ? demangled(debug_file_symbol(file, address, offset)) : NULL;
}
