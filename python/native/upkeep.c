/* Deleting, compacting and vacuuming. */
#include "binding.h"

static PyObject *query_upkeep(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    lks_upkeep_options options = {0};
    int deletes, is_dry_run;
    unsigned long long file_size;
    if (!PyArg_ParseTuple(arguments, "O&ppzK", query_argument, &query, &deletes, &is_dry_run,
                          &options.compression, &file_size))
        return NULL;
    options.dry_run = is_dry_run;
    options.file_size = file_size;
    lks_write_stats stats;
    CALL_OR_RAISE(
        (deletes ? lks_query_delete : lks_query_compact)(query, &options, &stats, &error));
    return write_stats_to_python(&stats);
}

static PyObject *table_vacuum(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    lks_upkeep_options options = {.on_progress = check_signals, .progress_argument = this_thread()};
    int is_dry_run, is_forced;
    if (!PyArg_ParseTuple(arguments, "O&zpp", table_argument, &table, &options.older_than,
                          &is_forced, &is_dry_run))
        return NULL;
    options.dry_run = is_dry_run;
    options.force = is_forced;
    lks_vacuum_stats stats;
    CALL_OR_RAISE(lks_table_vacuum(table, &options, &stats, &error));
    return Py_BuildValue("{sKsKsKsK}", FIGURE(&stats, files), FIGURE(&stats, bytes),
                         FIGURE(&stats, partitions), FIGURE(&stats, log_files));
}

PyMethodDef upkeep_functions[] = {
    {"query_upkeep", query_upkeep, METH_VARARGS, NULL},
    {"table_vacuum", table_vacuum, METH_VARARGS, NULL},
    {0},
};
