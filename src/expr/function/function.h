/* The table of functions. A row says what a function takes and gives, and has either a kernel or
 * a definition in terms of others. Each subject has its rows in a file of its own. Names and
 * values are DuckDB's, and docs/functions.md lists every row.
 *
 * A function's *kernel* computes it over vectors, and calculator.h runs a bound expression's
 * kernels in order. A *monotone* function keeps or reverses the order of its input, so bounds.c
 * finds the bounds of its result by running the same kernel on the two ends. That lets a filter
 * on it prune. */
#ifndef LKS_EXPR_FUNCTION_FUNCTION_H
#define LKS_EXPR_FUNCTION_FUNCTION_H

#include "expr/function/calculator.h"
#include "kernel/short_copy.h"

#define MAX_MADE_TEXT (64 * MIB)

/* One run of a kernel. It writes `result` in place, which has room, or else appends all its rows.
 */
typedef struct kernel_call {
    const bound_expression *node;
    const operand *arguments; /* not coded */
    size_t count;
    uint8_t
        *active; /* the rows that are needed and, unless it takes nulls, have no null argument */
    vector *result;
    size_t used, row_start; /* in the bytes of a string result */
    text_builder scratch;
    void *workspace;           /* whatever `all_rows` keeps for its rows */
    bool is_trial, has_failed; /* a failure is only noted */
    lks_error *error;
} kernel_call;

typedef lks_status (*row_kernel)(kernel_call *call, size_t row);

/* A call on its way to being bound. Its arguments have been converted as `parameters` says. */
typedef struct call_binding {
    struct binder *binder;
    const struct function *function;
    const bound_expression **arguments;
    size_t count;
    field type;
    int64_t setting;
    const void *prepared;
    bool is_try;
    const bound_expression *replacement;  /* if set, it stands for the whole call */
    const bound_expression *const *given; /* the arguments before they were converted */
} call_binding;

typedef struct function {
    const char *names; /* with spaces between; several rows may share one, and the first that fits
                          is taken */

    /* A letter for each. A constant string is converted to any of them. After `?` they are
     * optional, and `*` repeats the one before.
     *   a  anything        b  a boolean       i  an integer, as int64    d  a number, as a double
     *   n  any number      s  a string        x  anything, as a string   c  a constant string
     *   y  binary          t  a date or a timestamp                      h  a time of day
     *   v  an interval, or a duration as one  u  a duration              l  a list
     *   m  a map           r  a struct */
    const char *parameters;
    type_id result;
    int variant;

    row_kernel each_row;                       /* called for the active rows */
    lks_status (*all_rows)(kernel_call *call); /* in its place; other rows may hold anything */
    const char *definition;                    /* in place of both: text with `?1`, `?2`... */

    /* Optional: settles the type, or anything else of the call. */
    lks_status (*resolve)(call_binding *call);

    /* Optional, for a function that gives no nulls of its own: 1 if the result never falls as that
     * argument rises, -1 if it never rises, and else 0. */
    int (*direction)(const bound_expression *call, size_t argument);
    /* Optional, in place of that: the result's bounds, from those of the arguments. */
    bounds (*widen)(const bound_expression *call, const bounds *arguments);

    bool takes_nulls;    /* otherwise a null argument makes the result null */
    bool takes_instants; /* otherwise, with `time_zone`, it gets their local times */
    bool may_fail;       /* it calls fail_row, or may make too long a string */
    bool is_aggregate;   /* without a definition, its `variant` is an aggregate_function */
} function;

/* Each ends with a row that has no names. */
extern const function aggregate_functions[], arithmetic_functions[], conditional_functions[],
    maths_functions[], nested_functions[], text_functions[], time_functions[],
    time_part_functions[], time_span_functions[];
extern const function json_functions[], regex_functions[];
extern const function time_format_functions[], time_zone_functions[];
extern const function cast_function;

/* Every row in turn: the first for NULL, and NULL after the last. */
const function *function_next(const function *row);

/* The next row after `row`, or the first for NULL, that has the name. */
const function *function_find(const char *name, const function *row);

static inline lks_str function_name(const function *row)
{
    return (lks_str){row->names, strcspn(row->names, " ")};
}

/* Fails with `no function "uper"; did you mean "upper"?`. */
lks_status fail_unknown_function(const char *name, lks_error *error);

/* Directions for a function of one argument, or whose first is the only one that counts. */
int rises_with_first(const bound_expression *call, size_t argument);

/* For kernels. */

static inline size_t row_of(const kernel_call *call, size_t argument, size_t row)
{
    return call->arguments[argument].is_constant ? 0 : row;
}

#define ARGUMENT_AT(type, call, argument, row) \
    (((const type *)(call)->arguments[argument].values->values.data)[row_of(call, argument, row)])
#define RESULT_AT(type, call, row) (((type *)(call)->result->values.data)[row])

/* It has slack, unless it is empty. */
static inline lks_bytes text_at(const kernel_call *call, size_t argument, size_t row)
{
    return vector_bytes_at(call->arguments[argument].values, row_of(call, argument, row));
}

static inline value value_at(const kernel_call *call, size_t argument, size_t row)
{
    return vector_get(call->arguments[argument].values, row_of(call, argument, row));
}

static inline bool is_null_at(const kernel_call *call, size_t argument, size_t row)
{
    return !vector_is_valid(call->arguments[argument].values, row_of(call, argument, row));
}

static inline void give_null(kernel_call *call, size_t row)
{
    bit_set(call->active, row, false);
    call->used = call->row_start;
}

/* Return this. The message names the row's values before `reason`. Under TRY the row is null. */
lks_status fail_row(kernel_call *call, size_t row, lks_status status, const char *reason);

static inline lks_status fail_overflow(kernel_call *call, size_t row)
{
    return fail_row(call, row, LKS_ERROR_OVERFLOW, "the result is out of range");
}

lks_status grow_text(kernel_call *call, size_t size);

/* Makes room for `size` more bytes of the present row's string, at `text_end`. Add what is then
 * written to `call->used`. */
static inline lks_status reserve_text(kernel_call *call, size_t size)
{
    bool fits = size <= MAX_MADE_TEXT - (call->used - call->row_start) &&
                call->used + size <= MIN(call->result->bytes.capacity, VECTOR_MAX_SIZE);
    return LIKELY(fits) ? LKS_OK : grow_text(call, size);
}

static inline uint8_t *text_end(const kernel_call *call)
{
    return call->result->bytes.data + call->used;
}

static inline lks_status add_text(kernel_call *call, const void *data, size_t size)
{
    TRY(reserve_text(call, size));
    memcpy(text_end(call), data, size);
    call->used += size;
    return LKS_OK;
}

/* The same, quicker, for all or part of an argument. */
static inline lks_status add_argument_bytes(kernel_call *call, lks_bytes part)
{
    TRY(reserve_text(call, part.size));
    if (part.size > 0)
        short_copy(text_end(call), part.data, part.size, 32);
    call->used += part.size;
    return LKS_OK;
}

/* Writes a value of the result's type, which is not nested. */
static inline lks_status give_value(kernel_call *call, size_t row, const value *scalar)
{
    const field *type = call->result->field;
    if (scalar->kind == VALUE_NULL)
        give_null(call, row);
    else if (type_is_variable(type->type))
        return add_text(call, scalar->bytes.data, scalar->bytes.size);
    else if (type->type == TYPE_BOOL)
        bit_set(call->result->values.data, row, scalar->integer != 0);
    else
        value_store(type, scalar, call->result->values.data + row * field_width(type));
    return LKS_OK;
}

/* Runs `kernel` on each active row, and ends that row's string, or its list of the items that were
 * appended to the result's child. As `all_rows`, it lets a hot kernel be inlined. */
ALWAYS_INLINE lks_status for_each_row(kernel_call *call, row_kernel kernel)
{
    const vector *result = call->result;
    bool is_text = type_is_variable(result->field->type);
    bool is_list = result->field->type == TYPE_LIST;
    for (size_t row = 0; row < call->count; row++) {
        if (bit_get(call->active, row))
            TRY(kernel(call, row));
        if (is_text || is_list)
            vector_offsets(result)[row + 1] =
                (int32_t)(is_text ? call->used : result->children->length);
        call->row_start = call->used;
    }
    return LKS_OK;
}

lks_status run_each_row(kernel_call *call, row_kernel kernel);

/* Defines `name(call, operation)`, which runs an operation on two arguments of `type` in a loop
 * that tests no row. The operation must be safe on any values, and returns false when it has no
 * result. Only then are the active rows gone over, and `explain` is called for those. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them
#define DEFINE_PAIR_MAPPER(name, type)                                                      \
    ALWAYS_INLINE lks_status name(kernel_call *call, bool (*operation)(type, type, type *), \
                                  row_kernel explain)                                       \
    {                                                                                       \
        const type *left = (const type *)call->arguments[0].values->values.data;            \
        const type *right = (const type *)call->arguments[1].values->values.data;           \
        type *restrict out = (type *)call->result->values.data;                             \
        size_t count = call->count;                                                         \
        bool works = true;                                                                  \
        if (call->arguments[1].is_constant) {                                               \
            const type only = *right;                                                       \
            for (size_t i = 0; i < count; i++)                                              \
                works &= operation(left[i], only, &out[i]);                                 \
        } else if (call->arguments[0].is_constant) {                                        \
            const type only = *left;                                                        \
            for (size_t i = 0; i < count; i++)                                              \
                works &= operation(only, right[i], &out[i]);                                \
        } else {                                                                            \
            for (size_t i = 0; i < count; i++)                                              \
                works &= operation(left[i], right[i], &out[i]);                             \
        }                                                                                   \
        for (size_t i = 0; !works && i < count; i++) {                                      \
            if (bit_get(call->active, i) &&                                                 \
                !operation(left[row_of(call, 0, i)], right[row_of(call, 1, i)], &out[i]))   \
                TRY(explain(call, i));                                                      \
        }                                                                                   \
        return LKS_OK;                                                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
