/* The object is handed to the collector while its field still holds garbage. */
#include <Python.h>

typedef struct {
    PyObject_HEAD PyObject *items;
} Bag;

static int bag_traverse(Bag *self, visitproc visit, void *arg)
{
    Py_VISIT(self->items);
    return 0;
}

static void bag_dealloc(Bag *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->items);
    PyObject_GC_Del(self);
}

static PyTypeObject BagType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "ext.Bag",
    .tp_basicsize = sizeof(Bag),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)bag_traverse,
    .tp_dealloc = (destructor)bag_dealloc,
};

static PyObject *make_bag(PyObject *module, PyObject *iterable)
{
    Bag *self = PyObject_GC_New(Bag, &BagType);
    if (!self)
        return NULL;
#ifdef FIXED
    self->items = NULL;
#endif
    PyObject_GC_Track(self);
    self->items = PySequence_List(iterable);
    if (!self->items)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyMethodDef methods[] = {{"make_bag", make_bag, METH_O, NULL}, {NULL}};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext", NULL, -1, methods};

PyMODINIT_FUNC PyInit_ext(void)
{
    if (PyType_Ready(&BagType) < 0)
        return NULL;
    return PyModule_Create(&module);
}
