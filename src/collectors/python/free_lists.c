#include "collectors/python/free_lists.h"

#include "collectors/python/layout.h"

#include <string.h>

/* Only an object of exactly such a type joins a free list, so it dies as an object of a twin. */
static struct recycled {
    const char *name;
    struct py_type *type;
    struct py_type twin;
} recycled[] = {
    {.name = "PyTuple_Type"},
    {.name = "PyList_Type"},
    {.name = "PyDict_Type"},
    {.name = "PyFloat_Type"},
};

static ALWAYS_INLINE void destroy(struct recycled *entry, struct py_object *object)
{
    if (object->type == entry->type)
        object->type = &entry->twin;
    entry->twin.dealloc(object);
}

static void destroy_tuple(struct py_object *object)
{
    destroy(&recycled[0], object);
}

static void destroy_list(struct py_object *object)
{
    destroy(&recycled[1], object);
}

static void destroy_dict(struct py_object *object)
{
    destroy(&recycled[2], object);
}

static void destroy_float(struct py_object *object)
{
    destroy(&recycled[3], object);
}

static void (*const destroyers[COUNT_OF(recycled)])(struct py_object *object) = {
    destroy_tuple, destroy_list, destroy_dict, destroy_float};

void python_free_lists_find(void)
{
    /* A program that embeds Python may hold the types itself, by copy relocation. */
    for (size_t i = 0; i < COUNT_OF(recycled); i++)
        recycled[i].type = symbol_first(recycled[i].name);
}

void python_free_lists_close(void)
{
    for (size_t i = 0; i < COUNT_OF(recycled); i++) {
        struct py_type *type = recycled[i].type;

        if (type && type->dealloc != destroyers[i]) {
            memcpy(&recycled[i].twin, type, offsetof(struct py_type, appended));
            type->dealloc = destroyers[i];
        }
    }
}
