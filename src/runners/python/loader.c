/* Loads a Python plug-in when a module of its runner has been imported, and makes the functions
 * that read the collector's counters record a trait. */
#include "gcstress.h"
#include "platform/elf/hook.h"
#include "platform/elf/thunk.h"
#include "runners/plug_ins.h"
#include "runners/runners.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/types.h>

typedef struct object object;

/* From the stable ABI: PyMethodDef, two of its flags, and Py_file_input. */
struct method {
    const char *name;
    any_fn *function;
    int flags;
    const char *doc;
};
enum { METH_VARARGS = 0x1, METH_O = 0x8, FILE_INPUT = 257 };

static struct {
    object *PyBaseObject_Type, *PyCFunction_Type;
    int (*Py_AddPendingCall)(int (*run)(void *), void *data);
    int (*Py_AtExit)(void (*run)(void));
    object *(*Py_BuildValue)(const char *format, ...);
    object *(*Py_CompileString)(const char *source, const char *file, int start);
    void (*Py_DecRef)(object *value);
    int (*_PyArg_ParseTuple_SizeT)(object *arguments, const char *format, ...);
    object *(*PyCFunction_NewEx)(const struct method *method, object *self, object *module);
    object *(*PyDict_GetItemString)(object *dictionary, const char *key);
    void (*PyErr_Clear)(void);
    object *(*PyEval_EvalCode)(object *code, object *globals, object *locals);
    object *(*PyEval_GetBuiltins)(void);
    object *(*PyImport_GetModuleDict)(void);
    void *(*PyInterpreterState_Get)(void);
    void *(*PyInterpreterState_Main)(void);
    ssize_t (*PyLong_AsSsize_t)(object *number);
    object *(*PyObject_CallFunctionObjArgs)(object *function, ...);
    object *(*PyObject_GetAttrString)(object *value, const char *name);
    int (*PyObject_IsInstance)(object *value, object *type);
    int (*PyObject_SetAttrString)(object *value, const char *name, object *attribute);
    const char *(*PyUnicode_AsUTF8)(object *text);
} api;

static const struct binding needed[] = {
    BINDING(api, PyBaseObject_Type),
    BINDING(api, PyCFunction_Type),
    BINDING(api, Py_AddPendingCall),
    BINDING(api, Py_AtExit),
    BINDING(api, Py_BuildValue),
    BINDING(api, Py_CompileString),
    BINDING(api, Py_DecRef),
    BINDING(api, _PyArg_ParseTuple_SizeT),
    BINDING(api, PyCFunction_NewEx),
    BINDING(api, PyDict_GetItemString),
    BINDING(api, PyErr_Clear),
    BINDING(api, PyEval_EvalCode),
    BINDING(api, PyEval_GetBuiltins),
    BINDING(api, PyImport_GetModuleDict),
    BINDING(api, PyInterpreterState_Get),
    BINDING(api, PyInterpreterState_Main),
    BINDING(api, PyLong_AsSsize_t),
    BINDING(api, PyObject_CallFunctionObjArgs),
    BINDING(api, PyObject_GetAttrString),
    BINDING(api, PyObject_IsInstance),
    BINDING(api, PyObject_SetAttrString),
    BINDING(api, PyUnicode_AsUTF8),
};

enum { GC };
static struct plug_in {
    const char *runner, *module, *support, *source;
    object *globals;
} plug_ins[] = {
    [GC] = {"gc", "gc", "", .source = SOURCE_python_gc_readers},
    {"pytest", "_pytest.config", SOURCE_python_support, .source = SOURCE_python_pytest_runner},
    {"unittest", "unittest", SOURCE_python_support, .source = SOURCE_python_unittest_runner},
};

/* With no trait, the plug-in for gc decides. */
static struct reader {
    const char *module, *name;
    enum journal_trait trait;
    any_fn *original;
} readers[] = {
    {"gc", "collect", .trait = 0},
    {"gc", "get_count", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"gc", "get_objects", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"gc", "get_stats", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"resource", "getrusage", .trait = JOURNAL_MEASURES_MEMORY},
    {"sys", "getallocatedblocks", .trait = JOURNAL_MEASURES_MEMORY},
    {"_tracemalloc", "_get_traces", .trait = JOURNAL_MEASURES_MEMORY},
    {"_tracemalloc", "get_traced_memory", .trait = JOURNAL_MEASURES_MEMORY},
};

static object *load_unlocked;
static atomic_flag is_asked = ATOMIC_FLAG_INIT;

static any_fn *enter_reader(void *data, uintptr_t *arguments, const void *caller)
{
    const struct reader *reader = data;

    (void)arguments, (void)caller;
    if (reader->trait) {
        runner_add_trait(reader->trait);
    } else if (runner_sees_program() && plug_ins[GC].globals &&
               api.PyInterpreterState_Get() == api.PyInterpreterState_Main()) {
        object *judge = api.PyDict_GetItemString(plug_ins[GC].globals, "before_collect");

        api.Py_DecRef(judge ? api.PyObject_CallFunctionObjArgs(judge, NULL) : NULL);
        api.PyErr_Clear();
    }
    return reader->original;
}

/* The function stays the same object and allocates no more than before. In 3.11 to 3.15 its
 * PyMethodDef is the first field after the header, which is larger in a free-threaded build. */
static void wrap_reader(struct reader *reader, object *module)
{
    object *header = api.PyObject_GetAttrString(api.PyBaseObject_Type, "__basicsize__");
    object *function = header ? api.PyObject_GetAttrString(module, reader->name) : NULL;

    if (function && api.PyObject_IsInstance(function, api.PyCFunction_Type) == 1) {
        struct method *method =
            *(struct method **)((char *)function + api.PyLong_AsSsize_t(header));
        any_fn *thunk = thunk_new(enter_reader, reader);

        reader->original = method->function;
        if (thunk)
            method->function = thunk;
    }
    api.Py_DecRef(function);
    api.Py_DecRef(header);
    api.PyErr_Clear();
}

static object *request(object *self, object *arguments)
{
    char reply[RUNNER_REPLY_SIZE];
    const char *verb, *text = "";
    ssize_t length = 0;

    (void)self;
    if (!api._PyArg_ParseTuple_SizeT(arguments, "s|y#", &verb, &text, &length))
        return NULL;
    return api.Py_BuildValue("y", runner_request(verb, text, (size_t)length, reply));
}

/* Python and the collector take a file with such a name for a part of the interpreter. */
static bool evaluate(const char *source, object *globals)
{
    object *code = api.Py_CompileString(source, "<frozen gcstress>", FILE_INPUT);
    object *result = code ? api.PyEval_EvalCode(code, globals, globals) : NULL;

    api.Py_DecRef(result);
    api.Py_DecRef(code);
    return result != NULL;
}

/* A plug-in has globals but no module, so sys.modules does not show it. */
static void load(struct plug_in *plug_in, object *module)
{
    static const struct method bridge = {"request", (any_fn *)request, METH_VARARGS, NULL};

    plug_in->globals =
        api.Py_BuildValue("{sssssOsOsN}", "__name__", "gcstress", "RUNNER", plug_in->runner,
                          "__builtins__", api.PyEval_GetBuiltins(), "module", module, "request",
                          api.PyCFunction_NewEx(&bridge, NULL, NULL));
    if (!plug_in->globals || !evaluate(plug_in->support, plug_in->globals) ||
        !evaluate(plug_in->source, plug_in->globals)) {
        api.PyErr_Clear();
        runner_note_failure(plug_in->runner);
    }
}

static void notice(const char *name, object *module)
{
    gcstress_pause();
    for (struct reader *reader = readers; reader < readers + COUNT_OF(readers); reader++)
        if (!reader->original && strcmp(name, reader->module) == 0)
            wrap_reader(reader, module);
    for (struct plug_in *plug_in = plug_ins; plug_in < plug_ins + COUNT_OF(plug_ins); plug_in++)
        if (!plug_in->globals && strcmp(name, plug_in->module) == 0)
            load(plug_in, module);
    gcstress_resume();
}

/* Being written in C, this adds no frame to the traceback of an import that fails. */
static object *load_and_notice(object *self, object *spec)
{
    object *module = api.PyObject_CallFunctionObjArgs(load_unlocked, spec, NULL);

    (void)self;
    if (!module)
        return NULL;

    object *name = api.PyObject_GetAttrString(spec, "name");
    const char *text = name ? api.PyUnicode_AsUTF8(name) : NULL;

    if (text)
        notice(text, module);
    api.Py_DecRef(name);
    api.PyErr_Clear();
    return module;
}

/* A program that embeds Python may initialize it again. */
static void forget(void)
{
    for (struct plug_in *plug_in = plug_ins; plug_in < plug_ins + COUNT_OF(plug_ins); plug_in++)
        plug_in->globals = NULL;
    atomic_flag_clear(&is_asked);
}

/* In 3.11 to 3.15, every import statement runs its module through importlib's _load_unlocked. */
static int start(void *unused)
{
    static const struct method loader = {"_load_unlocked", (any_fn *)load_and_notice, METH_O, NULL};
    object *modules = api.PyImport_GetModuleDict();
    object *importlib = api.PyDict_GetItemString(modules, "_frozen_importlib");

    (void)unused;
    if (api.PyInterpreterState_Get() != api.PyInterpreterState_Main() || api.Py_AtExit(forget) != 0)
        return 0;
    gcstress_pause();
    load_unlocked = importlib ? api.PyObject_GetAttrString(importlib, loader.name) : NULL;

    object *wrapper = load_unlocked ? api.PyCFunction_NewEx(&loader, NULL, NULL) : NULL;

    if (!wrapper || api.PyObject_SetAttrString(importlib, loader.name, wrapper) != 0)
        runner_note_failure("Python");
    api.Py_DecRef(wrapper);
    api.PyErr_Clear();
    for (const struct reader *reader = readers; reader < readers + COUNT_OF(readers); reader++) {
        object *module = api.PyDict_GetItemString(modules, reader->module);

        if (module)
            notice(reader->module, module);
    }
    gcstress_resume();
    return 0;
}

/* Python lists a folder before it imports its first file. It does not hold the GIL there. */
static void start_soon(struct call *call)
{
    (void)call;
    if (!atomic_flag_test_and_set(&is_asked) && api.Py_AddPendingCall(start, NULL) != 0)
        atomic_flag_clear(&is_asked);
}

void python_runners_adopt(const struct module *module)
{
    static struct hook starter = {.name = "opendir", .on_entry = start_soon};

    if (!module_symbol(module, "Py_IsInitialized"))
        return;
    hooks_resolve(&starter, 1, NULL);
    if (module_bind(module, needed, COUNT_OF(needed)) || hooks_apply(&starter, 1, module) == 0)
        runner_note_failure("Python");
}
