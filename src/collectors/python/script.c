#include "collectors/python/script.h"

#include "collectors/python/layout.h"
#include "core/options.h"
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
    if (pattern_matches("<frozen *", path))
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

static const struct file *file_of(const void *frame)
{
    struct py_object *name =
        PY_FIELD(struct py_object *, code_of(frame), python_layout->code_filename);
    struct file *file = &files[(uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILE_BITS)];

    if (file->name == name)
        return file;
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

/* Below 1 for an instruction that the compiler made up. */
static int line_of(const void *frame)
{
    if (python.PyUnstable_InterpreterFrame_GetLine)
        return python.PyUnstable_InterpreterFrame_GetLine(frame);

    struct py_object *code = code_of(frame);
    const char *instruction = PY_FIELD(const char *, frame, PY_3_11_FRAME_INSTRUCTION);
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

static void name_frame(const void *frame, int line, struct place *place)
{
    const struct file *file = file_of(frame);

    if (file->encoded) {
        place->script = python.PyBytes_AsString(file->encoded);
        place->line = line > 0 ? line : 0;
    }
}

/* The standard library's extensions load as its scripts do. */
static bool may_be_under_test(const void *native)
{
    struct module module;

    return native && module_at(native, &module) && !strstr(module.path, "/lib-dynload/");
}

void python_script_locate(struct py_thread *thread, struct place *place)
{
    const void *frame = innermost_frame(thread), *string = NULL, *outermost = NULL;

    for (int depth = 0; frame && depth < FRAME_LIMIT;
         depth++, frame = PY_FIELD(const void *, frame, python_layout->frame_previous)) {
        if (PY_FIELD(char, frame, python_layout->frame_owner) >= PY_FRAME_OWNED_BY_INTERPRETER)
            continue;

        enum origin origin = file_of(frame)->origin;
        int line = origin == ORIGIN_USER ? line_of(frame) : 0;

        if (line > 0) {
            name_frame(frame, line, place);
            return;
        }
        if (origin == ORIGIN_IMPORTER && !place->loading && !may_be_under_test(place->native)) {
            place->loading = true;
            if (!options.loading.number)
                return;
        }
        if (origin == ORIGIN_STRING && !string)
            string = frame;
        outermost = frame;
    }
    if (string || outermost) {
        frame = string ? string : outermost;
        name_frame(frame, line_of(frame), place);
    } else {
        /* Python is still on its way to the script. */
        place->loading = !place->native;
    }
}

void python_script_forget(void)
{
    memset(files, 0, sizeof files);
}
