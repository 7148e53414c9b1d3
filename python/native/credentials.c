/* Python callables as credentials callbacks. lakesift._credentials gives each a name, which goes to
 * the library as a storage option, and every context finds the callable again by that name. */
#include "binding.h"

#include "lakesift/remote.h"

static lks_status fail_with_exception(lks_error *error)
{
    PyErr_Clear();
    return lks_error_set(error, LKS_ERROR_DENIED, "Python could not run it");
}

/* `answer` is the text of a failure, or else the seconds left and a tuple of keys and values. */
static lks_status take_answer(PyObject *answer, lks_credentials *credentials, lks_error *error)
{
    const char *failure = PyUnicode_Check(answer) ? PyUnicode_AsUTF8AndSize(answer, NULL) : NULL;
    if (failure)
        return lks_error_set(error, LKS_ERROR_DENIED, failure);
    string_list words = {0};
    double seconds = 0;
    lks_status status = LKS_OK;
    if (PyErr_Occurred() || !PyArg_ParseTuple(answer, "dO&", &seconds, strings_argument, &words))
        status = fail_with_exception(error);
    for (size_t i = 0; i + 1 < words.count && status == LKS_OK; i += 2)
        status = lks_credentials_set(credentials, words.items[i], words.items[i + 1], error);
    lks_credentials_expire_in(credentials, seconds);
    string_list_free(&words);
    return status;
}

static lks_status get_credentials(void *provider, lks_credentials *credentials, lks_error *error)
{
    PyGILState_STATE state;
    if (!enter_python(&state))
        return lks_error_set(error, LKS_ERROR_DENIED, "Python is exiting");
    PyObject *answer = PyObject_CallMethod(provider, "fetch", NULL);
    lks_status status =
        answer ? take_answer(answer, credentials, error) : fail_with_exception(error);
    Py_XDECREF(answer);
    leave_python(state);
    return status;
}

static void release_provider(void *provider)
{
    PyGILState_STATE state;
    if (enter_python(&state)) {
        Py_DECREF((PyObject *)provider);
        leave_python(state);
    }
    count_python_stores(-1);
}

static lks_status find_provider(void *Py_UNUSED(unused), const char *name,
                                lks_store_options *options, lks_error *error)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *module = PyImport_ImportModule("lakesift._credentials");
    PyObject *provider = module ? PyObject_CallMethod(module, "find", "s", name) : NULL;
    Py_XDECREF(module);
    PyErr_Clear();
    PyGILState_Release(state);
    if (!provider)
        return lks_error_set(error, LKS_ERROR_ARGUMENT, "must be a callable");
    count_python_stores(1);
    options->get_credentials = get_credentials;
    options->credentials_argument = provider;
    options->release_credentials = release_provider;
    return LKS_OK;
}

void context_take_callables(lks_context *context)
{
    lks_context_set_credentials_finder(context, find_provider, NULL);
}
