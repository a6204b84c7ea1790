/* A borrowed reference is held across a call during which a finalizer can run. */
#include <Python.h>

static PyObject *first_with(PyObject *module, PyObject *args)
{
    PyObject *list, *iterable, *first, *extras, *result;

    if (!PyArg_ParseTuple(args, "O!O", &PyList_Type, &list, &iterable))
        return NULL;
    if (!(first = PyList_GetItem(list, 0)))
        return NULL;
#ifdef FIXED
    Py_INCREF(first);
#endif
    extras = PySequence_List(iterable);
    result = extras ? Py_BuildValue("ON", first, extras) : NULL;
#ifdef FIXED
    Py_DECREF(first);
#endif
    return result;
}

static PyMethodDef methods[] = {{"first_with", first_with, METH_VARARGS, NULL}, {NULL}};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext", NULL, -1, methods};

PyMODINIT_FUNC PyInit_ext(void)
{
    return PyModule_Create(&module);
}
