#include "binding.h"

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyUnicode_FromString(lks_version());
}

static PyObject *parse_size(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text;
    uint64_t bytes;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    CALL_OR_RAISE(lks_parse_size(text, &bytes, &error));
    return PyLong_FromUnsignedLongLong(bytes);
}

static PyObject *option_is_secret(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *key;
    if (!PyArg_ParseTuple(arguments, "s", &key))
        return NULL;
    return PyBool_FromLong(lks_storage_option_is_secret(key));
}

static PyMethodDef module_functions[] = {
    {"option_is_secret", option_is_secret, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {"parse_size", parse_size, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "lakesift._native",
    .m_methods = module_functions,
};

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *const parts[] = {
        arrow_functions, cell_functions,  callback_functions, index_functions,  table_functions,
        query_functions, split_functions, write_functions,    upkeep_functions, NULL};
    PyObject *module = PyModule_Create(&definition);
    for (size_t part = 0; module && parts[part]; part++) {
        if (PyModule_AddFunctions(module, parts[part]) < 0)
            Py_CLEAR(module);
    }
    if (module && !add_constants(module))
        Py_CLEAR(module);
    return module;
}
