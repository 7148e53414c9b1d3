/* Writers. */
#include "binding.h"

#include <stdlib.h>

static const char writer_name[] = "lakesift.writer";
static const char buffer_path[] = "<buffer>";

typedef struct writer_handle {
    lks_writer *writer; /* NULL once closed */
    lks_store *memory;  /* when it writes to a buffer */
} writer_handle;

static void close_handle(writer_handle *handle)
{
    lks_writer_close(handle->writer);
    lks_store_close(handle->memory);
    *handle = (writer_handle){0};
}

static void destroy_writer(PyObject *capsule)
{
    writer_handle *handle = PyCapsule_GetPointer(capsule, writer_name);
    WITHOUT_GIL(close_handle(handle));
    free(handle);
}

static int writer_argument(PyObject *capsule, void *result)
{
    writer_handle *handle = *(writer_handle **)result = PyCapsule_GetPointer(capsule, writer_name);
    if (handle && !handle->writer)
        raise_error(&(lks_error){LKS_ERROR_ARGUMENT, "the writer is closed"});
    return handle && handle->writer;
}

static int stream_argument(PyObject *capsule, void *stream)
{
    return (*(void **)stream = PyCapsule_GetPointer(capsule, "arrow_array_stream")) != NULL;
}

static bool keep_going(void *thread, const lks_write_stats *stats)
{
    return check_signals(thread,
                         &(lks_stats){.rows_matched = stats->rows, .bytes_read = stats->bytes});
}

static PyObject *stream_schema(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    if (!stream_argument(capsule, (void *)&stream))
        return NULL;
    if (!stream->release)
        return raise_error(&(lks_error){LKS_ERROR_ARGUMENT, "the Arrow stream was already read"});
    int code;
    WITHOUT_GIL(code = stream->get_schema(stream, &schema));
    if (code == 0)
        return schema_to_python(&schema);
    lks_error error;
    const char *message = stream->get_last_error(stream);
    (void)lks_error_set(&error, LKS_ERROR_IO, message ? message : "the rows have no schema");
    return raise_error(&error);
}

static lks_status open_handle(writer_handle *handle, const char *uri,
                              const struct ArrowSchema *schema, lks_write_options *options,
                              lks_error *error)
{
    lks_status status = uri ? LKS_OK : lks_store_open_memory(&handle->memory, error);
    options->store = handle->memory;
    options->on_warning = note_warning;
    if (status == LKS_OK)
        status = lks_writer_open(&handle->writer, uri ? uri : buffer_path, schema, options, error);
    return status;
}

static PyObject *open_writer(PyObject *uri, PyObject *schema_capsule, lks_write_options *options)
{
    char *path = NULL;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(schema_capsule, "arrow_schema");
    if (!schema || (uri != Py_None && PyBytes_AsStringAndSize(uri, &path, NULL) < 0))
        return NULL;
    writer_handle *handle = calloc(1, sizeof *handle);
    PyObject *capsule =
        handle ? PyCapsule_New(handle, writer_name, destroy_writer) : PyErr_NoMemory();
    if (!capsule) {
        free(handle);
        return NULL;
    }
    lks_error error;
    lks_status status;
    WITHOUT_GIL(status = open_handle(handle, path, schema, options, &error));
    if (status == LKS_OK)
        return capsule;
    Py_DECREF(capsule);
    return raise_error(&error);
}

/* `settings` are the options that bear on a whole table. */
static PyObject *open_table_writer(PyObject *uri, PyObject *schema, PyObject *settings,
                                   lks_write_options *options)
{
    string_list properties = {0};
    lks_value_list params = {0};
    PyObject *encoded, *result = NULL;
    int is_dry_run, schema_mode;
    unsigned long long file_size;
    long long app_version;
    if (PyArg_ParseTuple(settings, "zKzOzpiO&zL", &options->table_format, &file_size,
                         &options->replace_where, &encoded, &options->time_zone, &is_dry_run,
                         &schema_mode, strings_argument, &properties, &options->app_id,
                         &app_version) &&
        values_from_python(encoded, &params)) {
        options->file_size = file_size;
        options->replace_where_params = params.items;
        options->replace_where_param_count = params.count;
        options->dry_run = is_dry_run;
        options->schema_mode = (lks_schema_mode)schema_mode;
        options->table_properties = key_values(&properties, &options->table_property_count);
        options->app_version = app_version;
        result = open_writer(uri, schema, options);
        values_free(&params);
    }
    string_list_free(&properties);
    return result;
}

static PyObject *writer_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    enum { PARTITION_BY, BLOOM, ENCODINGS, METADATA, STORAGE, LIST_COUNT };
    string_list lists[LIST_COUNT] = {0};
    lks_write_options options = {.on_progress = keep_going, .progress_argument = this_thread()};
    PyObject *schema, *uri, *settings, *result = NULL;
    int mode, copies_input, keeps_keys;
    unsigned long long group_rows, group_bytes, page_rows;
    if (PyArg_ParseTuple(arguments, "OpO&OiziKKKpO&O&dO&zO&O&O", &schema, &copies_input,
                         context_argument, &options.context, &uri, &mode, &options.compression,
                         &options.compression_level, &group_rows, &group_bytes, &page_rows,
                         &keeps_keys, strings_argument, &lists[PARTITION_BY], strings_argument,
                         &lists[BLOOM], &options.bloom_false_positives, strings_argument,
                         &lists[ENCODINGS], &options.sorted_by, strings_argument, &lists[METADATA],
                         strings_argument, &lists[STORAGE], &settings)) {
        options.copies_input = copies_input;
        options.mode = (lks_write_mode)mode;
        options.row_group_rows = group_rows;
        options.row_group_bytes = group_bytes;
        options.page_rows = page_rows;
        options.partition_by = keeps_keys ? NULL : lists[PARTITION_BY].items;
        options.partition_by_count = lists[PARTITION_BY].count;
        options.bloom = lists[BLOOM].items;
        options.bloom_count = lists[BLOOM].count;
        options.encodings = key_values(&lists[ENCODINGS], &options.encoding_count);
        options.metadata = key_values(&lists[METADATA], &options.metadata_count);
        options.storage_options = key_values(&lists[STORAGE], &options.storage_option_count);
        result = open_table_writer(uri, schema, settings, &options);
    }
    for (size_t i = 0; i < LIST_COUNT; i++)
        string_list_free(&lists[i]);
    return result;
}

static PyObject *writer_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    writer_handle *handle;
    struct ArrowArrayStream *stream;
    if (!PyArg_ParseTuple(arguments, "O&O&", writer_argument, &handle, stream_argument, &stream))
        return NULL;
    CALL_OR_RAISE(lks_writer_write_stream(handle->writer, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *writer_set_metadata(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    writer_handle *handle;
    const char *key, *text;
    if (!PyArg_ParseTuple(arguments, "O&ss", writer_argument, &handle, &key, &text))
        return NULL;
    CALL_OR_RAISE(lks_writer_set_metadata(handle->writer, key, text, &error));
    Py_RETURN_NONE;
}

static PyObject *writer_set_app_version(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    writer_handle *handle;
    long long number;
    if (!PyArg_ParseTuple(arguments, "O&L", writer_argument, &handle, &number))
        return NULL;
    CALL_OR_RAISE(lks_writer_set_app_version(handle->writer, number, &error));
    Py_RETURN_NONE;
}

static PyObject *call_writer(PyObject *capsule, lks_status (*call)(lks_writer *, lks_error *))
{
    writer_handle *handle;
    if (!writer_argument(capsule, (void *)&handle))
        return NULL;
    CALL_OR_RAISE(call(handle->writer, &error));
    Py_RETURN_NONE;
}

static PyObject *writer_end_row_group(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    return call_writer(capsule, lks_writer_end_row_group);
}

static PyObject *writer_commit(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    return call_writer(capsule, lks_writer_commit);
}

/* Returns the file's bytes when writing to a buffer, and otherwise None. */
static PyObject *writer_finish(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    writer_handle *handle;
    if (!writer_argument(capsule, (void *)&handle))
        return NULL;
    CALL_OR_RAISE(lks_writer_finish(handle->writer, &error));
    if (!handle->memory)
        Py_RETURN_NONE;
    const void *data;
    size_t size;
    CALL_OR_RAISE(lks_memory_store_get(handle->memory, buffer_path, &data, &size, &error));
    return PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
}

static PyObject *version_to_python(int64_t number)
{
    return number < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(number);
}

PyObject *write_stats_to_python(const lks_write_stats *stats)
{
    return Py_BuildValue(
        "{sKsKsKsKsKsKsKsNsNsK}", FIGURE(stats, rows), FIGURE(stats, bytes), FIGURE(stats, files),
        FIGURE(stats, row_groups), FIGURE(stats, rows_removed), FIGURE(stats, files_removed),
        FIGURE(stats, partitions_changed), "version", version_to_python(stats->version),
        "app_version", version_to_python(stats->app_version), FIGURE(stats, repeats));
}

static PyObject *writer_stats(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    writer_handle *handle = &(writer_handle){0};
    if (capsule != Py_None && !writer_argument(capsule, (void *)&handle))
        return NULL;
    lks_write_stats stats;
    lks_writer_stats(handle->writer, &stats);
    return write_stats_to_python(&stats);
}

static PyObject *writer_close(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    writer_handle *handle = PyCapsule_GetPointer(capsule, writer_name);
    if (!handle)
        return NULL;
    WITHOUT_GIL(close_handle(handle));
    Py_RETURN_NONE;
}

PyMethodDef write_functions[] = {
    {"stream_schema", stream_schema, METH_O, NULL},
    {"writer_new", writer_new, METH_VARARGS, NULL},
    {"writer_write", writer_write, METH_VARARGS, NULL},
    {"writer_set_metadata", writer_set_metadata, METH_VARARGS, NULL},
    {"writer_set_app_version", writer_set_app_version, METH_VARARGS, NULL},
    {"writer_end_row_group", writer_end_row_group, METH_O, NULL},
    {"writer_commit", writer_commit, METH_O, NULL},
    {"writer_finish", writer_finish, METH_O, NULL},
    {"writer_stats", writer_stats, METH_O, NULL},
    {"writer_close", writer_close, METH_O, NULL},
    {0},
};
