#include "collectors/python/container_hook.h"

#include "collectors/python/generations.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/ring.h"
#include "core/thread.h"

typedef struct py_object *vectorcall_fn(struct py_object *self, struct py_object *const *arguments,
                                        size_t count, struct py_object *keywords);

enum { CALLBACKS_LIMIT = 64 };

enum container_hook_state python_container_hook;
unsigned python_container_hook_calls;

/* The state of the collector that the hook has replaced. */
static struct {
    int counts[PY_GENERATIONS];
    int raised; /* the young count that the hook has set */
    struct py_list *callbacks;
    struct py_link young;
} saved = {.young = {&saved.young, (uintptr_t)&saved.young}};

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

static struct py_object *own_callback_items[CALLBACKS_LIMIT];
static struct py_list own_callbacks = {.object.references = 1, .items = own_callback_items};
static ssize_t calls_left;

static int (*gc_exec)(struct py_object *module);
static unsigned gc_imports;

static struct py_list **callbacks(void)
{
    return &PY_FIELD(struct py_list *, python_generations, PY_3_11_GC_CALLBACKS);
}

static void replace_gc_state(enum container_hook_state state, int young_count)
{
    for (int i = 0; i < PY_GENERATIONS; i++) {
        saved.counts[i] = python_generations[i].count;
        python_generations[i].count = 0;
    }
    python_generations[PY_YOUNG].count = saved.raised = young_count;
    saved.callbacks = *callbacks();
    own_callbacks.size = 1;
    *callbacks() = &own_callbacks;
    python_container_hook = state;
}

/* The young count keeps the containers that came and went meanwhile, but for the argument of the
 * first callback, whose death falls in the empty collection and is lost. */
static void disarm(void)
{
    int change =
        python_container_hook == HOOK_FIRED ? 1 : python_generations[PY_YOUNG].count - saved.raised;
    int young = saved.counts[PY_YOUNG] + change;

    python_generations[PY_YOUNG].count = young > 0 ? young : 0;
    python_generations[PY_MIDDLE].count = saved.counts[PY_MIDDLE];
    python_generations[PY_OLD].count = saved.counts[PY_OLD];
    *callbacks() = saved.callbacks;
    if (python_container_hook == HOOK_VISITED) {
        struct py_link *ring = &python_generations[PY_YOUNG].containers;

        py_ring_merge(ring, &saved.young);
        py_ring_merge(&saved.young, ring);
        PY_FIELD(ssize_t, python_generations, PY_3_11_GC_YOUNG_COLLECTIONS)--;
    }
    if (python_container_hook != HOOK_ARMED)
        uncounted_end();
    python_container_hook = HOOK_OFF;
}

/* The callbacks' arguments are no requests of the program's. */
static void fire(void)
{
    python_container_hook = HOOK_FIRED;
    python_container_hook_calls++;
    uncounted_begin();
}

static void on_start(void)
{
    disarm();
    *python_collecting() = 0;
    python_visit(NULL);
    /* A codec for the script's name may have let another thread run. */
    if (python_container_hook == HOOK_ARMED)
        disarm();
    *python_collecting() = 1;

    uncounted_begin();
    replace_gc_state(HOOK_VISITED, 0);
    py_ring_merge(&python_generations[PY_YOUNG].containers, &saved.young);
    calls_left = 0;
}

/* CPython goes on through whichever list it finds, by index. So the program's list comes back only
 * once the index is past its end. */
static void on_stop(void)
{
    if (calls_left == 0 && saved.callbacks->size > 1 && saved.callbacks->size <= CALLBACKS_LIMIT)
        calls_left = own_callbacks.size = saved.callbacks->size;
    if (calls_left == 0 || --calls_left == 0)
        disarm();
}

static struct py_object *on_callback(struct py_object *self, struct py_object *const *arguments,
                                     size_t count, struct py_object *keywords)
{
    (void)arguments, (void)count, (void)keywords;
    if (python_container_hook == HOOK_FIRED)
        on_start();
    else if (python_container_hook == HOOK_VISITED)
        on_stop();
    python.Py_IncRef(self);
    return self;
}

void python_container_hook_check(void)
{
    bool is_armed = python_container_hook == HOOK_ARMED, collecting = *python_collecting();

    /* A collection with no new container is the program's own gc.collect. Once the hook has fired,
     * the collection is over here only if a callback failed for want of memory. */
    if (is_armed && collecting && python_generations[PY_YOUNG].count > saved.raised)
        fire();
    else if (is_armed || !collecting)
        disarm();
}

void python_container_hook_arm(void)
{
    const struct py_generation *young = &python_generations[PY_YOUNG];

    /* A collection that CPython is about to run by itself keeps its place. */
    if (young->count >= young->threshold || gc_imports || python.PyErr_Occurred())
        return;
    if ((*callbacks())->size > CALLBACKS_LIMIT ||
        PY_FIELD(int, python_generations, PY_3_11_GC_DEBUG) & PY_3_11_DEBUG_STATS)
        return;
    replace_gc_state(HOOK_ARMED, young->threshold);
}

/* Importing gc copies the list of callbacks into the module, which must not get ours.
 */
static int exec_gc_unhooked(struct py_object *module)
{
    if (python_container_hook == HOOK_ARMED)
        disarm();
    gc_imports++;

    int result = gc_exec(module);

    gc_imports--;
    return result;
}

void python_container_hook_start(void)
{
    struct py_module_definition *gc = (void *)python.PyInit_gc();

    if (gc_exec)
        return;
    for (struct py_module_slot *slot = gc->slots; slot->slot; slot++) {
        if (slot->slot == PY_3_11_MOD_EXEC) {
            gc_exec = slot->function;
            slot->function = exec_gc_unhooked;
        }
    }
    callback = (struct callable){{1, &callback_type}, on_callback};
    own_callbacks.object.type = (*callbacks())->object.type;
    for (size_t i = 0; i < CALLBACKS_LIMIT; i++)
        own_callback_items[i] = &callback.object;
}
