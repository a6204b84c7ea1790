/* The rings in which CPython links the containers of a generation. Outside a collection, only the
 * link to the previous container carries flags, and a move keeps them. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_RING_H
#define GCSTRESS_COLLECTORS_PYTHON_RING_H

#include "collectors/python/layout.h"

static inline struct py_link *py_link_at(uintptr_t flagged)
{
    return (struct py_link *)(flagged & ~(uintptr_t)PY_POINTER_FLAGS);
}

static inline struct py_link *py_link_next(const struct py_link *link)
{
    return py_link_at((uintptr_t)link->next);
}

static inline struct py_object *py_linked_object(struct py_link *link)
{
    return (struct py_object *)(link + 1);
}

/* For an object that has a link. */
static inline bool py_is_tracked(const struct py_object *container)
{
    return ((const struct py_link *)container)[-1].next != NULL;
}

static inline void py_link_join(struct py_link *left, struct py_link *right)
{
    left->next = right;
    right->previous = (right->previous & PY_POINTER_FLAGS) | (uintptr_t)left;
}

/* Moves the containers from `first` to `last` to the end of another ring. */
static inline void py_ring_move(struct py_link *first, struct py_link *last, struct py_link *to)
{
    py_link_join(py_link_at(first->previous), last->next);
    py_link_join(py_link_at(to->previous), first);
    py_link_join(last, to);
}

static inline void py_ring_merge(struct py_link *from, struct py_link *to)
{
    if (from->next != from)
        py_ring_move(from->next, py_link_at(from->previous), to);
}

#endif
