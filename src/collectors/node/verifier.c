/* Under STRESS_VERIFY=full, tells which function of an addon kept a pointer or a weak reference for
 * too long. A hook runs before its function, so these call a getter once more to see its result. */
#include "evidence/verifier.h"

#include "collectors/borrowing.h"
#include "collectors/node/addons.h"
#include "evidence/guard.h"
#include "platform/text.h"

#include <string.h>

/* Stands for each getter. Only napi_get_typedarray_info has a seventh argument, which may be NULL.
 */
typedef uintptr_t getter_fn(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                            void *);

enum { IN_RESULT = -1 };

static const struct getter {
    const char *prefix;
    int argument; /* through which it stores the pointer, or IN_RESULT */
    const char *type;
} getters[] = {
    {"napi_get_buffer_info", 2, "Buffer"},
    {"napi_get_arraybuffer_info", 2, "ArrayBuffer"},
    {"napi_get_dataview_info", 3, "DataView"},
    {"napi_get_typedarray_info", 4, "typed array"},
    {"napi_get_value_external", 2, "external"},
    {"napi_unwrap", 2, "wrapped object"},
    {"_ZN4node6Buffer4DataE", IN_RESULT, "Buffer"},
    {"_ZNK2v811ArrayBuffer4DataE", IN_RESULT, "ArrayBuffer"},
    {"_ZNK2v812BackingStore4DataE", IN_RESULT, "ArrayBuffer"},
};

/* If this thread's latest call of Node-API found a reference dead: where that was made. */
static THREAD_LOCAL trace_id dead_reference;

static uintptr_t call_early(const struct call *call)
{
    const uintptr_t *given = call->arguments;

    return ((getter_fn *)call->hook->original)(given[0], given[1], given[2], given[3], given[4],
                                               given[5], NULL);
}

static void note_pointer(const struct call *call, const struct getter *getter)
{
    uintptr_t result = call_early(call);

    if (getter->argument == IN_RESULT)
        borrowing_note((void *)result, getter->type);
    else if ((int)result == NAPI_OK && call->arguments[getter->argument])
        borrowing_note(*(void **)call->arguments[getter->argument], getter->type);
}

/* A napi_ref is a block from operator new. */
static void note_reference(const struct call *call)
{
    struct guarded_block reference;

    if ((int)call_early(call) == NAPI_OK && !*(void **)call->arguments[2] &&
        guard_find((void *)call->arguments[1], &reference))
        dead_reference = reference.made;
}

static bool is_given_null_value(const struct call *call)
{
    static const char *const on_a_value[] = {"napi_get_",    "napi_set_",   "napi_has_",
                                             "napi_coerce_", "napi_unwrap", "napi_new_instance"};
    const char *name = call->hook->name;

    if (starts_with(name, "napi_call_function"))
        return !call->arguments[1] || !call->arguments[2];
    if (starts_with(name, "napi_make_callback"))
        return !call->arguments[2] || !call->arguments[3];
    for (size_t i = 0; i < COUNT_OF(on_a_value); i++)
        if (starts_with(name, on_a_value[i]))
            return !call->arguments[1];
    return false;
}

void node_verify_call(struct call *call)
{
    const char *name = call->hook->name;

    if (!verifying_fully())
        return;
    if (starts_with(name, "napi_get_reference_value")) {
        note_reference(call);
        return;
    }
    if (dead_reference != NO_TRACE && is_given_null_value(call))
        fault_report(&(struct fault){.class = FAULT_DEAD_WEAK_REFERENCE,
                                     .object = {"napi_ref", dead_reference},
                                     .used = trace_here(),
                                     .detail = name});
    dead_reference = NO_TRACE;
    if (strcmp(name, "napi_wrap") == 0)
        borrowing_note((void *)call->arguments[2], "wrapped object");
    for (const struct getter *getter = getters; getter < getters + COUNT_OF(getters); getter++)
        if (starts_with(name, getter->prefix))
            note_pointer(call, getter);
}

static void explain(struct fault *fault, const void *address)
{
    if (borrowing_explain(fault, address))
        fault->class = FAULT_UNREFERENCED_OBJECT;
}

void node_verifier_attach(void)
{
    static const struct verifier verifier = {.locate = node_script_recall, .explain = explain};

    verifier_attach(&verifier);
}
