/* Variance, covariance and correlation of doubles. A group keeps its means and its sums of products
 * of deviations from them, so that a large common offset costs no digits. Rows of mixed groups are
 * added by Welford's update; a block of one group is summed by itself and merged, by Chan's. */
#include "operator/aggregate/accumulator.h"

/* A group's doubles. A variance has only those before MEAN_Y. */
enum { COUNT, MEAN_X, SQUARES_X, MEAN_Y, SQUARES_Y, PRODUCTS, PAIR_WIDTH, SINGLE_WIDTH = MEAN_Y };

ALWAYS_INLINE double *moments_of(const accumulator *state, bool is_pair, size_t group)
{
    return (double *)state->states.data + group * (is_pair ? PAIR_WIDTH : SINGLE_WIDTH);
}

static void merge_moments(bool is_pair, double *total, const double *part)
{
    if (part[COUNT] == 0)
        return;
    double share = part[COUNT] / (total[COUNT] + part[COUNT]), weight = total[COUNT] * share;
    double x_gap = part[MEAN_X] - total[MEAN_X];
    total[COUNT] += part[COUNT];
    total[MEAN_X] += x_gap * share;
    total[SQUARES_X] += part[SQUARES_X] + x_gap * weight * x_gap;
    if (!is_pair)
        return;
    double y_gap = part[MEAN_Y] - total[MEAN_Y];
    total[MEAN_Y] += y_gap * share;
    total[SQUARES_Y] += part[SQUARES_Y] + y_gap * weight * y_gap;
    total[PRODUCTS] += part[PRODUCTS] + x_gap * weight * y_gap;
}

/* Up to BLOCK_ROWS rows, none of them null. */
typedef struct points {
    const double *x, *y;
    const uint32_t *ids;
    size_t count;
} points;

ALWAYS_INLINE void add_to_groups(const accumulator *state, bool is_pair, points rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        double *total = moments_of(state, is_pair, rows.ids[i]);
        double x = rows.x[i], y = rows.y[i], share = 1 / ++total[COUNT], x_gap = x - total[MEAN_X];
        total[MEAN_X] += x_gap * share;
        total[SQUARES_X] += x_gap * (x - total[MEAN_X]);
        if (!is_pair)
            continue;
        double y_gap = y - total[MEAN_Y];
        total[MEAN_Y] += y_gap * share;
        total[SQUARES_Y] += y_gap * (y - total[MEAN_Y]);
        total[PRODUCTS] += x_gap * (y - total[MEAN_Y]);
    }
}

/* The sum of each `x - x_origin`, or with `y` of that times `y - y_origin`. */
ALWAYS_INLINE double sum_deviations(const double *x, double x_origin, const double *y,
                                    double y_origin, size_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (x[i + lane] - x_origin) * (y ? y[i + lane] - y_origin : 1);
    }
    for (; i < count; i++)
        sum += (x[i] - x_origin) * (y ? y[i] - y_origin : 1);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Measured from the first value, so that equal values have exactly that mean. */
static double mean_of(const double *values, size_t count)
{
    return values[0] + sum_deviations(values, values[0], NULL, 0, count) / (double)count;
}

static __attribute__((nonnull)) double sum_products(const double *x, double x_mean, const double *y,
                                                    double y_mean, size_t count)
{
    return sum_deviations(x, x_mean, y, y_mean, count);
}

static void add_to_one_group(double *total, bool is_pair, points rows)
{
    double part[PAIR_WIDTH] = {(double)rows.count, mean_of(rows.x, rows.count)};
    part[SQUARES_X] = sum_products(rows.x, part[MEAN_X], rows.x, part[MEAN_X], rows.count);
    if (is_pair) {
        part[MEAN_Y] = mean_of(rows.y, rows.count);
        part[SQUARES_Y] = sum_products(rows.y, part[MEAN_Y], rows.y, part[MEAN_Y], rows.count);
        part[PRODUCTS] = sum_products(rows.x, part[MEAN_X], rows.y, part[MEAN_Y], rows.count);
    }
    merge_moments(is_pair, total, part);
}

typedef struct point_store {
    double x[BLOCK_ROWS], y[BLOCK_ROWS];
    uint32_t ids[BLOCK_ROWS];
} point_store;

static points drop_nulls(points rows, const vector *x, const vector *y, size_t first,
                         point_store *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        kept->x[count] = rows.x[i];
        kept->y[count] = rows.y[i];
        kept->ids[count] = rows.ids ? rows.ids[i] : 0;
        count += vector_is_valid(x, first + i) && vector_is_valid(y, first + i);
    }
    return (points){kept->x, kept->y, rows.ids ? kept->ids : NULL, count};
}

static lks_status moments_add(accumulator *state, const vector *x, const row_block *rows,
                              lks_error *error)
{
    (void)error;
    bool is_pair = state->spec->second;
    const vector *y = is_pair ? rows->second : x;
    point_store kept;
    for (size_t done = 0; done < rows->count && y->null_count < y->length; done += BLOCK_ROWS) {
        size_t first = rows->first + done;
        points block = {(const double *)x->values.data + first,
                        (const double *)y->values.data + first, rows->ids,
                        MIN(BLOCK_ROWS, rows->count - done)};
        if (x->null_count || y->null_count)
            block = drop_nulls(block, x, y, first, &kept);
        if (block.ids && is_pair)
            add_to_groups(state, true, block);
        else if (block.ids)
            add_to_groups(state, false, block);
        else if (block.count > 0)
            add_to_one_group(moments_of(state, is_pair, rows->group), is_pair, block);
    }
    return LKS_OK;
}

static lks_status moments_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                                const row_block *rows, lks_error *error)
{
    (void)error;
    bool is_pair = state->spec->second;
    for (size_t i = 0; i < rows->count; i++)
        merge_moments(is_pair, moments_of(state, is_pair, group_of(rows, i)),
                      moments_of(from, is_pair, picks[i]));
    return LKS_OK;
}

static double statistic_of(aggregate_function function, const double *total, double divisor)
{
    if (function == AGGREGATE_CORR) {
        double spread = sqrt(total[SQUARES_X]) * sqrt(total[SQUARES_Y]);
        double ratio = spread > 0 ? total[PRODUCTS] / spread : NAN;
        return fabs(ratio) > 1 ? copysign(1, ratio) : ratio;
    }
    if (function >= AGGREGATE_COVAR_SAMP)
        return total[PRODUCTS] / divisor;
    double variance = total[SQUARES_X] / divisor;
    return function >= AGGREGATE_STDDEV_SAMP ? sqrt(variance) : variance;
}

static lks_status moments_finish(accumulator *state, vector *results, lks_error *error)
{
    aggregate_function function = state->spec->function;
    bool is_sample = function == AGGREGATE_VAR_SAMP || function == AGGREGATE_STDDEV_SAMP ||
                     function == AGGREGATE_COVAR_SAMP;
    for (size_t group = 0; group < state->group_count; group++) {
        const double *total = moments_of(state, state->spec->second, group);
        double divisor = total[COUNT] - is_sample;
        if (divisor <= 0) {
            TRY(vector_append_nulls(results, 1, error));
            continue;
        }
        value result = {.kind = VALUE_REAL, .real = statistic_of(function, total, divisor)};
        TRY(vector_append_repeated(results, &result, 1, error));
    }
    return LKS_OK;
}

const accumulator_kind variance_kind = {SINGLE_WIDTH * sizeof(double), moments_add, moments_merge,
                                        .finish = moments_finish};
const accumulator_kind covariance_kind = {PAIR_WIDTH * sizeof(double), moments_add, moments_merge,
                                          .finish = moments_finish};
