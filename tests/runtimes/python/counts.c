/* Functions that break the rules for reference counts unless -DFIXED is given, and correct ones
 * that only look as if they did. */
#include <Python.h>

#ifdef FIXED
#define OWNED(object) Py_NewRef(object)
#else
#define OWNED(object) (object)
#endif

static PyObject *stolen(PyObject *module, PyObject *item)
{
    PyObject *tuple = PyTuple_New(1);

    if (tuple)
        PyTuple_SetItem(tuple, 0, OWNED(item));
    return tuple;
}

/* It calls nothing of Python's. */
static PyObject *identity(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return OWNED(arguments[0]);
}

static PyObject *release_values(PyObject *module, PyObject *dictionary)
{
    PyObject *key, *value;

    for (Py_ssize_t position = 0; PyDict_Next(dictionary, &position, &key, &value);)
        Py_DECREF(OWNED(value));
    Py_RETURN_NONE;
}

static PyObject *innocent(PyObject *module, PyObject *anything)
{
    return PyUnicode_FromFormat("innocent %p", anything);
}

typedef struct {
    PyObject_HEAD PyObject *owned, *borrowed;
} Pair;

static int pair_traverse(Pair *self, visitproc visit, void *arg)
{
    /* Harmless, and common in code that was copied from a heap type. */
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->owned);
#ifndef FIXED
    Py_VISIT(self->borrowed);
#endif
    return 0;
}

static void pair_dealloc(Pair *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->owned);
    Py_TYPE(self)->tp_free(self);
}

static PyTypeObject pair_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "counts.Pair",
    .tp_basicsize = sizeof(Pair),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)pair_traverse,
    .tp_dealloc = (destructor)pair_dealloc,
};

static PyObject *store(PyObject *module, PyObject *item)
{
    Pair *pair = (Pair *)PyType_GenericAlloc(&pair_type, 0);

    if (pair)
        pair->owned = OWNED(item);
    return (PyObject *)pair;
}

static PyObject *borrow(PyObject *module, PyObject *item)
{
    Pair *pair = (Pair *)PyType_GenericAlloc(&pair_type, 0);

    if (pair)
        pair->borrowed = item;
    return (PyObject *)pair;
}

/* These two are correct: the reference is owned by a variable that no census sees. */
static PyObject *hidden;

static PyObject *hide(PyObject *module, PyObject *item)
{
    Py_XSETREF(hidden, Py_NewRef(item));
    Py_RETURN_NONE;
}

static PyObject *give_back(PyObject *module, PyObject *unused)
{
    PyObject *item = hidden;

    hidden = NULL;
    return item;
}

static PyObject *write_after_free(PyObject *module, PyObject *unused)
{
    volatile char *block = PyMem_Malloc(40);

    PyMem_Free((void *)block);
    block[17] = 1;
    Py_RETURN_NONE;
}

static PyObject *free_twice(PyObject *module, PyObject *unused)
{
    void *block = PyMem_Malloc(40);

    PyMem_Free(block);
    PyMem_Free(block);
    Py_RETURN_NONE;
}

static PyObject *tail_call(PyObject *module, PyObject *function)
{
    return PyCallable_Check(function) ? PyObject_CallNoArgs(function) : NULL;
}

static PyObject *call_back(PyObject *module, PyObject *function)
{
    PyObject *result = PyObject_CallNoArgs(function);

    return result ? Py_BuildValue("(N)", result) : NULL;
}

static PyMethodDef methods[] = {
    {"stolen", stolen, METH_O},
    {"identity", (PyCFunction)identity, METH_FASTCALL},
    {"release_values", release_values, METH_O},
    {"innocent", innocent, METH_O},
    {"store", store, METH_O},
    {"borrow", borrow, METH_O},
    {"hide", hide, METH_O},
    {"give_back", give_back, METH_O},
    {"write_after_free", write_after_free, METH_NOARGS},
    {"free_twice", free_twice, METH_NOARGS},
    {"tail_call", tail_call, METH_O},
    {"call_back", call_back, METH_O},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "counts", NULL, -1, methods};

PyMODINIT_FUNC PyInit_counts(void)
{
    return PyType_Ready(&pair_type) == 0 ? PyModule_Create(&definition) : NULL;
}
