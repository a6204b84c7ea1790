#include "cli/hunt/diagnose/fields.h"

#include "cli/base/memory.h"
#include "cli/read/debug_file.h"
#include "cli/read/symbols.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NESTING_LIMIT = 32, MAKERS_ASKED = 2 };

#define FOR_CHILDREN(child, parent)                                                                \
    for (int end_ = dwarf_child((parent), &(child)); !end_;                                        \
         end_ = dwarf_siblingof(&(child), &(child)))

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &(Dwarf_Attribute){0}), type);
}

/* The same, past typedefs and qualifiers. */
static bool bare_type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    return type_of(entry, type) && dwarf_peel_type(type, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;

    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_word(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_pointer_type ||
           (dwarf_tag(type) == DW_TAG_base_type && size_of(type) == sizeof(void *));
}

static char *path_to_word(Dwarf_Die *type, uint64_t offset, int nesting);

static char *path_in_array(Dwarf_Die *array, uint64_t offset, int nesting)
{
    Dwarf_Die element, range;
    size_t dimensions = 0;

    FOR_CHILDREN (range, array)
        dimensions++;

    uint64_t size = bare_type_of(array, &element) && dimensions == 1 ? size_of(&element) : 0;
    char *rest = size != 0 ? path_to_word(&element, offset % size, nesting) : NULL;
    char *path = rest != NULL ? formatted("[%" PRIu64 "]%s", offset / size, rest) : NULL;
    free(rest);
    return path;
}

/* Members of a union may overlap. Then the path ends at the union. */
static char *path_in_members(Dwarf_Die *parent, uint64_t offset, int nesting)
{
    Dwarf_Die member, type;
    char *path = NULL;

    FOR_CHILDREN (member, parent) {
        Dwarf_Word start = 0;

        dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &(Dwarf_Attribute){0}),
                        &start);
        if ((dwarf_tag(&member) != DW_TAG_member && dwarf_tag(&member) != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) || dwarf_hasattr(&member, DW_AT_bit_size) ||
            !bare_type_of(&member, &type) || offset - start >= size_of(&type))
            continue;

        const char *name = dwarf_diename(&member);
        char *rest = path_to_word(&type, offset - start, nesting);
        if (rest != NULL && path != NULL)
            path[0] = '\0';
        else if (rest != NULL)
            path = name != NULL ? formatted(".%s%s", name, rest) : copy_of(rest);
        free(rest);
    }
    return path;
}

/* As in ".items[2].key"; "" if the type is itself the word; NULL if no word begins there. */
static char *path_to_word(Dwarf_Die *type, uint64_t offset, int nesting)
{
    if (nesting == NESTING_LIMIT)
        return NULL;
    if (dwarf_tag(type) == DW_TAG_array_type)
        return path_in_array(type, offset, nesting + 1);
    if (is_struct(type) || dwarf_tag(type) == DW_TAG_union_type)
        return path_in_members(type, offset, nesting + 1);
    return offset == 0 && is_word(type) ? copy_of("") : NULL;
}

static bool find_variable(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *found, int nesting)
{
    FOR_CHILDREN (*found, scope) {
        Dwarf_Attribute attribute;
        Dwarf_Op *operations;
        size_t count;
        Dwarf_Die inner;

        if (dwarf_tag(found) != DW_TAG_variable) {
            if (nesting < NESTING_LIMIT && find_variable(found, address, &inner, nesting + 1)) {
                *found = inner;
                return true;
            }
            continue;
        }
        if (dwarf_getlocation(dwarf_attr(found, DW_AT_location, &attribute), &operations, &count) ||
            count != 1)
            continue;

        /* clang gives an index into a table of addresses. */
        Dwarf_Attribute indexed;
        Dwarf_Addr start = operations[0].number;
        if ((operations[0].atom == DW_OP_addr ||
             (operations[0].atom == DW_OP_addrx &&
              dwarf_getlocation_attr(&attribute, operations, &indexed) == 0 &&
              dwarf_formaddr(&indexed, &start) == 0)) &&
            start == address)
            return true;
    }
    return false;
}

struct field field_of_variable(struct location word)
{
    uint64_t offset = 0;
    const char *symbol = variable_at(word.module, word.address, &offset);
    struct field field = {0};
    Dwarf_Die *unit = NULL, variable, type;
    Dwarf_Addr bias;

    if (symbol == NULL)
        return field;
    while ((unit = debug_file_next_unit(debug_file_of(word.module), unit, &bias)) != NULL) {
        field.has_types = true;
        if (find_variable(unit, word.address - offset - bias, &variable, 0) &&
            dwarf_diename(&variable) != NULL && bare_type_of(&variable, &type)) {
            char *path = path_to_word(&type, offset, 0);

            field.name = formatted("%s%s", dwarf_diename(&variable), path != NULL ? path : "");
            free(path);
            return field;
        }
    }
    field.name = offset == 0 ? symbol : formatted("%s+%" PRIu64, symbol, offset);
    return field;
}

struct search {
    uint64_t size, offset;
    bool may_be_array; /* the block may be an array of words that the struct only points to */
    struct field found;
    Dwarf_Off found_type;
    bool is_ambiguous;
};

static bool points_to_words(Dwarf_Die *structure)
{
    Dwarf_Die member, type;

    FOR_CHILDREN (member, structure)
        if (bare_type_of(&member, &type) && dwarf_tag(&type) == DW_TAG_pointer_type &&
            bare_type_of(&type, &type) && is_word(&type))
            return true;
    return false;
}

/* `named` is a struct, or a typedef of one. */
static void consider(struct search *search, Dwarf_Die named)
{
    Dwarf_Die bare;

    while (dwarf_tag(&named) == DW_TAG_const_type || dwarf_tag(&named) == DW_TAG_volatile_type)
        if (!type_of(&named, &named))
            return;
    if (dwarf_peel_type(&named, &bare) != 0 || !is_struct(&bare) ||
        dwarf_dieoffset(&bare) == search->found_type ||
        (search->size != 0 && size_of(&bare) != search->size) ||
        is_foreign_source(dwarf_decl_file(&bare)) || dwarf_diename(&named) == NULL)
        return;

    char *path = path_to_word(&bare, search->offset, 0);
    if (path == NULL || path[0] != '.') {
        free(path);
        return;
    }

    const char *keyword = dwarf_tag(&named) == DW_TAG_structure_type ? "struct " : "";
    search->is_ambiguous |=
        (search->found.name != NULL && strcmp(search->found.name, path + 1) != 0) ||
        (search->may_be_array && points_to_words(&bare));
    search->found.structure =
        search->found.name == NULL ? formatted("%s%s", keyword, dwarf_diename(&named)) : NULL;
    search->found.name = path + 1;
    search->found_type = dwarf_dieoffset(&bare);
}

/* Considers what the pointer variables of a function point to. */
static void consider_variables(struct search *search, Dwarf_Die *scope, int nesting)
{
    Dwarf_Die child, type;

    FOR_CHILDREN (child, scope) {
        int tag = dwarf_tag(&child);

        if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter && nesting < NESTING_LIMIT)
            consider_variables(search, &child, nesting + 1);
        else if (bare_type_of(&child, &type) && dwarf_tag(&type) == DW_TAG_pointer_type &&
                 type_of(&type, &type))
            consider(search, type);
    }
}

static bool unit_at(struct location at, Dwarf_Addr *address, Dwarf_Die *unit)
{
    struct debug_file *file = at.module != NULL ? debug_file_of(at.module) : NULL;

    *address = at.address;
    return file != NULL && debug_file_unit(file, address, unit);
}

static void consider_function(struct search *search, struct location at)
{
    Dwarf_Addr address;
    Dwarf_Die scope;

    if (!unit_at(at, &address, &scope))
        return;
    search->found.has_types = true;
    if (debug_scope_step_inward(&scope, address))
        consider_variables(search, &scope, 0);
}

static void consider_unit(struct search *search, struct location at)
{
    Dwarf_Addr address;
    Dwarf_Die unit, child;

    if (unit_at(at, &address, &unit))
        FOR_CHILDREN (child, &unit)
            if (dwarf_tag(&child) == DW_TAG_typedef || is_struct(&child))
                consider(search, child);
}

struct field field_of_block(struct location code, const struct stack *made, uint64_t size,
                            uint64_t offset)
{
    struct search search = {.size = size, .offset = offset, .may_be_array = code.module == NULL};
    size_t asked = 0;

    consider_function(&search, code);
    for (size_t i = 0; i < made->depth && size != 0 && search.found.name == NULL; i++) {
        struct location call = {made->frames[i].module, made->frames[i].address - 1};

        if (call.module != NULL && !(call.module->flags & JOURNAL_MODULE_RUNTIME) &&
            !is_system_library(call.module) && asked++ < MAKERS_ASKED)
            consider_function(&search, call);
    }
    if (search.found.name == NULL && size != 0)
        consider_unit(&search, code);
    return search.is_ambiguous ? (struct field){.has_types = true} : search.found;
}
