/* Value indexes. */
#include "binding.h"

static PyObject *table_index(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    const char *column;
    int is_stored;
    if (!PyArg_ParseTuple(arguments, "O&sp", table_argument, &table, &column, &is_stored))
        return NULL;
    lks_index_options options = {.on_progress = check_signals, .progress_argument = this_thread()};
    lks_index_stats stats;
    CALL_OR_RAISE(is_stored ? lks_table_store_index(table, column, &options, &stats, &error)
                            : lks_table_build_index(table, column, &options, &stats, &error));
    return Py_BuildValue("{sKsKsKsK}", FIGURE(&stats, files), FIGURE(&stats, files_read),
                         FIGURE(&stats, rows), FIGURE(&stats, bytes));
}

static PyObject *table_remove_index(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    const char *column;
    if (!PyArg_ParseTuple(arguments, "O&s", table_argument, &table, &column))
        return NULL;
    CALL_OR_RAISE(lks_table_remove_index(table, column, &error));
    Py_RETURN_NONE;
}

PyMethodDef index_functions[] = {
    {"table_index", table_index, METH_VARARGS, NULL},
    {"table_remove_index", table_remove_index, METH_VARARGS, NULL},
    {0},
};
