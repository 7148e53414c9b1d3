/* The values of the headers' enums and the library's lists of names, so that Python keeps no copy.
 */
#include "binding.h"

#define CONSTANT(name)    \
    {                     \
#name, LKS_##name \
    }

static const struct {
    const char *name;
    int value;
} constants[] = {
    CONSTANT(PICK_FIRST),
    CONSTANT(PICK_FIRST_OR_NONE),
    CONSTANT(PICK_LAST),
    CONSTANT(PICK_LAST_OR_NONE),
    CONSTANT(PICK_SINGLE),
    CONSTANT(PICK_SINGLE_OR_NONE),
    CONSTANT(STRINGS_PLAIN),
    CONSTANT(STRINGS_VIEW),
    CONSTANT(STRINGS_DICTIONARY),
    CONSTANT(VALUE_DECIMAL),
    CONSTANT(VALUE_DATE),
    CONSTANT(VALUE_TIME),
    CONSTANT(VALUE_TIMESTAMP),
    CONSTANT(VALUE_UUID),
    CONSTANT(VALUE_LOCAL_TIMESTAMP),
    CONSTANT(VIEW_PROBLEMS),
    CONSTANT(WRITE_CREATE),
    CONSTANT(WRITE_OVERWRITE),
    CONSTANT(WRITE_APPEND),
    CONSTANT(WRITE_REPLACE_PARTITIONS),
    CONSTANT(SCHEMA_SAME),
    CONSTANT(SCHEMA_MERGE),
    CONSTANT(SCHEMA_REPLACE),
};

static const char *stage_name(int stage)
{
    return lks_stage_key((lks_stage)stage);
}

static const char *view_name(int view)
{
    return lks_view_name((lks_view)view);
}

/* A tuple, in which each name's place is its value. */
static bool add_names(PyObject *module, const char *title, const char *(*name_of)(int))
{
    int count = 0;
    while (name_of(count))
        count++;
    PyObject *names = PyTuple_New(count);
    for (int index = 0; names && index < count; index++) {
        PyObject *name = PyUnicode_FromString(name_of(index));
        if (!name || PyTuple_SetItem(names, index, name) < 0)
            Py_CLEAR(names);
    }
    bool is_added = PyModule_AddObjectRef(module, title, names) == 0;
    Py_XDECREF(names);
    return is_added;
}

bool add_constants(PyObject *module)
{
    for (size_t index = 0; index < sizeof constants / sizeof *constants; index++) {
        if (PyModule_AddIntConstant(module, constants[index].name, constants[index].value) < 0)
            return false;
    }
    return add_names(module, "STAGES", stage_name) && add_names(module, "VIEWS", view_name);
}
