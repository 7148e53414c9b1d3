/* Strings and values between Python and the library. */
#include "binding.h"

PyObject *text_to_python(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *take_text(char *text)
{
    PyObject *result = text_to_python(text);
    lks_free(text);
    return result;
}

int strings_argument(PyObject *tuple, void *list)
{
    string_list *strings = list;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return 0;
    strings->items = (const char **)PyMem_Calloc((size_t)count + 1, sizeof *strings->items);
    if (!strings->items) {
        PyErr_NoMemory();
        return 0;
    }
    for (Py_ssize_t index = 0; index < count; index++) {
        PyObject *item = PyTuple_GetItem(tuple, index);
        if (!PyArg_Parse(item, PyBytes_Check(item) ? "y" : "s", &strings->items[index]))
            return 0;
    }
    strings->count = (size_t)count;
    return 1;
}

void string_list_free(string_list *list)
{
    PyMem_Free((void *)list->items);
    *list = (string_list){0};
}

/* A value that Python has no plain type for is the tuple (kind, its bytes as C lays them out). */
static bool packed_from_python(PyObject *tuple, lks_value *value)
{
    int kind;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(tuple, "iy#", &kind, &bytes, &size))
        return false;
    if ((size_t)size > sizeof value->as) {
        PyErr_SetString(PyExc_ValueError, "a packed value is too long");
        return false;
    }
    value->kind = (lks_value_kind)kind;
    memcpy(&value->as, bytes, (size_t)size);
    return true;
}

static bool value_from_python(PyObject *object, lks_value *value)
{
    Py_ssize_t size = 0;
    if (object == Py_None) {
        value->kind = LKS_VALUE_NULL;
    } else if (PyBool_Check(object)) {
        *value = (lks_value){LKS_VALUE_BOOL, .as.boolean = object == Py_True};
    } else if (PyLong_Check(object)) {
        *value = (lks_value){LKS_VALUE_INT, .as.integer = PyLong_AsLongLong(object)};
    } else if (PyFloat_Check(object)) {
        *value = (lks_value){LKS_VALUE_DOUBLE, .as.real = PyFloat_AsDouble(object)};
    } else if (PyUnicode_Check(object)) {
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        *value = (lks_value){LKS_VALUE_STRING, .as.string = {text, (size_t)size}};
    } else if (PyBytes_Check(object)) {
        lks_bytes bytes = {(const uint8_t *)PyBytes_AsString(object), (size_t)PyBytes_Size(object)};
        *value = (lks_value){LKS_VALUE_BYTES, .as.bytes = bytes};
    } else if (PyList_Check(object)) {
        value->kind = LKS_VALUE_LIST;
        return values_from_python(object, &value->as.list);
    } else {
        return packed_from_python(object, value);
    }
    return !PyErr_Occurred();
}

bool values_from_python(PyObject *list, lks_value_list *values)
{
    *values = (lks_value_list){0};
    Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return false;
    lks_value *items = PyMem_Calloc((size_t)count + 1, sizeof *items);
    if (!items) {
        PyErr_NoMemory();
        return false;
    }
    *values = (lks_value_list){items, (size_t)count};
    for (Py_ssize_t index = 0; index < count; index++) {
        if (!value_from_python(PyList_GetItem(list, index), &items[index])) {
            values_free(values);
            return false;
        }
    }
    return true;
}

void values_free(lks_value_list *values)
{
    lks_value *items = (lks_value *)values->items;
    for (size_t index = 0; index < values->count; index++) {
        if (items[index].kind == LKS_VALUE_LIST)
            values_free(&items[index].as.list);
    }
    PyMem_Free(items);
    *values = (lks_value_list){0};
}
