/* Schemas and streams as capsules of the Arrow PyCapsule interface. */
#include "binding.h"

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

PyMethodDef arrow_functions[] = {
    {"schema_columns", schema_columns, METH_O, NULL},
    {0},
};

/* A consumer turns a stream's failure into an exception of its own and keeps only the message. This
 * stream puts the class's name into the message, where lakesift.Error.find looks for it. */
typedef struct labelled_stream {
    struct ArrowArrayStream inner;
    char message[LKS_MESSAGE_SIZE + 64];
} labelled_stream;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    labelled_stream *self = stream->private_data;
    return self->inner.get_schema(&self->inner, schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    labelled_stream *self = stream->private_data;
    return self->inner.get_next(&self->inner, batch);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    labelled_stream *self = stream->private_data;
    lks_error error;
    lks_status status = lks_stream_error(&self->inner, &error);
    if (status == LKS_OK)
        return self->inner.get_last_error(&self->inner);
    (void)snprintf(self->message, sizeof self->message, "lakesift.%s: %s", error_class_name(status),
                   error.message);
    return self->message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    labelled_stream *self = stream->private_data;
    self->inner.release(&self->inner);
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
    labelled_stream *self = malloc(sizeof *self);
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
