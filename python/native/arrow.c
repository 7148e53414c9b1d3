/* Schemas and streams as capsules of the Arrow PyCapsule interface. */
#include "binding.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void free_schema(struct ArrowSchema *schema)
{
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static void destroy_schema_capsule(PyObject *capsule)
{
    free_schema(PyCapsule_GetPointer(capsule, "arrow_schema"));
}

PyObject *schema_to_python(struct ArrowSchema *schema)
{
    struct ArrowSchema *moved = malloc(sizeof *moved);
    if (!moved) {
        schema->release(schema);
        return PyErr_NoMemory();
    }
    *moved = *schema;
    PyObject *capsule = PyCapsule_New(moved, "arrow_schema", destroy_schema_capsule);
    if (!capsule)
        free_schema(moved);
    return capsule;
}

static PyObject *describe_column(const struct ArrowSchema *column)
{
    char *type;
    CALL_OR_RAISE(lks_arrow_type_name(column, &type, &error));
    return Py_BuildValue("NN", text_to_python(column->name), take_text(type));
}

static PyObject *schema_columns(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    PyObject *columns = schema ? PyList_New((Py_ssize_t)schema->n_children) : NULL;
    for (Py_ssize_t index = 0; columns && index < schema->n_children; index++) {
        PyObject *column = describe_column(schema->children[index]);
        if (!column || PyList_SetItem(columns, index, column) < 0)
            Py_CLEAR(columns);
    }
    return columns;
}

static PyObject *take_sized_text(const char **at)
{
    int32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + (size_t)size;
    return PyUnicode_DecodeUTF8(*at - size, size, "surrogateescape");
}

/* Pairs of key and value. pyarrow gives only a dictionary, which loses repeated keys. */
static PyObject *schema_metadata(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (!schema || !schema->metadata)
        return schema ? PyList_New(0) : NULL;
    int32_t count;
    memcpy(&count, schema->metadata, sizeof count);
    const char *at = schema->metadata + sizeof count;
    PyObject *pairs = PyList_New(count);
    for (int32_t index = 0; pairs && index < count; index++) {
        PyObject *key = take_sized_text(&at);
        PyObject *pair = key ? Py_BuildValue("NN", key, take_sized_text(&at)) : NULL;
        if (!pair || PyList_SetItem(pairs, index, pair) < 0)
            Py_CLEAR(pairs);
    }
    return pairs;
}

/* A consumer turns a stream's failure into an exception of its own and keeps only the message. This
 * stream puts the class's name into the message, where lakesift.Error.find looks for it. */
typedef struct labelled_stream {
    struct ArrowArrayStream inner;
    struct ArrowSchema checked; /* if set, batches of this schema must suit Polars */
    char message[LKS_MESSAGE_SIZE + 64];
} labelled_stream;

/* A consumer may call with the GIL, which the threads that it then waits for may need. */
#define WHILE_OTHERS_RUN(statement)                                                         \
    do {                                                                                    \
        if (has_python_stores() && Py_IsInitialized() && PyGILState_GetThisThreadState()) { \
            PyGILState_STATE held = PyGILState_Ensure();                                    \
            WITHOUT_GIL(statement);                                                         \
            PyGILState_Release(held);                                                       \
        } else {                                                                            \
            statement;                                                                      \
        }                                                                                   \
    } while (0)

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    labelled_stream *self = stream->private_data;
    return self->inner.get_schema(&self->inner, schema);
}

static int check_batch(labelled_stream *self, struct ArrowArray *batch)
{
    for (int64_t index = 0; index < batch->n_children; index++) {
        const struct ArrowSchema *column = self->checked.children[index];
        const char *lost = lost_in_polars(column, batch->children[index], batch->offset,
                                          batch->offset + batch->length);
        if (lost) {
            (void)snprintf(self->message, sizeof self->message,
                           "lakesift.SchemaError: column \"%.200s\" holds %s, which Polars cannot "
                           "represent; use to_arrow(), or leave the column out",
                           column->name, lost);
            batch->release(batch);
            return EINVAL;
        }
    }
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    labelled_stream *self = stream->private_data;
    int code;
    WHILE_OTHERS_RUN(code = self->inner.get_next(&self->inner, batch));
    return code == 0 && batch->release && self->checked.release ? check_batch(self, batch) : code;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    labelled_stream *self = stream->private_data;
    lks_error error;
    lks_status status = lks_stream_error(&self->inner, &error);
    if (status == LKS_OK)
        return *self->message ? self->message : self->inner.get_last_error(&self->inner);
    (void)snprintf(self->message, sizeof self->message, "lakesift.%s: %s", error_class_name(status),
                   error.message);
    return self->message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    labelled_stream *self = stream->private_data;
    WHILE_OTHERS_RUN(self->inner.release(&self->inner));
    if (self->checked.release)
        self->checked.release(&self->checked);
    free(self);
    stream->release = NULL;
}

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release)
        WITHOUT_GIL(stream->release(stream));
    free(stream);
}

static void destroy_stream_capsule(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, "arrow_array_stream"));
}

PyObject *stream_to_python(struct ArrowArrayStream *stream)
{
    struct ArrowArrayStream *outer = malloc(sizeof *outer);
    labelled_stream *self = calloc(1, sizeof *self);
    if (!outer || !self) {
        free(outer);
        free(self);
        WITHOUT_GIL(stream->release(stream));
        return PyErr_NoMemory();
    }
    self->inner = *stream;
    *outer = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    PyObject *capsule = PyCapsule_New(outer, "arrow_array_stream", destroy_stream_capsule);
    if (!capsule)
        free_stream(outer);
    return capsule;
}

/* Returns NULL, having raised, unless the capsule is from `stream_to_python`. */
static struct ArrowArrayStream *own_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream || stream->release == release_stream)
        return stream;
    raise_error(&(lks_error){LKS_ERROR_ARGUMENT, "the Arrow stream is not lakesift's"});
    return NULL;
}

PyObject *raise_stream_error(struct ArrowArrayStream *stream)
{
    labelled_stream *self = stream->private_data;
    lks_error error;
    if (lks_stream_error(&self->inner, &error) == LKS_OK) /* then `check_batch` failed */
        (void)lks_error_set(&error, LKS_ERROR_SCHEMA,
                            self->message + strcspn(self->message, " ") + 1);
    return raise_error(&error);
}

static PyObject *stream_pandas_metadata(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    struct ArrowArrayStream *stream = own_stream(capsule);
    if (!stream)
        return NULL;
    labelled_stream *self = stream->private_data;
    char *text;
    CALL_OR_RAISE(lks_stream_pandas_metadata(&self->inner, &text, &error));
    return text ? take_text(text) : Py_NewRef(Py_None);
}

/* Makes a stream fail at a value that Polars would change. */
static PyObject *stream_check_for_polars(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    struct ArrowArrayStream *stream = own_stream(capsule);
    if (!stream)
        return NULL;
    labelled_stream *self = stream->private_data;
    if (!self->checked.release && get_schema(stream, &self->checked) != 0)
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

PyMethodDef arrow_functions[] = {
    {"schema_columns", schema_columns, METH_O, NULL},
    {"schema_metadata", schema_metadata, METH_O, NULL},
    {"stream_pandas_metadata", stream_pandas_metadata, METH_O, NULL},
    {"stream_check_for_polars", stream_check_for_polars, METH_O, NULL},
    {0},
};
