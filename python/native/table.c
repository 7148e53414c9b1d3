/* Contexts and tables. */
#include "binding.h"

#include <stdlib.h>

static const char context_name[] = "lakesift.context";
static const char table_name[] = "lakesift.table";

int context_argument(PyObject *capsule, void *context)
{
    lks_context **result = (lks_context **)context;
    *result = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, context_name);
    return capsule == Py_None || *result != NULL;
}

int table_argument(PyObject *capsule, void *table)
{
    return (*(lks_table **)table = PyCapsule_GetPointer(capsule, table_name)) != NULL;
}

static void destroy_context(PyObject *capsule)
{
    lks_context *context = PyCapsule_GetPointer(capsule, context_name);
    WITHOUT_GIL(lks_context_close(context));
}

static void destroy_table(PyObject *capsule)
{
    lks_table *table = PyCapsule_GetPointer(capsule, table_name);
    WITHOUT_GIL(lks_table_close(table));
}

static PyObject *context_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_ssize_t threads;
    long long memory_limit;
    if (!PyArg_ParseTuple(arguments, "nL", &threads, &memory_limit))
        return NULL;

    lks_context_options options = {.threads = (size_t)threads,
                                   .memory_limit = (uint64_t)memory_limit};
    lks_context *context;
    CALL_OR_RAISE(lks_context_open(&context, &options, &error));
    context_take_callables(context);
    PyObject *capsule = PyCapsule_New(context, context_name, destroy_context);
    if (!capsule)
        lks_context_close(context);
    return capsule;
}

/* The last stream over the bytes may be released on any thread. */
static void release_view(void *view)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyBuffer_Release(view);
        PyGILState_Release(state);
    }
    free(view);
}

/* Takes over `view`. */
static lks_status open_view(lks_table **table, Py_buffer *view, lks_table_options options,
                            lks_error *error)
{
    static const char path[] = "<bytes>";
    lks_status status = lks_store_open_memory(&options.store, error);
    if (status != LKS_OK) {
        release_view(view);
        return status;
    }
    status = lks_memory_store_put(options.store, path, view->buf, (size_t)view->len, release_view,
                                  view, error);
    if (status == LKS_OK)
        status = lks_table_open(table, path, &options, error);
    lks_store_close(options.store);
    return status;
}

static PyObject *wrap_table(lks_table *table)
{
    PyObject *capsule = PyCapsule_New(table, table_name, destroy_table);
    if (!capsule)
        WITHOUT_GIL(lks_table_close(table));
    return capsule;
}

static PyObject *open_file_object(PyObject *reader, lks_table_options options)
{
    if (!file_store_open(&options.store, reader))
        return NULL;
    lks_table *table;
    lks_error error;
    lks_status status;
    WITHOUT_GIL(status = lks_table_open(&table, FILE_STORE_PATH, &options, &error));
    lks_store_close(options.store);
    return status == LKS_OK ? wrap_table(table) : raise_error(&error);
}

static PyObject *open_bytes(PyObject *source, const lks_table_options *options)
{
    if (PyTuple_Check(source))
        return open_file_object(source, *options);
    Py_buffer *view = malloc(sizeof *view);
    if (!view)
        return PyErr_NoMemory();
    if (PyObject_GetBuffer(source, view, PyBUF_SIMPLE) < 0) {
        free(view);
        return NULL;
    }
    lks_table *table;
    CALL_OR_RAISE(open_view(&table, view, *options, &error));
    return wrap_table(table);
}

static PyObject *open_uris(const string_list *uris, bool is_list, const lks_table_options *options)
{
    lks_table *table;
    CALL_OR_RAISE(is_list ? lks_table_open_files(&table, uris->items, uris->count, options, &error)
                          : lks_table_open(&table, uris->items[0], options, &error));
    return wrap_table(table);
}

static PyObject *open_catalog(const string_list *uris, PyObject *capsule,
                              const lks_table_options *options)
{
    struct ArrowArrayStream *files = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!files)
        return NULL;
    lks_table *table;
    CALL_OR_RAISE(lks_table_open_catalog(&table, uris->items[0], files, options, &error));
    return wrap_table(table);
}

static int schema_argument(PyObject *capsule, void *schema)
{
    const struct ArrowSchema **result = (const struct ArrowSchema **)schema;
    *result = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, "arrow_schema");
    return capsule == Py_None || *result != NULL;
}

/* A table is opened by one thread, and may be refreshed by another. */
static bool check_own_signals(void *Py_UNUSED(argument), const lks_stats *stats)
{
    return check_signals(this_thread(), stats);
}

/* `data` is None, a file's bytes or their reader, or the stream of a catalog's files. */
static PyObject *table_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table_options options = {.on_progress = check_own_signals};
    string_list uris = {0}, storage = {0}, index = {0}, properties = {0};
    lks_rest_catalog catalog = {0};
    PyObject *data, *table = NULL;
    int is_list, has_version, ignore_case, int96_nanoseconds;
    long long version, max_age_ms;
    if (PyArg_ParseTuple(arguments, "O&O&pOpLzO&zzppO&LO&zzzO&", context_argument, &options.context,
                         strings_argument, &uris, &is_list, &data, &has_version, &version,
                         &options.as_of, strings_argument, &index, &options.index_folder,
                         &options.partition_types, &ignore_case, &int96_nanoseconds,
                         strings_argument, &storage, &max_age_ms, schema_argument, &options.schema,
                         &options.time_zone, &options.ref, &catalog.uri, strings_argument,
                         &properties)) {
        catalog.properties = key_values(&properties, &catalog.property_count);
        options.catalog = catalog.uri ? &catalog : NULL;
        options.has_version = has_version;
        options.version = version;
        options.index_columns = index.items;
        options.index_column_count = index.count;
        options.ignore_case = ignore_case;
        options.int96_nanoseconds = int96_nanoseconds;
        options.storage_options = key_values(&storage, &options.storage_option_count);
        options.max_age_ms = (uint64_t)max_age_ms;
        table = data == Py_None   ? open_uris(&uris, is_list, &options)
                : uris.count == 0 ? open_bytes(data, &options)
                                  : open_catalog(&uris, data, &options);
    }
    string_list_free(&uris);
    string_list_free(&storage);
    string_list_free(&index);
    string_list_free(&properties);
    return table;
}

static PyObject *table_refresh(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_table *table;
    if (!table_argument(capsule, (void *)&table))
        return NULL;
    CALL_OR_RAISE(lks_table_refresh(table, &error));
    Py_RETURN_NONE;
}

static PyObject *table_schema(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_table *table;
    struct ArrowSchema schema;
    if (!table_argument(capsule, (void *)&table))
        return NULL;
    CALL_OR_RAISE(lks_table_schema(table, &schema, &error));
    return schema_to_python(&schema);
}

static lks_inspect_options heeding_python(void)
{
    return (lks_inspect_options){
        .on_progress = check_signals, .on_warning = note_warning, .argument = this_thread()};
}

static PyObject *table_inspect(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    const char *name;
    lks_inspect_options options = heeding_python();
    if (!PyArg_ParseTuple(arguments, "O&sz", table_argument, &table, &name, &options.where))
        return NULL;
    lks_view view = 0;
    while (lks_view_name(view) && strcmp(lks_view_name(view), name) != 0)
        view++;
    struct ArrowArrayStream stream;
    CALL_OR_RAISE(lks_table_inspect(table, view, &options, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *table_files(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    lks_inspect_options options = heeding_python();
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(arguments, "O&z", table_argument, &table, &options.where))
        return NULL;
    CALL_OR_RAISE(lks_table_files_with(table, &options, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *table_history(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_table *table;
    long long limit;
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(arguments, "O&L", table_argument, &table, &limit))
        return NULL;
    CALL_OR_RAISE(lks_table_history(table, (uint64_t)limit, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *table_version(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_table *table;
    if (!table_argument(capsule, (void *)&table))
        return NULL;
    int64_t version = lks_table_version(table);
    return version == -1 ? Py_NewRef(Py_None) : PyLong_FromLongLong(version);
}

static PyObject *table_schema_id(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_table *table;
    return table_argument(capsule, (void *)&table) ? PyLong_FromLong(lks_table_schema_id(table))
                                                   : NULL;
}

PyMethodDef table_functions[] = {
    {"table_files", table_files, METH_VARARGS, NULL},
    {"table_history", table_history, METH_VARARGS, NULL},
    {"table_version", table_version, METH_O, NULL},
    {"table_schema_id", table_schema_id, METH_O, NULL},
    {"table_inspect", table_inspect, METH_VARARGS, NULL},
    {"context_open", context_open, METH_VARARGS, NULL},
    {"table_open", table_open, METH_VARARGS, NULL},
    {"table_refresh", table_refresh, METH_O, NULL},
    {"table_schema", table_schema, METH_O, NULL},
    {0},
};
