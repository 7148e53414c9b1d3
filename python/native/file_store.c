/* A store of one object, which a Python function reads. */
#include "binding.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct file_store {
    PyObject *read; /* takes an offset and a size, and gives those bytes or why it cannot */
    uint64_t size;
} file_store;

static lks_status describe(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    if (strcmp(path, FILE_STORE_PATH) != 0)
        return lks_error_set(error, LKS_ERROR_NOT_FOUND, "no such file");
    *info = (lks_object_info){.size = ((file_store *)self)->size, .version = "1"};
    return LKS_OK;
}

static lks_status list_nothing(void *Py_UNUSED(self), const lks_list_request *Py_UNUSED(request),
                               lks_error *error)
{
    return lks_error_set(error, LKS_ERROR_NOT_FOUND, "no such folder");
}

static lks_status open_object(void *self, const char *path, lks_object_info *info, void **object,
                              lks_error *error)
{
    *object = self;
    return describe(self, path, info, error);
}

static void close_object(void *Py_UNUSED(self), void *Py_UNUSED(object))
{
}

static lks_status read_range(const file_store *self, lks_range range, lks_error *error)
{
    PyObject *result = PyObject_CallFunction(self->read, "Kn", (unsigned long long)range.offset,
                                             (Py_ssize_t)range.size);
    const char *problem =
        result && PyUnicode_Check(result) ? PyUnicode_AsUTF8AndSize(result, NULL) : NULL;
    lks_status status = LKS_OK;
    if (PyErr_Occurred()) { /* such as KeyboardInterrupt */
        postpone_exception();
        status = lks_error_set(error, LKS_ERROR_CANCELLED, "the read was interrupted");
    } else if (problem) {
        status = lks_error_set(error, LKS_ERROR_IO, problem);
    } else if (!PyBytes_Check(result) || (size_t)PyBytes_Size(result) != range.size) {
        status = lks_error_set(error, LKS_ERROR_CHANGED, "the file changed after it was opened");
    } else {
        memcpy(range.into, PyBytes_AsString(result), range.size);
    }
    Py_XDECREF(result);
    return status;
}

static void read_ranges(void *self, void *Py_UNUSED(object), lks_read_request *request)
{
    PyGILState_STATE state;
    if (!enter_python(&state)) {
        request->done(request, lks_error_set(request->error, LKS_ERROR_IO, "Python is exiting"));
        return;
    }
    lks_status status = LKS_OK;
    for (size_t index = 0; status == LKS_OK && index < request->range_count; index++)
        status = read_range(self, request->ranges[index], request->error);
    leave_python(state);
    request->done(request, status);
}

static void destroy(void *self)
{
    PyGILState_STATE state;
    if (enter_python(&state)) {
        Py_DECREF(((file_store *)self)->read);
        leave_python(state);
    }
    free(self);
    count_python_stores(-1);
}

bool file_store_open(lks_store **store, PyObject *reader)
{
    static const lks_store_operations operations = {.stat = describe,
                                                    .list = list_nothing,
                                                    .open = open_object,
                                                    .read = read_ranges,
                                                    .close = close_object,
                                                    .destroy = destroy};
    PyObject *read;
    unsigned long long size;
    if (!PyArg_ParseTuple(reader, "OK", &read, &size))
        return false;
    file_store *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory() != NULL;
    *self = (file_store){Py_NewRef(read), size};
    count_python_stores(1);
    lks_error error;
    return lks_store_open(store, &operations, self, &error) == LKS_OK || raise_error(&error);
}
