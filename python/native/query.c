/* Building and running queries. */
#include "binding.h"

static const char query_name[] = "lakesift.query";

int query_argument(PyObject *capsule, void *query)
{
    return (*(lks_query **)query = PyCapsule_GetPointer(capsule, query_name)) != NULL;
}

static void destroy_query(PyObject *capsule)
{
    lks_query *query = PyCapsule_GetPointer(capsule, query_name);
    WITHOUT_GIL(lks_query_free(query));
}

PyObject *query_to_python(lks_query *query)
{
    if (!query)
        return PyErr_NoMemory();
    lks_query_on_progress(query, check_signals, this_thread());
    lks_query_on_warning(query, note_warning, NULL);
    PyObject *capsule = PyCapsule_New(query, query_name, destroy_query);
    if (!capsule)
        lks_query_free(query);
    return capsule;
}

static PyObject *query_new(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_table *table;
    return table_argument(capsule, (void *)&table) ? query_to_python(lks_query_new(table)) : NULL;
}

static PyObject *sql_table(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text;
    char *uri;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    CALL_OR_RAISE(lks_sql_table(text, &uri, &error));
    return take_text(uri);
}

static PyObject *add_with_params(PyObject *arguments,
                                 void (*add)(lks_query *, const char *, const lks_value *, size_t))
{
    lks_query *query;
    const char *text;
    PyObject *list;
    lks_value_list params;
    if (!PyArg_ParseTuple(arguments, "O&sO", query_argument, &query, &text, &list) ||
        !values_from_python(list, &params))
        return NULL;
    add(query, text, params.items, params.count);
    values_free(&params);
    Py_RETURN_NONE;
}

static PyObject *add_text(PyObject *arguments, void (*add)(lks_query *, const char *))
{
    lks_query *query;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "O&s", query_argument, &query, &text))
        return NULL;
    add(query, text);
    Py_RETURN_NONE;
}

static PyObject *set_number(PyObject *arguments, void (*set)(lks_query *, uint64_t))
{
    lks_query *query;
    long long number;
    if (!PyArg_ParseTuple(arguments, "O&L", query_argument, &query, &number))
        return NULL;
    set(query, (uint64_t)number);
    Py_RETURN_NONE;
}

static PyObject *apply(PyObject *capsule, void (*action)(lks_query *))
{
    lks_query *query;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    action(query);
    Py_RETURN_NONE;
}

/* Defines query_NAME, which passes its arguments to lks_query_NAME by way of `adapter`. */
#define FORWARD(name, adapter)                                                      \
    static PyObject *query_##name(PyObject *Py_UNUSED(module), PyObject *arguments) \
    {                                                                               \
        return adapter(arguments, lks_query_##name);                                \
    }

FORWARD(where_params, add_with_params)
FORWARD(sql, add_with_params)
FORWARD(select, add_text)
FORWARD(group_by, add_text)
FORWARD(having, add_text)
FORWARD(order_by, add_text)
FORWARD(limit, set_number)
FORWARD(offset, set_number)
FORWARD(head, set_number)
FORWARD(batch_rows, set_number)
FORWARD(use_table_schema, apply)
FORWARD(timeout, set_number)
FORWARD(distinct, apply)
FORWARD(cancel, apply)

static PyObject *query_string_layout(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    int layout;
    if (!PyArg_ParseTuple(arguments, "O&i", query_argument, &query, &layout))
        return NULL;
    lks_query_string_layout(query, (lks_string_layout)layout);
    Py_RETURN_NONE;
}

static PyObject *query_disable_stage(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    const char *name;
    lks_stage stage;
    if (!PyArg_ParseTuple(arguments, "O&s", query_argument, &query, &name))
        return NULL;
    CALL_OR_RAISE(lks_parse_stage(name, &stage, &error));
    lks_query_use_stage(query, stage, false);
    Py_RETURN_NONE;
}

static PyObject *query_stream(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    struct ArrowArrayStream stream;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_arrow(query, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *query_describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    struct ArrowArrayStream stream;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_describe(query, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *query_schema(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    struct ArrowSchema schema;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_schema(query, &schema, &error));
    return schema_to_python(&schema);
}

static PyObject *query_count(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    uint64_t count;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_count(query, &count, &error));
    return PyLong_FromUnsignedLongLong(count);
}

static PyObject *query_any(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    bool answer;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_any(query, &answer, &error));
    return PyBool_FromLong(answer);
}

static PyObject *test_all(lks_query *query, const char *condition, lks_value_list params)
{
    bool answer;
    CALL_OR_RAISE(
        lks_query_all_text(query, condition, params.items, params.count, &answer, &error));
    return PyBool_FromLong(answer);
}

static PyObject *query_all(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    const char *condition;
    PyObject *list;
    lks_value_list params;
    if (!PyArg_ParseTuple(arguments, "O&sO", query_argument, &query, &condition, &list) ||
        !values_from_python(list, &params))
        return NULL;
    PyObject *answer = test_all(query, condition, params);
    values_free(&params);
    return answer;
}

static PyObject *query_pick(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    int pick;
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(arguments, "O&i", query_argument, &query, &pick))
        return NULL;
    CALL_OR_RAISE(lks_query_pick(query, (lks_pick)pick, &stream, &error));
    return stream_to_python(&stream);
}

static PyObject *query_explain(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    char *text;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    CALL_OR_RAISE(lks_query_explain(query, &text, &error));
    return take_text(text);
}

static PyObject *amount_to_python(const lks_amount *amount)
{
    return Py_BuildValue("{sKsKsKsKsK}", FIGURE(amount, files), FIGURE(amount, row_groups),
                         FIGURE(amount, pages), FIGURE(amount, rows), FIGURE(amount, bytes));
}

static PyObject *skipped_to_python(const lks_stats *stats)
{
    PyObject *by_stage = PyDict_New();
    for (int stage = 0; by_stage && stage < LKS_STAGE_COUNT; stage++) {
        PyObject *amount = amount_to_python(&stats->skipped[stage]);
        if (!amount || PyDict_SetItemString(by_stage, lks_stage_key((lks_stage)stage), amount) < 0)
            Py_CLEAR(by_stage);
        Py_XDECREF(amount);
    }
    return by_stage;
}

static PyObject *query_stats(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    lks_query *query;
    lks_stats stats;
    if (!query_argument(capsule, (void *)&query))
        return NULL;
    lks_query_stats(query, &stats);
    return Py_BuildValue("{sNsNsKsKsKsKsKsKsK}", "total", amount_to_python(&stats.total), "skipped",
                         skipped_to_python(&stats), FIGURE(&stats, rows_proved),
                         FIGURE(&stats, rows_filtered), FIGURE(&stats, rows_matched),
                         FIGURE(&stats, files_opened), FIGURE(&stats, pages_read),
                         FIGURE(&stats, bytes_read), FIGURE(&stats, requests));
}

static PyObject *query_warning(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lks_query *query;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "O&n", query_argument, &query, &index))
        return NULL;
    const char *warning = lks_query_warning(query, (size_t)index);
    return warning ? text_to_python(warning) : Py_NewRef(Py_None);
}

PyMethodDef query_functions[] = {
    {"query_new", query_new, METH_O, NULL},
    {"sql_table", sql_table, METH_VARARGS, NULL},
    {"query_sql", query_sql, METH_VARARGS, NULL},
    {"query_where", query_where_params, METH_VARARGS, NULL},
    {"query_select", query_select, METH_VARARGS, NULL},
    {"query_group_by", query_group_by, METH_VARARGS, NULL},
    {"query_having", query_having, METH_VARARGS, NULL},
    {"query_order_by", query_order_by, METH_VARARGS, NULL},
    {"query_limit", query_limit, METH_VARARGS, NULL},
    {"query_offset", query_offset, METH_VARARGS, NULL},
    {"query_head", query_head, METH_VARARGS, NULL},
    {"query_batch_rows", query_batch_rows, METH_VARARGS, NULL},
    {"query_use_table_schema", query_use_table_schema, METH_O, NULL},
    {"query_timeout", query_timeout, METH_VARARGS, NULL},
    {"query_distinct", query_distinct, METH_O, NULL},
    {"query_disable_stage", query_disable_stage, METH_VARARGS, NULL},
    {"query_cancel", query_cancel, METH_O, NULL},
    {"query_stream", query_stream, METH_O, NULL},
    {"query_describe", query_describe, METH_O, NULL},
    {"query_schema", query_schema, METH_O, NULL},
    {"query_count", query_count, METH_O, NULL},
    {"query_string_layout", query_string_layout, METH_VARARGS, NULL},
    {"query_any", query_any, METH_O, NULL},
    {"query_all", query_all, METH_VARARGS, NULL},
    {"query_pick", query_pick, METH_VARARGS, NULL},
    {"query_explain", query_explain, METH_O, NULL},
    {"query_stats", query_stats, METH_O, NULL},
    {"query_warning", query_warning, METH_VARARGS, NULL},
    {0},
};
