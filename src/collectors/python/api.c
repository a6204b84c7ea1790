#include "collectors/python/api.h"

struct python_api python;

static const struct binding needed[] = {
    BINDING(python, Py_IsInitialized),
    BINDING(python, Py_AtExit),
    BINDING(python, Py_AddPendingCall),
    BINDING(python, Py_IncRef),
    BINDING(python, Py_DecRef),
    BINDING(python, PyMem_GetAllocator),
    BINDING(python, PyMem_SetAllocator),
    BINDING(python, PyInterpreterState_Main),
    BINDING(python, PyThreadState_GetInterpreter),
    BINDING(python, PyGILState_GetThisThreadState),
    BINDING(python, PyEval_GetGlobals),
    BINDING(python, PyErr_Occurred),
    BINDING(python, PyErr_Clear),
    BINDING(python, PyList_New),
    BINDING(python, PyList_Append),
    BINDING(python, PyDict_Next),
    BINDING(python, PyLong_FromLong),
    BINDING(python, PyUnicode_EncodeFSDefault),
    BINDING(python, PyBytes_AsString),
    BINDING(python, PyCode_Addr2Line),
    BINDING(python, PyGC_Collect),
    BINDING(python, PyGC_IsEnabled),
    BINDING(python, PyGC_Enable),
    BINDING(python, PyGC_Disable),
};

static const struct binding optional[] = {
    BINDING(python, _PyMem_GetCurrentAllocatorName),
    BINDING(python, _Py_GetAllocatedBlocks),
    BINDING(python, _PyEval_AddPendingCall),
    BINDING(python, PyUnstable_InterpreterFrame_GetLine),
    BINDING(python, PyInit_gc),
};

static const struct binding current_thread = BINDING(python, PyThreadState_GetUnchecked);
static const struct binding current_thread_before_3_13 = {"_PyThreadState_UncheckedGet",
                                                          &python.PyThreadState_GetUnchecked};

const char *python_bind(const struct module *home)
{
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        module_bind(home, &optional[i], 1);
    if (module_bind(home, &current_thread, 1) && module_bind(home, &current_thread_before_3_13, 1))
        return current_thread.name;
    return module_bind(home, needed, COUNT_OF(needed));
}
