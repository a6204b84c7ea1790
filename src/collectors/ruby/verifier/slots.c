#include "collectors/ruby/verifier/internal.h"
#include "platform/map.h"
#include "platform/pages.h"

#include <string.h>

/* From value_type.h, fl_type.h and rtypeddata.h, 3.1 to 4.0. */
enum { T_OBJECT = 0x01, T_STRUCT = 0x09, T_IMEMO = 0x1a };
enum { FL_TYPED_DATA = 1 << 6, FL_FINALIZE = 1 << 7 };
enum { TYPE_FREES_IMMEDIATELY = 1, TYPE_DECLARES_OFFSETS = 1 << 14 };
enum { TYPED_FLAG_LIMIT = 3, TYPED_FLAG_EMBEDDED = 2, TYPE_POINTER_EMBEDDED = 1 };

/* Ruby's pages are aligned to 16 KiB in 3.1, and to 64 KiB in 3.2 to 4.0. */
enum { GRANULE_BYTES = 16 << 10, PAGE_LIMIT = 1 << 18 };

/* RData. In place of the functions, RTypedData has its type and a flag, or from 4.0, its instance
 * variables and its type. */
struct data_object {
    struct object_header header;
    uintptr_t dmark, dfree;
    void *data;
};

static struct heap_page {
    uintptr_t start, end;
    size_t stride;
} * pages;
static size_t page_count;

/* Leads from a granule to its page's index plus 1. An entry may be out of date. */
static struct map granules;

/* Around every page that there has been. */
static uintptr_t lowest = UINTPTR_MAX, highest;

/* A compaction may have moved objects to pages that no new object has shown. */
static bool has_unseen_pages;

static void widen(uintptr_t start, uintptr_t end)
{
    lowest = start < lowest ? start : lowest;
    highest = end > highest ? end : highest;
}

void slots_see_object(VALUE object)
{
    widen(object, object + 1);
}

void slots_follow_compaction(void)
{
    has_unseen_pages = true;
}

bool may_be_object(uintptr_t word)
{
    return has_unseen_pages ? word >= GRANULE_BYTES : word >= lowest && word < highest;
}

static int add_page(void *start, void *end, size_t stride, void *unused)
{
    (void)unused;
    struct heap_page page = {(uintptr_t)start, (uintptr_t)end, stride};

    if (memcmp(&pages[page_count], &page, sizeof page) != 0) {
        for (uintptr_t at = page.start / GRANULE_BYTES; at * GRANULE_BYTES < page.end; at++)
            map_put(&granules, at, page_count + 1);
        widen(page.start, page.end);
        pages[page_count] = page;
    }
    return ++page_count == PAGE_LIMIT;
}

void slots_refresh(void)
{
    size_t former_count = page_count;

    if (!pages && !(pages = pages_map(PAGE_LIMIT * sizeof *pages)))
        return;
    page_count = 0;
    has_unseen_pages = false;
    ruby.rb_objspace_each_objects(add_page, NULL);
    if (former_count > page_count)
        memset(pages + page_count, 0, (former_count - page_count) * sizeof *pages);
}

void slots_refresh_if_moved(void)
{
    if (has_unseen_pages)
        slots_refresh();
}

static unsigned type_of(VALUE object)
{
    return ((const struct object_header *)object)->flags & T_MASK;
}

VALUE object_at(uintptr_t address)
{
    size_t number = may_be_object(address) ? map_get(&granules, address / GRANULE_BYTES) : 0;
    const struct heap_page *page = number != 0 ? &pages[number - 1] : NULL;

    if (!page || address < page->start || address >= page->end)
        return 0;

    VALUE object = address - (address - page->start) % page->stride;

    return type_of(object) != 0 && type_of(object) < T_IMEMO ? object : 0;
}

const char *builtin_name_of(VALUE object)
{
    static const char *const names[T_MASK + 1] = {
        NULL,     "Object",    "Class",   "Module",   "Float",          "String",
        "Regexp", "Array",     "Hash",    "Struct",   "Integer",        "IO",
        NULL,     "MatchData", "Complex", "Rational", [0x14] = "Symbol"};

    return names[type_of(object)];
}

static const char *lasting_copy(const char *name)
{
    static struct map copies;
    uint64_t key = hash_string(0, name);
    char *copy = (char *)map_get(&copies, key);

    if (!copy && (copy = pages_carve(strlen(name) + 1)))
        map_put(&copies, key, (uintptr_t)strcpy(copy, name));
    return copy;
}

const char *class_name_of(VALUE object)
{
    unsigned type = type_of(object);

    if ((type != T_OBJECT && type != T_STRUCT && type != T_DATA) ||
        !((const struct object_header *)object)->klass)
        return builtin_name_of(object);

    /* An anonymous class goes by the name of its nearest ancestor that has one. */
    VALUE klass = ruby.rb_obj_class(object), name = ruby.nil;

    while (klass != ruby.nil && (name = ruby.rb_mod_name(klass)) == ruby.nil)
        klass = ruby.rb_class_superclass(klass);
    return name != ruby.nil ? lasting_copy(ruby.rb_string_value_ptr(&name)) : NULL;
}

static const void *in_extension(uintptr_t function)
{
    return extension_holds((const void *)function) ? (const void *)function : NULL;
}

struct wrapping wrapping_of(VALUE object)
{
    struct data_object *slot = (struct data_object *)object;
    struct wrapping wrapping = {.data = slot->data};
    uintptr_t dmark = slot->dmark, dfree = slot->dfree;

    if (!ruby.version->flags_typed_data && dfree != 0 && dfree <= TYPED_FLAG_LIMIT) {
        wrapping.type = (const struct data_type *)dmark;
        wrapping.is_embedded = dfree & TYPED_FLAG_EMBEDDED;
    } else if (ruby.version->flags_typed_data && slot->header.flags & FL_TYPED_DATA) {
        wrapping.type = (const struct data_type *)(dfree & ~(uintptr_t)TYPE_POINTER_EMBEDDED);
        wrapping.is_embedded = dfree & TYPE_POINTER_EMBEDDED;
        wrapping.variables = dmark;
    }
    if (wrapping.is_embedded)
        wrapping.data = &slot->data;
    if (wrapping.type) {
        dmark = (uintptr_t)wrapping.type->dmark;
        dfree = (uintptr_t)wrapping.type->dfree;
    }
    wrapping.has_marking = dmark != 0;
    wrapping.frees_data = dfree != 0;
    wrapping.dfree = in_extension(dfree);
    if (!wrapping.type || !(wrapping.type->flags & TYPE_DECLARES_OFFSETS))
        wrapping.dmark = in_extension(dmark);
    return wrapping;
}

bool has_finalizer(VALUE object)
{
    if (((const struct object_header *)object)->flags & FL_FINALIZE)
        return true;
    if (type_of(object) != T_DATA)
        return false;

    struct wrapping wrapping = wrapping_of(object);

    return wrapping.dfree && !(wrapping.type && wrapping.type->flags & TYPE_FREES_IMMEDIATELY);
}
