/* What is known of CPython's internals, version by version, from its Include/internal headers.
 * A version with no row here gets the public functions of api.h and nothing else. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_LAYOUT_H
#define GCSTRESS_COLLECTORS_PYTHON_LAYOUT_H

#include "collectors/python/api.h"

/* Offsets are in bytes. */
struct python_layout {
    unsigned minor, first_micro;
    bool free_threaded;
    bool incremental;          /* one old generation, which only a full collection empties */
    bool collects_in_requests; /* when it makes a container, not between instructions */

    unsigned thread_cframe; /* PyThreadState.cframe; 0 where the thread itself holds the frame */
    unsigned current_frame;
    unsigned frame_code, frame_previous, frame_owner; /* in _PyInterpreterFrame */
    unsigned frame_variables;                    /* localsplus; 0 where it is not safe to read */
    unsigned code_filename, code_variable_count; /* in PyCodeObject */
    unsigned ascii_data;                         /* the size of PyASCIIObject */

    /* In _gc_runtime_state, from its first generation. */
    unsigned gc_collecting;
    unsigned gc_long_lived; /* long_lived_total, which long_lived_pending follows */
};

/* NULL for an unknown version. */
extern HIDDEN const struct python_layout *python_layout;

/* Sets python_layout and py_types, and notes in the journal what this version leaves out. Takes the
 * loader's lock. */
void python_layout_choose(const struct module *home);

/* Whether the collector's generations may be read: the version is known and has the GIL. */
static inline bool python_has_generations(void)
{
    return python_layout && !python_layout->free_threaded;
}

#define PY_FIELD(type, base, offset) (*(type *)(void *)((char *)(base) + (offset)))

/* 3.11 to 3.15: owners from this one up mark the interpreter's own frames, which run no script. */
enum { PY_FRAME_OWNED_BY_THREAD = 0, PY_FRAME_OWNED_BY_INTERPRETER = 3 };

/* 3.11 to 3.15: the offset of a frame's prev_instr or instr_ptr. */
enum { PY_FRAME_INSTRUCTION = 56 };

/* 3.13 to 3.15 keep flags in the low bits of a frame's code and of a link between containers. */
enum { PY_POINTER_FLAGS = 3 };

/* 3.11 alone. */
enum {
    PY_3_11_CODE_INSTRUCTIONS = 184,
    PY_3_11_GC_DEBUG = -8,
    PY_3_11_GC_YOUNG_COLLECTIONS = 104,
    PY_3_11_GC_CALLBACKS = 192,
    PY_3_11_DEBUG_STATS = 1,
    PY_3_11_MOD_EXEC = 2,
    PY_3_11_STATIC_REFERENCES = 1 << 29, /* a static object's count stays above this */
};

/* The rest holds for 3.11 to 3.15 with the GIL. */

struct py_object {
    ssize_t references;
    struct py_type *type;
};

/* Negative for an immortal object. From 3.14, the upper half of the word holds flags. */
static inline int32_t py_references(const struct py_object *object)
{
    return (int32_t)object->references;
}

/* Offsets in bytes, where the name says nothing else. */
enum {
    PY_PREFIX_BYTES = 32, /* the most that stands before an object in its block */
    PY_THREAD_INTERPRETER = 16,
    PY_CODE_CONSTANTS = 24,
    PY_CODE_NAMES = 32,
    PY_STRING_STATE = 32,
    PY_STRING_INTERNED = 3, /* bits of that state */
    PY_STRING_COMPACT_ASCII = 3 << 5,
    PY_BUFFER_OBJECT_WORD = 1,
};

struct py_list {
    struct py_object object;
    ssize_t size;
    struct py_object **items;
    ssize_t allocated;
};

typedef int py_visit_fn(struct py_object *object, void *data);

/* PyTypeObject, with room for the fields that versions have appended. */
struct py_type {
    struct py_object object;
    ssize_t size;
    const char *name;
    ssize_t basic_size, item_size;
    void (*dealloc)(struct py_object *object);
    ssize_t vectorcall_offset;
    uintptr_t before_call[8];
    any_fn *call;
    uintptr_t before_flags[4];
    unsigned long flags;
    const char *help;
    int (*traverse)(struct py_object *object, py_visit_fn *visit, void *data);
    uintptr_t before_weak_list[2];
    ssize_t weak_list_offset;
    uintptr_t before_methods[2];
    const struct py_method *methods;
    const void *members;
    const struct py_property *properties;
    struct py_type *base;
    uintptr_t before_is_gc[8];
    any_fn *is_gc;
    uintptr_t before_finalize[7];
    any_fn *finalize;
    uintptr_t vectorcall;
    uintptr_t appended[2];
};

#define PY_TPFLAGS_HEAPTYPE (1UL << 9)
#define PY_TPFLAGS_HAVE_VECTORCALL (1UL << 11)
#define PY_TPFLAGS_READY (1UL << 12)
#define PY_TPFLAGS_HAVE_GC (1UL << 14)
#define PY_TPFLAGS_TYPE_SUBCLASS (1UL << 31)

extern HIDDEN struct py_types {
    struct py_type *tuple, *list, *dict, *number, *string, *type, *code, *function, *frame;
    struct py_type *generator, *coroutine, *async_generator;
} py_types;

/* PyGC_Head, which stands just before a container. */
struct py_link {
    struct py_link *next;
    uintptr_t previous; /* with flags */
};

struct py_generation {
    struct py_link containers; /* a ring */
    int threshold, count;
};
enum { PY_YOUNG, PY_MIDDLE, PY_OLD, PY_GENERATIONS };

/* PyModuleDef, PyMethodDef and PyModuleDef_Slot. */
struct py_module_definition {
    struct py_object object;
    uintptr_t before_methods[6];
    const struct py_method *methods;
    struct py_module_slot *slots;
};

struct py_method {
    const char *name;
    any_fn *function;
    int flags;
    const char *help;
};
enum { PY_METH_KEYWORDS = 2, PY_METH_NOARGS = 4, PY_METH_FASTCALL = 0x80, PY_METH_METHOD = 0x200 };

struct py_module_slot {
    int slot;
    int (*function)(struct py_object *module);
};

/* PyGetSetDef, PyType_Spec and PyType_Slot. */
struct py_property {
    const char *name;
    any_fn *get, *set;
    const char *help;
    void *closure;
};

struct py_type_spec {
    const char *name;
    int basic_size, item_size;
    unsigned flags;
    const struct py_type_slot *slots;
};

struct py_type_slot {
    int number;
    any_fn *value;
};

#endif
