/* The functions that CPython exports, under their own names. Its types stay opaque. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_API_H
#define GCSTRESS_COLLECTORS_PYTHON_API_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

#include <sys/types.h>

struct py_object;
struct py_interpreter;
struct py_thread;

/* PyMemAllocatorEx and PyMemAllocatorDomain. */
struct py_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};
enum py_domain { PY_DOMAIN_MEM = 1, PY_DOMAIN_OBJ = 2 };

typedef int py_pending_fn(void *data);

struct python_api {
    /* Public, so any version may be asked for them. */
    int (*Py_IsInitialized)(void);
    int (*Py_AtExit)(void (*function)(void));
    int (*Py_AddPendingCall)(py_pending_fn *function, void *data);
    void (*Py_IncRef)(struct py_object *object);
    void (*Py_DecRef)(struct py_object *object);
    void (*PyMem_GetAllocator)(enum py_domain domain, struct py_allocator *allocator);
    void (*PyMem_SetAllocator)(enum py_domain domain, struct py_allocator *allocator);
    struct py_interpreter *(*PyInterpreterState_Main)(void);
    struct py_interpreter *(*PyThreadState_GetInterpreter)(struct py_thread *thread);
    struct py_thread *(*PyThreadState_GetUnchecked)(void);
    struct py_thread *(*PyGILState_GetThisThreadState)(void);
    struct py_object *(*PyEval_GetGlobals)(void);
    struct py_object *(*PyErr_Occurred)(void);
    void (*PyErr_Clear)(void);
    struct py_object *(*PyList_New)(ssize_t size);
    int (*PyList_Append)(struct py_object *list, struct py_object *item);
    int (*PyDict_Next)(struct py_object *dictionary, ssize_t *position, struct py_object **key,
                       struct py_object **value);
    struct py_object *(*PyLong_FromLong)(long number);
    struct py_object *(*PyUnicode_EncodeFSDefault)(struct py_object *text);
    const char *(*PyBytes_AsString)(struct py_object *bytes);
    int (*PyCode_Addr2Line)(struct py_object *code, int offset);
    ssize_t (*PyGC_Collect)(void);
    int (*PyGC_IsEnabled)(void);
    int (*PyGC_Enable)(void);
    int (*PyGC_Disable)(void);

    /* Private or unstable, so only for a version with a layout. NULL where it has none. */
    const char *(*_PyMem_GetCurrentAllocatorName)(void);
    ssize_t (*_Py_GetAllocatedBlocks)(void);
    int (*_PyEval_AddPendingCall)(struct py_interpreter *interpreter, py_pending_fn *function,
                                  void *data, int main_thread_only);
    int (*PyUnstable_InterpreterFrame_GetLine)(const void *frame);
    struct py_object *(*PyInit_gc)(void);
};

extern HIDDEN struct python_api python;

/* Returns the name of a public function that is missing, or NULL. */
const char *python_bind(const struct module *home);

#endif
