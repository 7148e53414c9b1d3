/* Calls of Python from the library's threads, to read a file object or to get credentials.
 *
 * They need the GIL, and two things follow. A thread that waits for a stream must not hold the GIL,
 * as some consumers do; see `has_python_stores`. And once the interpreter begins to exit, a thread
 * that asked for the GIL would never return, so from then on the calls fail. */
#include "binding.h"

#include <stdatomic.h>

static atomic_int open_stores, threads_in_python;
static atomic_bool is_exiting;

void count_python_stores(int change)
{
    open_stores += change;
}

bool has_python_stores(void)
{
    return open_stores > 0;
}

bool enter_python(PyGILState_STATE *state)
{
    threads_in_python++;
    if (is_exiting) {
        threads_in_python--;
        return false;
    }
    *state = PyGILState_Ensure();
    return true;
}

void leave_python(PyGILState_STATE state)
{
    PyGILState_Release(state);
    threads_in_python--;
}

/* Makes later calls fail, and returns whether any is still under way. */
static PyObject *stop_callbacks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    is_exiting = true;
    return PyBool_FromLong(threads_in_python > 0);
}

PyMethodDef callback_functions[] = {
    {"stop_callbacks", stop_callbacks, METH_NOARGS, NULL},
    {0},
};
