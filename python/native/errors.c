/* Failures, warnings and signals, on their way to Python. */
#include "binding.h"

const char *error_class_name(lks_status status)
{
    static const char *const names[] = {
        [LKS_OK] = "Error",
        [LKS_ERROR_ARGUMENT] = "ArgumentError",
        [LKS_ERROR_QUERY] = "QueryError",
        [LKS_ERROR_NOT_FOUND] = "NotFoundError",
        [LKS_ERROR_EXISTS] = "ExistsError",
        [LKS_ERROR_DENIED] = "DeniedError",
        [LKS_ERROR_CORRUPT] = "CorruptError",
        [LKS_ERROR_UNSUPPORTED] = "UnsupportedError",
        [LKS_ERROR_SCHEMA] = "SchemaError",
        [LKS_ERROR_OVERFLOW] = "ResultOverflowError",
        [LKS_ERROR_LIMIT] = "LimitError",
        [LKS_ERROR_MEMORY] = "OutOfMemoryError",
        [LKS_ERROR_BUDGET] = "BudgetError",
        [LKS_ERROR_IO] = "StorageError",
        [LKS_ERROR_UNAVAILABLE] = "UnavailableError",
        [LKS_ERROR_CHANGED] = "ChangedError",
        [LKS_ERROR_CANCELLED] = "CancelledError",
        [LKS_ERROR_DEADLINE] = "DeadlineError",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "Error";
}

PyObject *raise_error(const lks_error *error)
{
    if (Py_MakePendingCalls() < 0)
        return NULL;

    PyObject *module = PyImport_ImportModule("lakesift._errors");
    if (!module)
        return NULL;
    PyObject *class = PyObject_GetAttrString(module, error_class_name(error->status));
    PyObject *message =
        class ? PyUnicode_DecodeUTF8(error->message, (Py_ssize_t)strlen(error->message), "replace")
              : NULL;
    if (message)
        PyErr_SetObject(class, message);
    Py_XDECREF(message);
    Py_XDECREF(class);
    Py_DECREF(module);
    return NULL;
}

static int raise_again(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_DECREF(exception);
    return -1;
}

/* The work may be running under another library's call, which must not return with an exception
 * already set. So it is handed to the interpreter, to be raised as soon as Python code runs. */
void postpone_exception(void)
{
    PyObject *class, *exception, *traceback;
    PyErr_Fetch(&class, &exception, &traceback);
    PyErr_NormalizeException(&class, &exception, &traceback);
    if (Py_AddPendingCall(raise_again, exception) < 0)
        Py_XDECREF(exception);
    Py_XDECREF(class);
    Py_XDECREF(traceback);
}

void note_warning(void *Py_UNUSED(unused), const char *text)
{
    if (!PyGILState_GetThisThreadState()) /* a consumer's worker, which must not wait for the GIL */
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *module = PyImport_ImportModule("lakesift._warnings");
    PyObject *noted =
        module ? PyObject_CallMethod(module, "note", "N", text_to_python(text)) : NULL;
    if (!noted)
        postpone_exception();
    Py_XDECREF(noted);
    Py_XDECREF(module);
    PyGILState_Release(state);
}

void *this_thread(void)
{
    return (void *)(uintptr_t)PyThread_get_thread_ident();
}

/* Returns whether to go on. It may also have raised. */
static bool report_progress(const lks_stats *stats)
{
    PyObject *module = PyImport_ImportModule("lakesift._progress");
    PyObject *reported =
        module ? PyObject_CallMethod(module, "report", "KKKK", (unsigned long long)stats->work_done,
                                     (unsigned long long)stats->work_total,
                                     (unsigned long long)stats->rows_matched,
                                     (unsigned long long)stats->bytes_read)
               : NULL;
    bool goes_on = reported == Py_True;
    Py_XDECREF(reported);
    Py_XDECREF(module);
    return goes_on;
}

bool check_signals(void *thread, const lks_stats *stats)
{
    /* A consumer's worker must not wait for the GIL, which the consumer may be holding. */
    if (thread != this_thread())
        return true;

    PyGILState_STATE state = PyGILState_Ensure();
    bool interrupted = PyErr_CheckSignals() < 0 || !report_progress(stats);
    if (PyErr_Occurred())
        postpone_exception();
    PyGILState_Release(state);
    return !interrupted;
}
