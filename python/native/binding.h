/* The extension module lakesift._native: plain functions over handles, which are capsules. The
 * classes and conveniences are in Python. Each file offers a table of functions to module.c. */
#ifndef LKS_PYTHON_BINDING_H
#define LKS_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lakesift/lakesift.h"

#include <string.h>

/* The headers of Python 3.12 leave out the new reference, which 3.11 still needs. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

/* Runs a statement with the GIL released. */
#define WITHOUT_GIL(statement)                      \
    do {                                            \
        PyThreadState *saved = PyEval_SaveThread(); \
        statement;                                  \
        PyEval_RestoreThread(saved);                \
    } while (0)

/* Calls a function that takes `&error` with the GIL released. On failure it raises the matching
 * lakesift.Error and returns NULL from the calling function. */
#define CALL_OR_RAISE(call)             \
    do {                                \
        lks_error error;                \
        lks_status status;              \
        WITHOUT_GIL(status = (call));   \
        if (status != LKS_OK)           \
            return raise_error(&error); \
    } while (0)

/* The name and value of a member, for the "sK" of Py_BuildValue. */
#define FIGURE(from, member) #member, (unsigned long long)(from)->member

/* Raises the matching lakesift.Error, or what a signal handler raised. Returns NULL. */
PyObject *raise_error(const lks_error *error);

/* The name of that subclass of lakesift.Error. */
const char *error_class_name(lks_status status);

/* The same for the failure of a stream from `stream_to_python`. */
PyObject *raise_stream_error(struct ArrowArrayStream *stream);

/* Has the exception that is set raised once Python code next runs on the main thread. */
void postpone_exception(void);

/* An lks_progress_callback that shows progress, and lets Ctrl-C stop the work. Its argument is
 * `this_thread()`. */
bool check_signals(void *thread, const lks_stats *stats);
void *this_thread(void);

/* A callback that keeps a warning for `with_warnings`, through which Python must make the call. */
void note_warning(void *unused, const char *text);

/* Lets the context's stores take a callable as the storage option `credential_provider`. */
void context_take_callables(lks_context *context);

/* Text from the library as a str. Bytes that are not UTF-8 survive, as they do in file names. */
PyObject *text_to_python(const char *text);

/* The same for text that is the caller's to free. It frees it. */
PyObject *take_text(char *text);

/* Converters for the "O&" of PyArg_ParseTuple. Each borrows from its argument. */
int context_argument(PyObject *capsule, void *context); /* lks_context **; None is NULL */
int table_argument(PyObject *capsule, void *table);     /* lks_table ** */
int query_argument(PyObject *capsule, void *query);     /* lks_query ** */

/* Strings borrowed from a tuple of str or bytes. `key_values` views them as pairs. */
typedef struct string_list {
    const char **items;
    size_t count;
} string_list;

/* An "O&" converter. Zero the list first, and free it whatever the outcome. */
int strings_argument(PyObject *tuple, void *list);
void string_list_free(string_list *list);

static inline const lks_key_value *key_values(const string_list *list, size_t *count)
{
    *count = list->count / 2;
    return (const lks_key_value *)list->items;
}

/* Values borrowed from a list that lakesift._values has encoded. */
bool values_from_python(PyObject *list, lks_value_list *values);
void values_free(lks_value_list *values);

/* Takes over the query, also on failure, and lets Ctrl-C stop it. NULL is out of memory. */
PyObject *query_to_python(lks_query *query);

/* Capsules of the Arrow PyCapsule interface. Each takes over its argument, also on failure. */
PyObject *schema_to_python(struct ArrowSchema *schema);
PyObject *stream_to_python(struct ArrowArrayStream *stream);

/* Describes a value in rows `first` to `end` of the library's array that Polars would change, or
 * returns NULL. */
const char *lost_in_polars(const struct ArrowSchema *type, const struct ArrowArray *array,
                           int64_t first, int64_t end);

/* A store whose one object is read by `reader`, the tuple of lakesift._files. False if it raised.
 */
#define FILE_STORE_PATH "<file>"
bool file_store_open(lks_store **store, PyObject *reader);

/* Whether the library's threads may need the GIL, so that no thread must wait for them with it. */
bool has_python_stores(void);
void count_python_stores(int change);

/* Bracket a call of Python from any thread. Entering fails once the interpreter is exiting. */
bool enter_python(PyGILState_STATE *state);
void leave_python(PyGILState_STATE state);

bool add_constants(PyObject *module);

PyObject *write_stats_to_python(const lks_write_stats *stats);

extern PyMethodDef upkeep_functions[], cell_functions[], callback_functions[];
extern PyMethodDef arrow_functions[], index_functions[], table_functions[], query_functions[],
    split_functions[], write_functions[];

#endif
