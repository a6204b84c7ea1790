/* As an extension defines its types and modules, their methods and slots are replaced by wrappers
 * that audit calls. Slots that code is known to compare by address, such as tp_dealloc, stay. */
#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/verifier/verifier.h"
#include "core/patterns.h"
#include "core/test.h"
#include "core/thread.h"
#include "platform/elf/thunk.h"

#include <string.h>

enum {
    WRAPPER_LIMIT = 2048,
    AUDITS_PER_TEST = 256, /* of one function */
    AUDIT_LIMIT = 200000,
    URGING_AUDITS = 4, /* of one function in one test may ask for a census */
};

/* The low bits say which arguments are objects. */
enum signature {
    TAKES_SELF = 1,
    TAKES_TWO = 3,
    TAKES_THREE = 7,
    TAKES_INDEX_AND_VALUE = 5,
    TAKES_VECTOR = 1 << 5, /* its second and third arguments are an array and its length */
    RETURNS_OBJECT = 1 << 6,
    FILLS_BUFFER = 1 << 7, /* its second argument is a Py_buffer, which gets a reference */
};

/* 3.11 to 3.15: a slot's number in a PyType_Spec, and its word in the type or in a table of it. */
enum { IN_TYPE = 0, IN_NUMBER = 12, IN_SEQUENCE, IN_MAPPING, IN_BUFFER = 20 };
enum { SLOT_METHODS = 64, SLOT_GETSET = 73 };
// clang-format off
static const struct slot {
    unsigned char number, table, word, signature;
} slots[] = {
    {66, IN_TYPE, 11, TAKES_SELF | RETURNS_OBJECT},   /* tp_repr */
    {50, IN_TYPE, 16, TAKES_THREE | RETURNS_OBJECT},  /* tp_call */
    {70, IN_TYPE, 17, TAKES_SELF | RETURNS_OBJECT},   /* tp_str */
    {58, IN_TYPE, 18, TAKES_TWO | RETURNS_OBJECT},    /* tp_getattro */
    {69, IN_TYPE, 19, TAKES_THREE},                   /* tp_setattro */
    {67, IN_TYPE, 25, TAKES_TWO | RETURNS_OBJECT},    /* tp_richcompare */
    {62, IN_TYPE, 27, TAKES_SELF | RETURNS_OBJECT},   /* tp_iter */
    {63, IN_TYPE, 28, TAKES_SELF | RETURNS_OBJECT},   /* tp_iternext */
    {54, IN_TYPE, 34, TAKES_THREE | RETURNS_OBJECT},  /* tp_descr_get */
    {60, IN_TYPE, 37, TAKES_THREE},                   /* tp_init */
    {65, IN_TYPE, 39, TAKES_THREE | RETURNS_OBJECT},  /* tp_new */
    {14, IN_NUMBER, 19, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_add */
    {23, IN_NUMBER, 20, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_subtract */
    {18, IN_NUMBER, 21, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_multiply */
    {17, IN_NUMBER, 24, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_lshift */
    {22, IN_NUMBER, 25, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_rshift */
    {15, IN_NUMBER, 26, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_and */
    {24, IN_NUMBER, 27, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_xor */
    {19, IN_NUMBER, 28, TAKES_TWO | RETURNS_OBJECT},  /* nb_inplace_or */
    {40, IN_SEQUENCE, 1, TAKES_TWO | RETURNS_OBJECT}, /* sq_concat */
    {44, IN_SEQUENCE, 3, TAKES_SELF | RETURNS_OBJECT}, /* sq_item */
    {39, IN_SEQUENCE, 5, TAKES_INDEX_AND_VALUE},      /* sq_ass_item */
    {42, IN_SEQUENCE, 8, TAKES_TWO | RETURNS_OBJECT}, /* sq_inplace_concat */
    {43, IN_SEQUENCE, 9, TAKES_SELF | RETURNS_OBJECT}, /* sq_inplace_repeat */
    {5, IN_MAPPING, 1, TAKES_TWO | RETURNS_OBJECT},   /* mp_subscript */
    {3, IN_MAPPING, 2, TAKES_THREE},                  /* mp_ass_subscript */
    {1, IN_BUFFER, 0, TAKES_SELF | FILLS_BUFFER},     /* bf_getbuffer */
};
// clang-format on

/* A function keeps one wrapper, since CPython compares slots with one another. */
static struct wrapper {
    any_fn *function, *entry;
    unsigned signature;
    unsigned tests, audits; /* test_changes, and how many calls were audited since */
} wrappers[WRAPPER_LIMIT];
static size_t wrapper_count;

static THREAD_LOCAL struct wrapper *entering;
THREAD_LOCAL const void *python_latest_function;

typedef uintptr_t wrapped_fn(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static void list_arguments(struct audited_call *call, unsigned signature, const uintptr_t *words)
{
    for (size_t i = 0; i < 3; i++)
        if (signature & 1u << i)
            call->arguments[call->count++] = (struct py_object *)words[i];
    for (size_t i = 0; signature & TAKES_VECTOR && i < words[2]; i++)
        if (call->count < COUNT_OF(call->arguments))
            call->arguments[call->count++] = ((struct py_object **)words[1])[i];
}

static bool deserves_audit(struct wrapper *wrapper)
{
    static unsigned audits;
    unsigned tests = atomic_load_explicit(&test_changes, memory_order_relaxed);

    if (wrapper->tests != tests) {
        wrapper->tests = tests;
        wrapper->audits = test_current().is_wanted ? 0 : AUDITS_PER_TEST;
    }
    /* Once the limit is reached, each function still gets its first calls in each test. */
    if (wrapper->audits >= (audits < AUDIT_LIMIT ? AUDITS_PER_TEST : URGING_AUDITS))
        return false;
    wrapper->audits++;
    audits++;
    return true;
}

static struct py_object *result_of(unsigned signature, uintptr_t returned, uintptr_t second)
{
    if (signature & FILLS_BUFFER && (int)returned == 0 && second)
        return ((struct py_object **)second)[PY_BUFFER_OBJECT_WORD];
    return signature & RETURNS_OBJECT ? (struct py_object *)returned : NULL;
}

/* No slot takes more than five arguments, or any that is not a word. */
static uintptr_t run_wrapped(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e)
{
    struct wrapper *wrapper = entering;
    struct audited_call call = {.function = (const void *)wrapper->function};
    bool is_audited = false;

    uncounted_begin();
    if (python_runs_here() && deserves_audit(wrapper)) {
        list_arguments(&call, wrapper->signature, (const uintptr_t[]){a, b, c});
        is_audited = python_audit_before(&call);
    }
    uncounted_end();
    python_latest_function = call.function;

    uintptr_t returned = ((wrapped_fn *)wrapper->function)(a, b, c, d, e);

    python_latest_function = call.function;
    if (is_audited) {
        uncounted_begin();
        python_audit_after(&call, result_of(wrapper->signature, returned, b),
                           wrapper->audits <= URGING_AUDITS);
        uncounted_end();
    }
    return returned;
}

static any_fn *enter(void *wrapper, uintptr_t *arguments, const void *caller)
{
    (void)arguments, (void)caller;
    entering = wrapper;
    return (any_fn *)run_wrapped;
}

static struct wrapper *wrapper_for(any_fn *function, unsigned signature)
{
    struct wrapper *wrapper = wrappers;

    for (; wrapper < wrappers + wrapper_count; wrapper++) {
        if (wrapper->function == function) {
            wrapper->signature &= signature; /* what holds for every use of it */
            return wrapper;
        }
    }
    if (wrapper_count == WRAPPER_LIMIT)
        return NULL;
    *wrapper = (struct wrapper){function, thunk_new(enter, wrapper), signature, 0, 0};
    return wrapper->entry ? &wrappers[wrapper_count++] : NULL;
}

static void wrap(any_fn *const *word, unsigned signature)
{
    struct module module;

    if (!extension_holds((const void *)*word) || !module_at((const void *)*word, &module) ||
        (options.focus.text && !patterns_match_file(options.focus.text, module.name, module.path)))
        return;

    const struct wrapper *wrapper = wrapper_for(*word, signature);

    if (wrapper && module_at(word, &module))
        module_patch(&module, (uintptr_t *)word, (uintptr_t)wrapper->entry);
    else if (wrapper)
        *(any_fn **)word = wrapper->entry;
}

static unsigned signature_of(const struct py_method *method)
{
    if (method->flags & (PY_METH_METHOD | PY_METH_NOARGS))
        return TAKES_SELF;
    if (method->flags & PY_METH_FASTCALL)
        return TAKES_SELF | TAKES_VECTOR;
    return method->flags & PY_METH_KEYWORDS ? TAKES_THREE : TAKES_TWO;
}

static void wrap_methods(const struct py_method *method)
{
    for (; method && method->name; method++)
        wrap(&method->function, signature_of(method) | RETURNS_OBJECT);
}

static void wrap_properties(const struct py_property *property)
{
    for (; property && property->name; property++) {
        wrap(&property->get, TAKES_SELF | RETURNS_OBJECT);
        wrap(&property->set, TAKES_TWO);
    }
}

static void wrap_static_type(const void *definition)
{
    const struct py_type *type = definition;

    /* What a ready type has inherited or handed down no longer follows its slots. */
    if (type->flags & PY_TPFLAGS_READY)
        return;
    for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++) {
        any_fn *const *table =
            slot->table == IN_TYPE ? definition : ((void *const *)definition)[slot->table];

        if (table)
            wrap(&table[slot->word], slot->signature);
    }
    wrap_methods(type->methods);
    wrap_properties(type->properties);
}

static void wrap_type_spec(const void *definition)
{
    const struct py_type_spec *spec = definition;

    for (const struct py_type_slot *given = spec->slots; given && given->number; given++) {
        if (given->number == SLOT_METHODS)
            wrap_methods((const void *)given->value);
        if (given->number == SLOT_GETSET)
            wrap_properties((const void *)given->value);
        for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++)
            if (slot->number == given->number)
                wrap(&given->value, slot->signature);
    }
}

static void wrap_module(const void *definition)
{
    wrap_methods(((const struct py_module_definition *)definition)->methods);
}

static const struct definer {
    const char *name;
    size_t argument;
    void (*wrap)(const void *definition);
} definers[] = {
    {"PyType_Ready", 0, wrap_static_type},
    {"PyModule_AddType", 1, wrap_static_type},
    {"PyType_FromSpec", 0, wrap_type_spec},
    {"PyType_FromSpecWithBases", 0, wrap_type_spec},
    {"PyType_FromModuleAndSpec", 1, wrap_type_spec},
    {"PyType_FromMetaclass", 2, wrap_type_spec},
    {"PyModule_Create2", 0, wrap_module},
    {"PyModuleDef_Init", 0, wrap_module},
};

static void on_definition(struct call *call)
{
    const struct definer *definer = &definers[call->hook->data];
    const void *definition = (const void *)call->arguments[definer->argument];

    extension_call_enter(call);
    if (definition && python_is_main())
        definer->wrap(definition);
}

void python_wrappers_choose(struct hook *hook)
{
    for (size_t i = 0; i < COUNT_OF(definers); i++) {
        if (strcmp(hook->name, definers[i].name) == 0) {
            hook->on_entry = on_definition;
            hook->data = i;
        }
    }
}
