#include "collectors/python/tripwire.h"

#include "collectors/python/generations.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/ring.h"
#include "core/thread.h"

typedef struct py_object *vectorcall_fn(struct py_object *self, struct py_object *const *arguments,
                                        size_t count, struct py_object *keywords);

enum { CALLBACKS_LIMIT = 64 };

enum wire python_wire;
unsigned python_trips;

/* What the wire displaced. */
static struct {
    int counts[PY_GENERATIONS];
    int raised; /* the young count that it put there */
    struct py_list *callbacks;
    struct py_link young;
} kept = {.young = {&kept.young, (uintptr_t)&kept.young}};

static vectorcall_fn on_callback;

/* Unlike a built-in function, this can be called at the recursion limit. */
static struct callable {
    struct py_object object;
    vectorcall_fn *call;
} callback;

static struct py_type callback_type = {
    .vectorcall_offset = offsetof(struct callable, call),
    .call = (any_fn *)on_callback,
    .flags = PY_TPFLAGS_HAVE_VECTORCALL,
};

static struct py_object *decoy_items[CALLBACKS_LIMIT];
static struct py_list decoy = {.object.references = 1, .items = decoy_items};
static ssize_t calls_left;

static int (*gc_exec)(struct py_object *module);
static unsigned gc_imports;

static struct py_list **callbacks(void)
{
    return &PY_FIELD(struct py_list *, python_generations, PY_3_11_GC_CALLBACKS);
}

static void displace(enum wire wire, int young_count)
{
    for (int i = 0; i < PY_GENERATIONS; i++) {
        kept.counts[i] = python_generations[i].count;
        python_generations[i].count = 0;
    }
    python_generations[PY_YOUNG].count = kept.raised = young_count;
    kept.callbacks = *callbacks();
    decoy.size = 1;
    *callbacks() = &decoy;
    python_wire = wire;
}

/* The young count keeps the containers that came and went meanwhile, but for the argument of the
 * first callback, whose death falls in the empty collection and is lost. */
static void put_back(void)
{
    int change = python_wire == WIRE_TRIPPED ? 1 : python_generations[PY_YOUNG].count - kept.raised;
    int young = kept.counts[PY_YOUNG] + change;

    python_generations[PY_YOUNG].count = young > 0 ? young : 0;
    python_generations[PY_MIDDLE].count = kept.counts[PY_MIDDLE];
    python_generations[PY_OLD].count = kept.counts[PY_OLD];
    *callbacks() = kept.callbacks;
    if (python_wire == WIRE_VISITED) {
        struct py_link *ring = &python_generations[PY_YOUNG].containers;

        py_ring_merge(ring, &kept.young);
        py_ring_merge(&kept.young, ring);
        PY_FIELD(ssize_t, python_generations, PY_3_11_GC_YOUNG_COLLECTIONS)--;
    }
    if (python_wire != WIRE_SET)
        uncounted_end();
    python_wire = WIRE_AWAY;
}

/* The callbacks' arguments are no requests of the program's. */
static void trip(void)
{
    python_wire = WIRE_TRIPPED;
    python_trips++;
    uncounted_begin();
}

static void on_start(void)
{
    put_back();
    *python_collecting() = 0;
    python_visit(NULL);
    /* A codec for the script's name may have let another thread run. */
    if (python_wire == WIRE_SET)
        put_back();
    *python_collecting() = 1;

    uncounted_begin();
    displace(WIRE_VISITED, 0);
    py_ring_merge(&python_generations[PY_YOUNG].containers, &kept.young);
    calls_left = 0;
}

/* CPython goes on through whichever list it finds, by index. So the program's list comes back only
 * once the index is past its end. */
static void on_stop(void)
{
    if (calls_left == 0 && kept.callbacks->size > 1 && kept.callbacks->size <= CALLBACKS_LIMIT)
        calls_left = decoy.size = kept.callbacks->size;
    if (calls_left == 0 || --calls_left == 0)
        put_back();
}

static struct py_object *on_callback(struct py_object *self, struct py_object *const *arguments,
                                     size_t count, struct py_object *keywords)
{
    (void)arguments, (void)count, (void)keywords;
    if (python_wire == WIRE_TRIPPED)
        on_start();
    else if (python_wire == WIRE_VISITED)
        on_stop();
    python.Py_IncRef(self);
    return self;
}

void python_tripwire_check(void)
{
    bool is_set = python_wire == WIRE_SET, collecting = *python_collecting();

    /* A collection with no new container is the program's own gc.collect. Once tripped, the
     * collection is over here only if a callback failed for want of memory. */
    if (is_set && collecting && python_generations[PY_YOUNG].count > kept.raised)
        trip();
    else if (is_set || !collecting)
        put_back();
}

void python_tripwire_set(void)
{
    const struct py_generation *young = &python_generations[PY_YOUNG];

    /* A collection that CPython is about to run by itself keeps its place. */
    if (young->count >= young->threshold || gc_imports || python.PyErr_Occurred())
        return;
    if ((*callbacks())->size > CALLBACKS_LIMIT ||
        PY_FIELD(int, python_generations, PY_3_11_GC_DEBUG) & PY_3_11_DEBUG_STATS)
        return;
    displace(WIRE_SET, young->threshold);
}

/* Importing gc copies the list of callbacks into the module, which must not get the decoy. */
static int exec_gc_without_wire(struct py_object *module)
{
    if (python_wire == WIRE_SET)
        put_back();
    gc_imports++;

    int result = gc_exec(module);

    gc_imports--;
    return result;
}

void python_tripwire_start(void)
{
    struct py_module_definition *gc = (void *)python.PyInit_gc();

    if (gc_exec)
        return;
    for (struct py_module_slot *slot = gc->slots; slot->slot; slot++) {
        if (slot->slot == PY_3_11_MOD_EXEC) {
            gc_exec = slot->function;
            slot->function = exec_gc_without_wire;
        }
    }
    callback = (struct callable){{1, &callback_type}, on_callback};
    decoy.object.type = (*callbacks())->object.type;
    for (size_t i = 0; i < CALLBACKS_LIMIT; i++)
        decoy_items[i] = &callback.object;
}
