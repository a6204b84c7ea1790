#include "collectors/python/layout.h"

#include "journal/writer.h"
#include "platform/text.h"

static_assert(offsetof(struct py_type, dealloc) == 48, "tp_dealloc");
static_assert(offsetof(struct py_type, call) == 128, "tp_call");
static_assert(offsetof(struct py_type, flags) == 168, "tp_flags");
static_assert(offsetof(struct py_type, traverse) == 184, "tp_traverse");
static_assert(offsetof(struct py_type, weak_list_offset) == 208, "tp_weaklistoffset");
static_assert(offsetof(struct py_type, methods) == 232, "tp_methods");
static_assert(offsetof(struct py_type, is_gc) == 328, "tp_is_gc");
static_assert(offsetof(struct py_type, finalize) == 392, "tp_finalize");
static_assert(offsetof(struct py_module_definition, methods) == 64, "m_methods");

const struct python_layout *python_layout;
struct py_types py_types;

/* Of the rows that fit a version, the last holds. */
// clang-format off
static const struct python_layout layouts[] = {
    /* 3.11.0 releases a frame's variables while the frame is still the running one. */
    {.minor = 11, .collects_in_requests = true,
     .thread_cframe = 56, .current_frame = 8, .frame_code = 32, .frame_previous = 48,
     .frame_owner = 69, .code_filename = 112,
     .ascii_data = 48, .gc_collecting = 176, .gc_long_lived = 200},
    {.minor = 11, .first_micro = 1, .collects_in_requests = true,
     .thread_cframe = 56, .current_frame = 8, .frame_code = 32, .frame_previous = 48,
     .frame_owner = 69, .frame_variables = 72, .code_filename = 112, .code_variable_count = 76,
     .ascii_data = 48, .gc_collecting = 176, .gc_long_lived = 200},
    {.minor = 12,
     .thread_cframe = 56, .current_frame = 0, .frame_previous = 8,
     .frame_owner = 70, .frame_variables = 72, .code_filename = 112, .code_variable_count = 72,
     .ascii_data = 40, .gc_collecting = 176, .gc_long_lived = 200},
    {.minor = 13,
     .current_frame = 72, .frame_previous = 8,
     .frame_owner = 70, .frame_variables = 72, .code_filename = 112, .code_variable_count = 72,
     .ascii_data = 40, .gc_collecting = 176, .gc_long_lived = 200},
    {.minor = 14, .incremental = true,
     .current_frame = 72, .frame_previous = 8,
     .frame_owner = 74, .frame_variables = 80, .code_filename = 112, .code_variable_count = 72,
     .ascii_data = 40, .gc_collecting = 168},
    {.minor = 14, .first_micro = 5,
     .current_frame = 72, .frame_previous = 8,
     .frame_owner = 74, .frame_variables = 80, .code_filename = 112, .code_variable_count = 72,
     .ascii_data = 40, .gc_collecting = 168, .gc_long_lived = 216},
    {.minor = 15,
     .current_frame = 72, .frame_previous = 8,
     .frame_owner = 74, .frame_variables = 80, .code_filename = 112, .code_variable_count = 72,
     .ascii_data = 40, .gc_collecting = 104, .gc_long_lived = 144},

    {.minor = 13, .free_threaded = true,
     .current_frame = 72, .frame_previous = 8, .frame_owner = 70, .code_filename = 128},
    {.minor = 14, .free_threaded = true,
     .current_frame = 72, .frame_previous = 8, .frame_owner = 78, .code_filename = 128},
    {.minor = 15, .free_threaded = true,
     .current_frame = 72, .frame_previous = 8, .frame_owner = 78, .code_filename = 128},
};
// clang-format on

/* Py_Version, which is there from 3.11. */
struct version {
    unsigned major, minor, micro, level;
};
enum { LEVEL_CANDIDATE = 0xc }; /* alphas and betas, below it, still move their fields */

static struct version version_of(const struct module *home)
{
    const unsigned long *symbol = module_symbol(home, "Py_Version");
    unsigned packed = symbol ? (unsigned)*symbol : 0;

    return (struct version){packed >> 24, packed >> 16 & 0xff, packed >> 8 & 0xff,
                            packed >> 4 & 0xf};
}

static void note_unknown(struct version version)
{
    char buffer[256];
    struct text note = TEXT_IN(buffer);

    text_add(&note, "this build of Python ");
    if (version.major) {
        text_add_number(&note, version.major);
        text_add(&note, ".");
        text_add_number(&note, version.minor);
    } else {
        text_add(&note, "from before 3.11");
    }
    text_add(&note, " is an unknown version, so it runs only full collections, on its main thread"
                    " and between instructions, with no script lines and no poison in its objects");
    journal_note(buffer);
}

/* A program that embeds Python may hold the types itself, by copy relocation. */
static void find_types(void)
{
    py_types = (struct py_types){
        .tuple = symbol_first("PyTuple_Type"),
        .list = symbol_first("PyList_Type"),
        .dict = symbol_first("PyDict_Type"),
        .number = symbol_first("PyFloat_Type"),
        .string = symbol_first("PyUnicode_Type"),
        .type = symbol_first("PyType_Type"),
        .code = symbol_first("PyCode_Type"),
        .function = symbol_first("PyFunction_Type"),
        .frame = symbol_first("PyFrame_Type"),
        .generator = symbol_first("PyGen_Type"),
        .coroutine = symbol_first("PyCoro_Type"),
        .async_generator = symbol_first("PyAsyncGen_Type"),
    };
}

void python_layout_choose(const struct module *home)
{
    struct version version = version_of(home);
    bool free_threaded = module_symbol(home, "_Py_MergeZeroLocalRefcount") != NULL;
    /* Until 3.13, --with-trace-refs puts two more words before every object. */
    bool traces_references = version.minor < 13 && module_symbol(home, "_Py_ForgetReference");

    if (version.major == 3 && version.level >= LEVEL_CANDIDATE && !traces_references)
        for (const struct python_layout *row = layouts; row < layouts + COUNT_OF(layouts); row++)
            if (row->minor == version.minor && row->first_micro <= version.micro &&
                row->free_threaded == free_threaded)
                python_layout = row;

    find_types();
    if (!python_layout)
        note_unknown(version);
    else if (free_threaded)
        journal_note("free-threaded Python runs only full collections, on its main thread, with no"
                     " poison in its objects and no checks of their counts");
}
