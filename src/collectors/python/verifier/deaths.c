#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/python/verifier/verifier.h"
#include "evidence/guard.h"

enum { RELEASES = 8 };

/* The latest objects whose last reference an extension released. One is freed only after the
 * objects that it held, which its tp_dealloc may release in turn. */
static THREAD_LOCAL struct release {
    const struct py_object *object;
    const void *caller;
} releases[RELEASES];

static struct release *release_of(const struct py_object *object)
{
    return &releases[(uintptr_t)object / sizeof *object % (RELEASES - 1)];
}

void python_on_release(struct call *call)
{
    const struct py_object *object = (const void *)call->arguments[0];

    extension_call_enter(call);
    *release_of(object) = (struct release){object, extension_call.address};
}

const void *python_releaser_of(const struct py_object *object)
{
    struct release *release = release_of(object);

    if (release->object != object)
        return NULL;
    release->object = NULL;
    return release->caller;
}

const void *python_latest_call(void)
{
    if (python_latest_function && (!extension_call.address || extension_call.tail_return))
        return (const char *)python_latest_function + 1;
    return extension_call.address ? extension_call.address : extension_call_returned;
}

trace_id python_trace_of_call(const void *address)
{
    struct module module;

    /* Of a tail call, only the module may be known. */
    if (!address || !module_at(address, &module) || (uintptr_t)address == module.start + 1)
        return NO_TRACE;
    return trace_of_place(&(struct place){.native = address});
}

/* Any other type may have died too, and the guess at an object's header may have been wrong. */
static const char *static_name_of(const struct py_type *type)
{
    struct module module;

    return module_at(type, &module) && type->object.type == py_types.type ? type->name : NULL;
}

const char *python_name_block(const void *block, size_t size)
{
    const struct py_object *object = python_dying_object((void *)block, size);

    return object ? static_name_of(object->type) : NULL;
}

void python_explain_death(struct fault *fault, const struct py_object *object,
                          const struct dead_block *dead)
{
    bool is_sure = false;
    trace_id blamed = python_blame_for(object, &is_sure);
    trace_id release = dead ? python_trace_of_call(dead->released_by) : NO_TRACE;
    trace_id use = python_trace_of_call(fault->signal ? extension_frame() : NULL);

    if (!object)
        return;
    if (dead && !fault->object.type)
        fault->object.type = static_name_of(dead->type);
    if (!fault->lost)
        fault->lost = release;
    if (is_sure || (blamed && !release)) {
        fault->class = FAULT_MISSING_REFERENCE;
        fault->detail = "was freed while a reference to it was left";
        fault->suspects[0] = blamed;
    } else if (release) {
        fault->class = FAULT_EXTRA_RELEASE;
        fault->suspects[0] = release;
        fault->suspects[1] = blamed;
    } else if (use) {
        fault->class = FAULT_DEAD_BORROW;
    } else {
        fault->class = FAULT_MISSING_REFERENCE;
        fault->detail = "was freed while a reference to it was left";
        fault->suspects[0] = python_trace_of_call(dead ? dead->call : NULL);
    }
}

/* An object that has left the quarantine's records is known only by a blame. */
static const struct py_object *blamed_object_in(const char *block)
{
    bool is_sure;

    for (size_t offset = 0; offset <= PY_PREFIX_BYTES; offset += sizeof(struct py_object))
        if (python_blame_for((const void *)(block + offset), &is_sure))
            return (const void *)(block + offset);
    return NULL;
}

void python_explain(struct fault *fault, const void *address)
{
    if (fault->signal)
        python_census_finish();
    if (fault->class == FAULT_CRASH && python_quarantine_traps(address)) {
        const struct dead_block *dead = python_quarantine_find_trapped(address);

        fault->class = FAULT_MISSING_REFERENCE;
        fault->detail = "was freed while a reference to it was left";
        python_explain_death(fault, dead ? dead->object : NULL, dead);
    } else if (fault->class == FAULT_USE_AFTER_FREE) {
        const char *block = (const char *)address - fault->offset;
        const struct dead_block *dead = guard_holds(block) ? python_quarantine_find(block) : NULL;

        python_explain_death(fault, dead ? dead->object : blamed_object_in(block), dead);
    }
}
