#include "collectors/python/free_lists.h"

#include "collectors/python/layout.h"

#include <string.h>

/* Only an object of exactly such a type joins a free list, so it dies as an object of a twin. */
static struct recycled {
    struct py_type *type;
    struct py_type twin;
} recycled[4];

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

void python_free_lists_close(void)
{
    struct py_type *const types[] = {py_types.tuple, py_types.list, py_types.dict, py_types.number};

    for (size_t i = 0; i < COUNT_OF(recycled); i++) {
        struct py_type *type = recycled[i].type = types[i];

        if (type && type->dealloc != destroyers[i]) {
            memcpy(&recycled[i].twin, type, offsetof(struct py_type, appended));
            type->dealloc = destroyers[i];
        }
    }
}
