/* The running state of one aggregate, for every group. */
#ifndef LKS_OPERATOR_AGGREGATE_ACCUMULATOR_H
#define LKS_OPERATOR_AGGREGATE_ACCUMULATOR_H

#include "expr/function/aggregate.h"
#include "expr/function/bound.h"
#include "operator/words.h"

typedef struct aggregate {
    aggregate_function function;
    const bound_expression *input; /* NULL for AGGREGATE_COUNT_ROWS */
    const field *result;
    const bound_expression *second; /* of an aggregate that takes two values from each row */
    bool is_distinct;
    const double *fractions; /* of a quantile; a negative one counts from the top */
    size_t fraction_count;
} aggregate;

static inline bool aggregate_has_input(const aggregate *spec)
{
    return spec->function > AGGREGATE_COUNT_ROWS;
}

static inline bool aggregate_is_quantile(const aggregate *spec)
{
    return spec->function >= AGGREGATE_MEDIAN && spec->function <= AGGREGATE_QUANTILE_DISC;
}

/* Sets the type of `result`, or returns false when the function does not take that input. */
bool aggregate_result_type(aggregate_function function, const field *input, field *result);

/* Among this few groups, neighbouring rows often share one, and each update would wait for the one
 * before. So rows take turns among several lanes of partial results. */
enum { FEW_GROUPS = 64, LANES = 8 };

/* Up to BLOCK_ROWS rows and their groups; or, without `ids`, any number of rows of `group`. `first`
 * is a multiple of BLOCK_ROWS. */
typedef struct row_block {
    size_t first, count;
    const uint32_t *ids;
    size_t group_count; /* so far, those that these rows began included */
    size_t group;
    const uint32_t *sizes; /* optional: how many of the rows each group has */

    /* These are indexed as the input is. Without `positions`, they count up from `position`. */
    const vector *second;
    const uint64_t *positions;
    uint64_t position;
} row_block;

static inline uint64_t position_of(const row_block *rows, size_t row)
{
    return rows->positions ? rows->positions[row] : rows->position + row;
}

/* Fills `sizes`, for a block that has ids and at most FEW_GROUPS groups. */
void count_group_sizes(const row_block *rows, uint32_t *sizes);

typedef struct accumulator {
    const aggregate *spec;
    const struct accumulator_kind *kind; /* NULL for a count */
    lks_context *context;
    size_t group_count;
    buffer states; /* zeros at first */
    buffer extra;  /* the kind's own */
    size_t extra_size;
    /* Each group's values other than null. Until some group may have none, and unless the result
     * needs them, they are not counted; after that, those of earlier groups count as one. */
    buffer counts;
    bool is_counting;
    vector present;      /* scratch for the values of a block that is mostly null */
    dictionary *checked; /* a sum's reference to the one that `is_modest` tells of */
    bool is_modest;
    vector held, held_keys;       /* values to which states refer by row */
    size_t slab_used, slab_bytes; /* of a quantile: in its last slab, and in all of them */
} accumulator;

typedef struct accumulator_kind {
    size_t state_size;
    lks_status (*add)(accumulator *state, const vector *input, const row_block *rows,
                      lks_error *error);
    /* Adds group `picks[i]` of `from` to group `rows->ids[i]`. */
    lks_status (*merge)(accumulator *state, const accumulator *from, const uint32_t *picks,
                        const row_block *rows, lks_error *error);
    /* The result of a group that has values. Bytes are borrowed. */
    lks_status (*result)(const accumulator *state, size_t group, value *result, lks_error *error);
    /* Optional: stores the results of a run of such groups, unless it returns false. */
    bool (*store)(const accumulator *state, size_t first, size_t count, uint8_t *results);
    /* In place of those two, for a kind that itself leaves out nulls and knows its empty groups:
     * appends every group's result. */
    lks_status (*finish)(accumulator *state, vector *results, lks_error *error);
    void (*release)(accumulator *state); /* optional */
} accumulator_kind;

const accumulator_kind *sum_kind(type_id input);
const accumulator_kind *extreme_kind(type_id input);
extern const accumulator_kind extreme_row_kind, quantile_kind, variance_kind, covariance_kind;

void accumulator_init(accumulator *state, const aggregate *spec, lks_context *context);
void accumulator_free(accumulator *state);
size_t accumulator_memory(const accumulator *state);

/* Makes room in a new accumulator, so that it does not grow by steps. */
lks_status accumulator_reserve(accumulator *state, size_t group_count, lks_error *error);

/* Whether the input may be coded. For a sum, it must then have no nulls. */
static inline bool aggregate_takes_codes(const aggregate *spec)
{
    bool is_sum = spec->function == AGGREGATE_SUM || spec->function == AGGREGATE_AVG;
    return spec->function <= AGGREGATE_COUNT_DISTINCT ||
           (is_sum && spec->input->type->type == TYPE_DECIMAL128);
}

/* `input` is NULL for AGGREGATE_COUNT_ROWS, and otherwise when these rows add nothing. A distinct
 * aggregate must be given each value once. */
lks_status accumulator_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error);

/* Adds `count` to the count of the block's one row. */
lks_status accumulator_add_count(accumulator *state, uint64_t count, const row_block *rows,
                                 lks_error *error);

lks_status accumulator_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                             const row_block *rows, lks_error *error);

/* Appends every group's result to an empty vector. */
lks_status accumulator_finish(accumulator *state, size_t group_count, vector *results,
                              lks_error *error);

/* Grows an array of `had` bytes to `size`, with zeros. */
lks_status extend_with_zeros(buffer *array, memory_pool *memory, size_t had, size_t size,
                             lks_error *error);

/* Fetches ahead the block's items of an array that has one for each group, if that is large. */
void fetch_groups(const buffer *items, size_t item_size, const row_block *rows);

static inline uint64_t *accumulator_counts(const accumulator *state)
{
    return (uint64_t *)state->counts.data;
}

static inline size_t group_of(const row_block *rows, size_t index)
{
    return rows->ids ? rows->ids[index] : rows->group;
}

#endif
