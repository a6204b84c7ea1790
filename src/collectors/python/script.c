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

/* NULL for a file that is new, unless it may be learned, which allocates. */
static const struct file *file_of(const void *frame, bool may_learn)
{
    struct py_object *name = file_name_of(frame);
    struct file *file = &files[(uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILE_BITS)];

    if (file->name == name)
        return file;
    if (!may_learn)
        return NULL;
    python.Py_DecRef(file->name);
    python.Py_DecRef(file->encoded);
    python.Py_IncRef(name);
    *file = (struct file){name, python.PyUnicode_EncodeFSDefault(name), ORIGIN_LIBRARY};
    if (file->encoded)
        file->origin = origin_of(python.PyBytes_AsString(file->encoded));
    else
        python.PyErr_Clear();
    return file;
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

static struct finding find(const void *native)
{
    const void *frame = innermost_frame(python.PyThreadState_GetUnchecked()), *string = NULL;
    struct finding found = {0};
    bool importing = false;

    for (int depth = 0; frame && depth < FRAME_LIMIT;
         depth++, frame = PY_FIELD(const void *, frame, python_layout->frame_previous)) {
        if (!runs_script(frame))
            continue;

        const struct file *file = file_of(frame, true);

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

void python_script_locate(struct place *place)
{
    struct finding found = find(place->native);
    const struct file *file = found.frame ? file_of(found.frame, true) : NULL;

    place->loading = found.loading;
    if (file && file->encoded) {
        int line = line_of(found.frame);

        place->script = python.PyBytes_AsString(file->encoded);
        place->line = line == 0 ? 1 : line;
    }
}

uint64_t python_script_instruction(void)
{
    const void *frame = innermost_frame(python.PyThreadState_GetUnchecked());

    if (!frame || !runs_script(frame))
        return 0;

    const struct file *file = file_of(frame, false);

    if (file && (file->origin == ORIGIN_LIBRARY || file->origin == ORIGIN_IMPORTER))
        return 0;
    return PY_FIELD(uintptr_t, frame, PY_FRAME_INSTRUCTION);
}

void python_script_forget(void)
{
    memset(files, 0, sizeof files);
}
