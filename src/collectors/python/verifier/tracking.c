#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/python/generations.h"
#include "collectors/python/ring.h"
#include "collectors/python/verifier/verifier.h"
#include "evidence/poison.h"

#define FRESH_WORD (UINTPTR_MAX / 0xff * POISON_FRESH)

struct py_type *python_extension_type(struct py_type *type)
{
    while (type && !extension_holds((const void *)type->traverse))
        type = type->base;
    return type;
}

/* Each unset word has had its offset added, so the value that is visited tells which it was. */
static int find_unset_field(struct py_object *referent, void *type)
{
    uintptr_t offset = (uintptr_t)referent - FRESH_WORD;

    return offset < (size_t)((struct py_type *)type)->basic_size ? (int)offset + 1 : 0;
}

/* CPython's debug build also traverses each container that is given to PyObject_GC_Track. */
void python_on_track(struct call *call)
{
    struct py_object *object = (void *)call->arguments[0];
    struct py_type *type = object->type;
    uintptr_t *words = (uintptr_t *)object;
    size_t count = (size_t)type->basic_size / sizeof *words, unset = 0;

    extension_call_enter(call);
    for (size_t i = 0; i < count; i++) {
        if (words[i] == FRESH_WORD) {
            words[i] += i * sizeof *words;
            unset++;
        }
    }
    if (unset == 0)
        return;

    int found = type->traverse ? type->traverse(object, find_unset_field, type) : 0;

    /* After a proof, the unset words are cleared so that the program can go on. */
    for (size_t i = 0; i < count; i++)
        if (words[i] == FRESH_WORD + i * sizeof *words)
            words[i] = found > 0 ? 0 : FRESH_WORD;
    if (found <= 0)
        return;

    trace_id here = trace_here();
    fault_report(&(struct fault){.class = FAULT_TRACKED_TOO_EARLY,
                                 .holder = {.type = type->name,
                                            .size = (size_t)type->basic_size,
                                            .offset = (size_t)found - 1,
                                            .has_offset = found > 1,
                                            .code = (const void *)type->traverse},
                                 .lost = here,
                                 .suspects = {here}});
}

static void report_tracked(struct py_object *object)
{
    struct py_type *type = object->type;

    while (type->base && !extension_holds((const void *)type->dealloc))
        type = type->base;
    fault_report(&(struct fault){.class = FAULT_MISSING_UNTRACK,
                                 .object.type = object->type->name,
                                 .used = trace_here(),
                                 .flags = JOURNAL_FAULT_NOTICED,
                                 .suspects = {trace_of_function((const void *)type->dealloc)}});
}

bool python_find_untracking_faults(int generations)
{
    bool found = false;

    for (int i = 0; i < generations; i++) {
        struct py_link *ring = &python_generations[i].containers;

        for (struct py_link *link = py_link_next(ring); link != ring; link = py_link_next(link)) {
            if (py_references(py_linked_object(link)) == 0) {
                report_tracked(py_linked_object(link));
                found = true;
            }
        }
    }
    return found;
}
