/* Dividing a query into blobs, and running one. */
#include "binding.h"

static PyObject *query_split(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    Py_ssize_t wanted;
    long long bytes;
    if (!PyArg_ParseTuple(arguments, "O&nL", query_argument, &query, &wanted, &bytes))
        return NULL;
    lks_split_options options = {.count = (size_t)wanted, .bytes = (uint64_t)bytes};
    lks_split *splits;
    size_t count;
    CALL_OR_RAISE(lks_query_split(query, &options, &splits, &count, &error));

    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t index = 0; list && index < count; index++) {
        const lks_split *split = &splits[index];
        PyObject *item =
            Py_BuildValue("y#KK", split->blob.data, (Py_ssize_t)split->blob.size,
                          (unsigned long long)split->rows, (unsigned long long)split->bytes);
        if (!item || PyList_SetItem(list, (Py_ssize_t)index, item) < 0)
            Py_CLEAR(list);
    }
    lks_free(splits);
    return list;
}

static PyObject *open_blob(lks_bytes blob, const string_list *columns,
                           const lks_table_options *options)
{
    lks_query *query;
    CALL_OR_RAISE(lks_split_open(&query, blob, columns->items, columns->count, options, &error));
    return query_to_python(query);
}

static PyObject *split_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table_options options = {0};
    string_list columns = {0}, storage = {0};
    const uint8_t *blob;
    Py_ssize_t size;
    int has_columns;
    PyObject *query = NULL;
    if (PyArg_ParseTuple(arguments, "O&y#pO&O&", context_argument, &options.context, &blob, &size,
                         &has_columns, strings_argument, &columns, strings_argument, &storage)) {
        options.storage_options = key_values(&storage, &options.storage_option_count);
        query = open_blob((lks_bytes){blob, (size_t)size},
                          has_columns ? &columns : &(string_list){0}, &options);
    }
    string_list_free(&columns);
    string_list_free(&storage);
    return query;
}

PyMethodDef split_functions[] = {
    {"query_split", query_split, METH_VARARGS, NULL},
    {"split_open", split_open, METH_VARARGS, NULL},
    {0},
};
