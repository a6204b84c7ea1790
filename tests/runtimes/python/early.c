/* Objects that are tracked while a field holds garbage, across calls that run no Python code. */
#include <Python.h>

typedef struct {
    PyObject_HEAD PyObject *field;
} Box;

static int box_traverse(Box *self, visitproc visit, void *arg)
{
    Py_VISIT(self->field);
    return 0;
}

static void box_dealloc(Box *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->field);
    PyObject_GC_Del(self);
}

/* An object with a finalizer is the kind that may be held back from a collection. */
static void box_finalize(PyObject *Py_UNUSED(self))
{
}

static PyTypeObject BoxType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "early.Box",
    .tp_basicsize = sizeof(Box),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)box_traverse,
    .tp_dealloc = (destructor)box_dealloc,
    .tp_finalize = box_finalize,
};

static PyObject *box_of(PyObject *(*make)(PyObject *), PyObject *argument)
{
    Box *self = PyObject_GC_New(Box, &BoxType);

    if (!self)
        return NULL;
    PyObject_GC_Track(self);
    self->field = make(argument);
    return (PyObject *)self;
}

static PyObject *new_list(PyObject *Py_UNUSED(object))
{
    return PyList_New(0);
}

static PyObject *new_text(PyObject *Py_UNUSED(object))
{
    return PyUnicode_FromString("no container");
}

static PyObject *call_repr(PyObject *object)
{
    return PyObject_Repr(object);
}

static PyObject *with_list(PyObject *Py_UNUSED(module), PyObject *object)
{
    return box_of(new_list, object);
}

static PyObject *with_text(PyObject *Py_UNUSED(module), PyObject *object)
{
    return box_of(new_text, object);
}

static PyObject *with_repr(PyObject *Py_UNUSED(module), PyObject *object)
{
    return box_of(call_repr, object);
}

/* No fault: it passes a place of each kind while its exception is set. */
static PyObject *with_error(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyErr_SetString(PyExc_KeyError, "on its way");
    Py_XDECREF(PyList_New(0));
    PyErr_CheckSignals();
    return NULL;
}

static PyMethodDef methods[] = {
    {"with_list", with_list, METH_O, NULL},
    {"with_text", with_text, METH_O, NULL},
    {"with_repr", with_repr, METH_O, NULL},
    {"with_error", with_error, METH_NOARGS, NULL},
    {NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "early", NULL, -1, methods};

PyMODINIT_FUNC PyInit_early(void)
{
    if (PyType_Ready(&BoxType) < 0)
        return NULL;
    /* The one legal place that a version has, whichever it is. */
    Py_XDECREF(PyObject_Repr(PyList_New(0)));
    return PyModule_Create(&module);
}
