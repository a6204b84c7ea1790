/* The destructor releases its payload while the dying object is still tracked. */
#include <Python.h>

typedef struct {
    PyObject_HEAD PyObject *payload;
} Holder;

static int holder_traverse(Holder *self, visitproc visit, void *arg)
{
    Py_VISIT(self->payload);
    return 0;
}

static int holder_clear(Holder *self)
{
    Py_CLEAR(self->payload);
    return 0;
}

static void holder_dealloc(Holder *self)
{
#ifdef FIXED
    PyObject_GC_UnTrack(self);
#endif
    holder_clear(self);
    PyObject_GC_Del(self);
}

static PyTypeObject HolderType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ext.Holder",
    .tp_basicsize = sizeof(Holder),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)holder_traverse,
    .tp_clear = (inquiry)holder_clear,
    .tp_dealloc = (destructor)holder_dealloc,
};

static PyObject *hold(PyObject *module, PyObject *payload)
{
    Holder *self = PyObject_GC_New(Holder, &HolderType);
    if (!self)
        return NULL;
    Py_INCREF(payload);
    self->payload = payload;
    PyObject_GC_Track(self);
    return (PyObject *)self;
}

static PyMethodDef methods[] = {{"hold", hold, METH_O, NULL}, {NULL}};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext", NULL, -1, methods};

PyMODINIT_FUNC PyInit_ext(void)
{
    if (PyType_Ready(&HolderType) < 0)
        return NULL;
    return PyModule_Create(&module);
}
