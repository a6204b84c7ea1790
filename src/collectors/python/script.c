#include "collectors/python/script.h"

#include "collectors/collector.h"
#include "collectors/python/layout.h"
#include "core/options.h"
#include "platform/map.h"
#include "platform/process.h"
#include "platform/text.h"

#include <string.h>

enum origin {
    ORIGIN_USER,
    ORIGIN_LIBRARY,
    ORIGIN_IMPORTER,
    ORIGIN_STRING, /* -c, standard input, or what a library gave to exec */
};

/* What a code object's file name says. The references keep the key from being reused. */
struct file {
    struct py_object *name, *encoded;
    const char *path; /* or NULL */
    enum origin origin;
};

enum {
    FILE_BITS = 9,
    FRAME_LIMIT = 256, /* so that deep recursion in a library does not slow every visit */
};

static struct file files[1 << FILE_BITS];

static bool is_installed(const char *path)
{
    return strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
           strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

/* As pytest and unittest name them. */
static bool is_test(const char *path)
{
    return pattern_matches("test_*.py", path_name(path)) ||
           pattern_matches("*_test.py", path_name(path));
}

static enum origin origin_of(const char *path)
{
    if (pattern_matches("<frozen importlib._bootstrap*", path) ||
        strcmp(path, "<frozen zipimport>") == 0)
        return ORIGIN_IMPORTER;
    /* From 3.13, the interpreter has a frame of its own behind a class's __init__. */
    if (pattern_matches("<frozen *", path) || strcmp(path, "__init__") == 0)
        return ORIGIN_LIBRARY;
    if (path[0] == '<' || path[0] == '\0')
        return ORIGIN_STRING;
    return is_installed(path) && !is_test(path) ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static struct py_object *code_of(const void *frame)
{
    uintptr_t code = PY_FIELD(uintptr_t, frame, python_layout->frame_code);

    return (struct py_object *)(code & ~(uintptr_t)PY_POINTER_FLAGS);
}

static struct py_object *file_name_of(const void *frame)
{
    return PY_FIELD(struct py_object *, code_of(frame), python_layout->code_filename);
}

static struct file *entry_for(const struct py_object *name)
{
    return &files[(uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILE_BITS)];
}

/* May allocate. */
static const struct file *learn_file(const void *frame)
{
    struct py_object *name = file_name_of(frame);
    struct file *file = entry_for(name);

    if (file->name == name)
        return file;
    python.Py_DecRef(file->name);
    python.Py_DecRef(file->encoded);
    python.Py_IncRef(name);
    /* The allocator may glance at the entry meanwhile. */
    *file = (struct file){0};

    struct py_object *encoded = python.PyUnicode_EncodeFSDefault(name);
    const char *path = encoded ? python.PyBytes_AsString(encoded) : NULL;

    if (!encoded)
        python.PyErr_Clear();
    *file = (struct file){name, encoded, path, path ? origin_of(path) : ORIGIN_LIBRARY};
    return file;
}

/* Never allocates, so a file that is new has a path only if its name is ASCII. */
static const struct file *glance_at_file(const void *frame)
{
    static struct file unlearned;
    struct py_object *name = file_name_of(frame);

    if (entry_for(name)->name == name)
        return entry_for(name);
    unlearned = (struct file){.origin = ORIGIN_LIBRARY};
    if ((PY_FIELD(unsigned, name, PY_STRING_STATE) & PY_STRING_COMPACT_ASCII) ==
        PY_STRING_COMPACT_ASCII) {
        unlearned.path = (const char *)name + python_layout->ascii_data;
        unlearned.origin = origin_of(unlearned.path);
    }
    return &unlearned;
}

/* 0 at the start of a module, and -1 for an instruction that the compiler made up. */
static int line_of(const void *frame)
{
    if (python.PyUnstable_InterpreterFrame_GetLine)
        return python.PyUnstable_InterpreterFrame_GetLine(frame);

    struct py_object *code = code_of(frame);
    const char *instruction = PY_FIELD(const char *, frame, PY_FRAME_INSTRUCTION);
    const char *first = (const char *)code + PY_3_11_CODE_INSTRUCTIONS;

    return python.PyCode_Addr2Line(code, (int)(instruction - first));
}

static const void *innermost_frame(struct py_thread *thread)
{
    const void *holder = thread;

    if (python_layout->thread_cframe)
        holder = PY_FIELD(const void *, thread, python_layout->thread_cframe);
    return PY_FIELD(const void *, holder, python_layout->current_frame);
}

bool python_is_standard(const struct module *extension)
{
    return strstr(extension->path, "/lib-dynload/") != NULL;
}

static bool runs_script(const void *frame)
{
    return PY_FIELD(char, frame, python_layout->frame_owner) < PY_FRAME_OWNED_BY_INTERPRETER;
}

/* The standard library's extensions load as its scripts do. */
static bool may_be_under_test(const void *native)
{
    struct module module;

    return native && module_at(native, &module) && !python_is_standard(&module);
}

/* The frame that names the place. There is none while Python boots, and none is looked for where
 * loading is left alone. */
struct finding {
    const void *frame;
    bool loading;
};

static struct finding find(const void *native, const struct file *(*look_up)(const void *frame))
{
    const void *frame = innermost_frame(python.PyThreadState_GetUnchecked()), *string = NULL;
    struct finding found = {0};
    bool importing = false;

    for (int depth = 0; frame && depth < FRAME_LIMIT;
         depth++, frame = PY_FIELD(const void *, frame, python_layout->frame_previous)) {
        if (!runs_script(frame))
            continue;

        const struct file *file = look_up(frame);

        if (file->origin == ORIGIN_IMPORTER && !importing) {
            importing = true;
            found.loading = !may_be_under_test(native);
            if (found.loading && !options.loading.number)
                return (struct finding){.loading = true};
        }
        /* Strings are the user's script only if the program began with one. */
        if (file->origin == ORIGIN_STRING && !string)
            string = frame;
        found.frame = file->origin == ORIGIN_STRING ? string : frame;
        if (file->origin == ORIGIN_USER)
            break;
    }
    found.loading |= !found.frame && !native;
    return found;
}

static void locate(struct place *place, const struct file *(*look_up)(const void *frame))
{
    struct finding found = find(place->native, look_up);

    place->loading = found.loading;
    if (found.frame && (place->script = look_up(found.frame)->path)) {
        int line = line_of(found.frame);

        place->line = line == 0 ? 1 : line;
    }
}

void python_script_locate(struct place *place)
{
    locate(place, learn_file);
}

void python_script_glance(struct place *place)
{
    locate(place, glance_at_file);
}

void python_script_visit_variables(py_visit_fn *visit)
{
    const void *frame = innermost_frame(python.PyThreadState_GetUnchecked());

    for (; frame && python_layout->frame_variables;
         frame = PY_FIELD(const void *, frame, python_layout->frame_previous)) {
        if (PY_FIELD(char, frame, python_layout->frame_owner) != PY_FRAME_OWNED_BY_THREAD)
            continue;

        const uintptr_t *variables = &PY_FIELD(uintptr_t, frame, python_layout->frame_variables);
        int count = PY_FIELD(int, code_of(frame), python_layout->code_variable_count);

        /* From 3.14, a flag marks a reference that is borrowed, or is no object at all. */
        for (int i = 0; i < count; i++)
            if (variables[i] && !(variables[i] & PY_POINTER_FLAGS))
                visit((struct py_object *)variables[i], NULL);
    }
}

uint64_t python_script_instruction(void)
{
    const void *frame = innermost_frame(python.PyThreadState_GetUnchecked());

    if (!frame || !runs_script(frame))
        return 0;

    const struct py_object *name = file_name_of(frame);
    const struct file *file = entry_for(name);

    if (file->name == name && (file->origin == ORIGIN_LIBRARY || file->origin == ORIGIN_IMPORTER))
        return 0;
    return PY_FIELD(uintptr_t, frame, PY_FRAME_INSTRUCTION);
}

void python_script_forget(void)
{
    memset(files, 0, sizeof files);
}
