#include "collectors/python/generations.h"

#include "collectors/collector.h"
#include "collectors/python/ring.h"
#include "journal/writer.h"

#include <string.h>

typedef struct py_object *fastcall_fn(struct py_object *module, struct py_object *const *arguments,
                                      ssize_t count, struct py_object *keywords);

enum {
    INTERPRETER_BYTES = 64 << 10, /* the generations lie well within this much of its state */
    SHORTEST_WAIT = 4,
    WAITS = 7,
};

struct py_generation *python_generations;
static fastcall_fn *gc_collect;

/* Importing gc would run Python code, and would show in sys.modules. */
static fastcall_fn *find_gc_collect(void)
{
    const struct py_module_definition *gc = python.PyInit_gc ? (void *)python.PyInit_gc() : NULL;

    for (const struct py_method *method = gc ? gc->methods : NULL; method && method->name; method++)
        if (strcmp(method->name, "collect") == 0 &&
            method->flags == (PY_METH_FASTCALL | PY_METH_KEYWORDS))
            return (fastcall_fn *)method->function;
    return NULL;
}

/* The newest container is the last of the young ring, so its link leads to the ring's head. */
static struct py_generation *find_young(void)
{
    int was_enabled = python.PyGC_Disable();
    struct py_object *list = python.PyList_New(0);
    void *head = list ? py_link_at((uintptr_t)((struct py_link *)list)[-1].next) : NULL;

    python.Py_DecRef(list);
    if (was_enabled)
        python.PyGC_Enable();
    return (uintptr_t)head - (uintptr_t)python.PyInterpreterState_Main() < INTERPRETER_BYTES ? head
                                                                                             : NULL;
}

void python_generations_find(void)
{
    if (!python_has_generations())
        return;
    gc_collect = find_gc_collect();
    python_generations = gc_collect ? find_young() : NULL;
    if (!python_generations) {
        collector_offer_kinds(KIND_BIT(KIND_MAJOR));
        journal_note("Python's generations were not found, so it runs only full collections,"
                     " between instructions");
    }
}

bool python_may_collect(void)
{
    /* A threshold of 0 is the other documented way to turn the collector off. */
    if (python_generations && (*python_collecting() || python_generations[PY_YOUNG].threshold == 0))
        return false;
    return python.PyGC_IsEnabled();
}

void python_count_live(uint64_t clock)
{
    static uint64_t next_clock;
    uint64_t count = 0;

    if (clock < next_clock || !python_generations || !journal_on_disk)
        return;
    next_clock = 2 * clock;
    for (int i = 0; i < PY_GENERATIONS; i++) {
        const struct py_link *ring = &python_generations[i].containers;

        for (const struct py_link *link = py_link_next(ring); link != ring;
             link = py_link_next(link))
            count++;
    }
    journal_count_live(count);
}

static bool death_runs_code(const struct py_object *object)
{
    ssize_t weak_list = object->type->weak_list_offset;

    return object->type->finalize || (weak_list && PY_FIELD(void *, object, weak_list));
}

static int touch(struct py_object *object, void *unused)
{
    (void)unused;
    (void)*(volatile unsigned long *)&object->type->flags;
    return 0;
}

/* A finalizer does harm when it runs in the middle of some native call. If every place collects,
 * it runs at the first place after its object's death, long before that call. So young objects with
 * one sit this collection out, as if they had lived a little longer. Their fields are still read,
 * and one that is already being destroyed stays, for the collector to trip over. */
static void hold_finalizers_back(struct py_link *held)
{
    struct py_link *young = &python_generations[PY_YOUNG].containers;

    for (struct py_link *link = young->next, *next; link != young; link = next) {
        struct py_object *object = py_linked_object(link);

        next = link->next;
        if (object->references != 0 && death_runs_code(object)) {
            object->type->traverse(object, touch, NULL);
            py_ring_move(link, link, held);
        }
    }
}

static bool is_full(int generation)
{
    return python_generations[generation].count > python_generations[generation].threshold;
}

/* CPython's own rule for a full collection: the old generation has grown by a quarter. */
static bool old_is_due(void)
{
    const ssize_t *long_lived =
        &PY_FIELD(ssize_t, python_generations, python_layout->gc_long_lived);

    return is_full(PY_OLD) && long_lived[1] >= long_lived[0] / 4;
}

/* Finalizers are held back for waits of changing length, so that no loop stays in step with them,
 * and no longer than the crowd lasts. */
static bool wait_is_over(bool crowded)
{
    static unsigned waited, round;

    if (crowded ? ++waited < SHORTEST_WAIT + round % WAITS : waited == 0)
        return false;
    waited = 0;
    round++;
    return true;
}

/* Each collection resets the count that starts CPython's own, so the older generations would never
 * be collected if they did not get their turns here. */
static int minor_generation(bool releasing)
{
    /* What held objects refer to has aged meanwhile. */
    bool middle_is_due = releasing || is_full(PY_MIDDLE);

    if (python_layout->incremental)
        return middle_is_due ? PY_OLD : PY_YOUNG;
    if (old_is_due())
        return PY_OLD;
    return middle_is_due ? PY_MIDDLE : PY_YOUNG;
}

/* PyGC_Collect returns 0 both when it finds nothing and when it does not run, so it is given a
 * cycle to find. */
static bool collect_publicly(void)
{
    struct py_object *cycle = python.PyList_New(0);

    if (!cycle || python.PyList_Append(cycle, cycle) != 0)
        python.PyErr_Clear();
    python.Py_DecRef(cycle);
    return python.PyGC_Collect() > 0;
}

static void collect_generation(int number)
{
    struct py_object *generation = python.PyLong_FromLong(number);
    struct py_object *found = gc_collect(NULL, &generation, 1, NULL);

    if (!found)
        python.PyErr_Clear();
    python.Py_DecRef(found);
    python.Py_DecRef(generation);
}

bool python_collect(bool crowded)
{
    /* Not on the stack, which a finalizer may leave for good. */
    static struct py_link held = {&held, (uintptr_t)&held};

    if (!python_generations)
        return collect_publicly();

    bool releasing = wait_is_over(crowded);

    /* The links of the incremental collector carry a state of its own. */
    if (crowded && !releasing && !python_layout->incremental)
        hold_finalizers_back(&held);
    collect_generation(collector_kind == KIND_MAJOR ? PY_OLD : minor_generation(releasing));
    py_ring_merge(&held, &python_generations[PY_YOUNG].containers);
    return true;
}
