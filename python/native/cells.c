/* Reading a stream with no other Python package: batch by batch, or its first rows as text. */
#include "binding.h"

#include <stdlib.h>

static PyObject *cell_to_python(lks_context *context, const struct ArrowSchema *column,
                                const struct ArrowArray *array, size_t row)
{
    char *text;
    size_t size;
    lks_error error;
    if (lks_arrow_cell_text(context, column, array, row, &text, &size, &error) != LKS_OK)
        return raise_error(&error);
    PyObject *cell =
        text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace") : Py_NewRef(Py_None);
    lks_free(text);
    return cell;
}

static bool add_row(PyObject *rows, lks_context *context, const struct ArrowSchema *schema,
                    const struct ArrowArray *batch, int64_t row)
{
    PyObject *cells = PyList_New((Py_ssize_t)batch->n_children);
    for (Py_ssize_t index = 0; cells && index < batch->n_children; index++) {
        PyObject *cell = cell_to_python(context, schema->children[index], batch->children[index],
                                        (size_t)(batch->offset + row));
        if (!cell || PyList_SetItem(cells, index, cell) < 0)
            Py_CLEAR(cells);
    }
    bool is_added = cells && PyList_Append(rows, cells) == 0;
    Py_XDECREF(cells);
    return is_added;
}

static PyObject *next_batch(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    int code;
    WITHOUT_GIL(code = stream->get_next(stream, batch));
    return code == 0 ? Py_None : raise_stream_error(stream);
}

/* Returns a list for each of the first `most` rows, of text or None. */
static PyObject *stream_cells(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_context *context;
    PyObject *stream_capsule, *schema_capsule;
    Py_ssize_t most;
    if (!PyArg_ParseTuple(arguments, "O&OOn", context_argument, &context, &stream_capsule,
                          &schema_capsule, &most))
        return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(stream_capsule, "arrow_array_stream");
    struct ArrowSchema *schema =
        stream ? PyCapsule_GetPointer(schema_capsule, "arrow_schema") : NULL;
    PyObject *rows = schema ? PyList_New(0) : NULL;
    while (rows && PyList_Size(rows) < most) {
        struct ArrowArray batch = {0};
        if (!next_batch(stream, &batch))
            Py_CLEAR(rows);
        if (!batch.release)
            break;
        for (int64_t row = 0; rows && row < batch.length && PyList_Size(rows) < most; row++) {
            if (!add_row(rows, context, schema, &batch, row))
                Py_CLEAR(rows);
        }
        batch.release(&batch);
    }
    return rows;
}

static void free_batch(struct ArrowArray *batch)
{
    if (batch->release)
        batch->release(batch);
    free(batch);
}

static void destroy_batch_capsule(PyObject *capsule)
{
    free_batch(PyCapsule_GetPointer(capsule, "arrow_array"));
}

/* Returns the capsule of the next batch, or None at the end. */
static PyObject *stream_next(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream)
        return NULL;
    struct ArrowArray *batch = calloc(1, sizeof *batch);
    if (!batch)
        return PyErr_NoMemory();
    PyObject *result = next_batch(stream, batch);
    if (result && batch->release)
        result = PyCapsule_New(batch, "arrow_array", destroy_batch_capsule);
    if (!result || result == Py_None)
        free_batch(batch);
    return result == Py_None ? Py_NewRef(Py_None) : result;
}

PyMethodDef cell_functions[] = {
    {"stream_next", stream_next, METH_O, NULL},
    {"stream_cells", stream_cells, METH_VARARGS, NULL},
    {0},
};
