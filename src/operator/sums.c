/* Sums and averages. Null slots hold zeros, so they are added like any other. */
#include "column/wide.h"
#include "operator/accumulator.h"

/* An exact sum is an int64 state, plus a carry for what did not fit that. The carry is too wide to
 * overflow, so whether a total fits does not depend on the order of its terms. */
typedef struct carry {
    uint64_t limbs[5];
} carry;

static carry carry_of(int256 number)
{
    return (carry){{(uint64_t)number.low, (uint64_t)(number.low >> 64), (uint64_t)number.high,
                    (uint64_t)((uint128)number.high >> 64), number.high < 0 ? UINT64_MAX : 0}};
}

static void carry_add(carry *sum, const carry *other)
{
    uint128 column = 0;
    for (size_t i = 0; i < COUNT_OF(sum->limbs); i++) {
        column += (uint128)sum->limbs[i] + other->limbs[i];
        sum->limbs[i] = (uint64_t)column;
        column >>= 64;
    }
}

/* NULL when nothing was carried as far as that group. */
static const carry *carry_at(const accumulator *state, size_t group)
{
    return group < state->extra_size / sizeof(carry) ? (const carry *)state->extra.data + group
                                                     : NULL;
}

static lks_status add_to_carry(accumulator *state, size_t group, carry amount, lks_error *error)
{
    if (!carry_at(state, group)) {
        size_t size = state->group_count * sizeof(carry);
        TRY(extend_with_zeros(&state->extra, state->memory, state->extra_size, size, error));
        state->extra_size = size;
    }
    carry_add((carry *)state->extra.data + group, &amount);
    return LKS_OK;
}

/* Moves the group's int64 to its carry too, which makes room for the rows that follow. */
static lks_status add_large(accumulator *state, size_t group, int256 number, lks_error *error)
{
    int64_t *sum = (int64_t *)state->states.data + group;
    carry amount = carry_of(number), so_far = carry_of(wide_from(*sum));
    carry_add(&amount, &so_far);
    *sum = 0;
    return add_to_carry(state, group, amount, error);
}

/* Returns false for a value that is not an int64. */
ALWAYS_INLINE bool small_number_at(type_id storage, const void *data, size_t row, int64_t *number)
{
    if (storage == TYPE_DECIMAL128) {
        const int64_t *halves = (const int64_t *)data + 2 * row;
        *number = halves[0];
        return halves[1] == halves[0] >> 63;
    }
    *number = integer_at(storage, data, row);
    return storage != TYPE_DECIMAL256 && (storage != TYPE_UINT64 || *number >= 0);
}

/* Adds rows from `*done`, and stops at one that needs the carry. */
ALWAYS_INLINE void add_small(type_id storage, int64_t *restrict sums, const void *data,
                             const row_block *rows, size_t *done)
{
    const uint32_t *ids = rows->ids;
    const size_t first = rows->first, count = rows->count;
    int64_t number, sum;
    size_t i = *done;
    if (ids) {
        for (; i < count; i++) {
            if (UNLIKELY(!small_number_at(storage, data, first + i, &number) ||
                         ADD_OVERFLOWS(sums[ids[i]], number, &sum)))
                break;
            sums[ids[i]] = sum;
        }
    } else {
        int64_t total = sums[rows->group];
        for (; i < count; i++) {
            if (UNLIKELY(!small_number_at(storage, data, first + i, &number) ||
                         ADD_OVERFLOWS(total, number, &sum)))
                break;
            total = sum;
        }
        sums[rows->group] = total;
    }
    *done = i;
}

static lks_status exact_add(accumulator *state, const vector *input, const row_block *rows,
                            lks_error *error)
{
    type_id storage = storage_type(input->field->type);
    for (size_t done = 0;; done++) {
        SPECIALISE_BY_TYPE(storage, add_small, (int64_t *)state->states.data, input->values.data,
                           rows, &done);
        if (done == rows->count)
            return LKS_OK;
        value large = vector_get(input, rows->first + done);
        if (large.kind != VALUE_NULL)
            TRY(add_large(state, group_of(rows, done), wide_of_value(&large), error));
    }
}

static lks_status exact_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                              const row_block *rows, lks_error *error)
{
    int64_t *sums = (int64_t *)state->states.data;
    for (size_t i = 0; i < rows->count; i++) {
        size_t group = group_of(rows, i);
        int64_t sum, number = ((const int64_t *)from->states.data)[picks[i]];
        if (ADD_OVERFLOWS(sums[group], number, &sum))
            TRY(add_large(state, group, wide_from(number), error));
        else
            sums[group] = sum;
        const carry *carried = carry_at(from, picks[i]);
        if (carried)
            TRY(add_to_carry(state, group, *carried, error));
    }
    return LKS_OK;
}

/* Returns false when the total needs more than 256 bits. */
static bool exact_total(const accumulator *state, size_t group, int256 *total)
{
    *total = wide_from(((const int64_t *)state->states.data)[group]);
    const carry *carried = carry_at(state, group);
    if (!carried)
        return true;
    carry sum = carry_of(*total);
    carry_add(&sum, carried);
    total->low = (uint128)sum.limbs[1] << 64 | sum.limbs[0];
    total->high = (int128)((uint128)sum.limbs[3] << 64 | sum.limbs[2]);
    return sum.limbs[4] == (total->high < 0 ? UINT64_MAX : 0);
}

static bool total_fits(int256 total, const field *type)
{
    int128 number;
    bool is_narrow = wide_narrow(total, &number);
    if (type->type == TYPE_UINT64)
        return is_narrow && number <= UINT64_MAX;
    if (is_narrow && number == (int64_t)number)
        return true;
    return type_is_decimal(type->type) && wide_fits_digits(total, type->precision);
}

static lks_status exact_result(const accumulator *state, size_t group, value *result,
                               lks_error *error)
{
    const field *input = state->spec->input.field, *type = state->spec->result;
    bool is_average = state->spec->function == AGGREGATE_AVG;
    int256 total;
    if (!exact_total(state, group, &total) || (!is_average && !total_fits(total, type)))
        return FAIL(error, LKS_ERROR_OVERFLOW, "the sum of column \"%s\" does not fit %s",
                    input->name, is_average ? "256 bits" : field_type_name(type).text);
    if (is_average) {
        double sum = wide_to_double(total, type_is_decimal(input->type) ? input->scale : 0);
        *result =
            (value){.kind = VALUE_REAL, .real = sum / (double)accumulator_counts(state)[group]};
    } else {
        *result = value_of_wide(type->type == TYPE_DECIMAL256 ? VALUE_WIDE : VALUE_INTEGER, total);
    }
    return LKS_OK;
}

/* A float sum keeps its rounding errors, so that how the rows fell to threads hardly ever shows. */
typedef struct real_sum {
    double sum, error;
} real_sum;

ALWAYS_INLINE void real_sum_add(double *sum, double *error, double number)
{
    double total = *sum + number, taken = total - *sum;
    *error += (*sum - (total - taken)) + (number - taken);
    *sum = total;
}

ALWAYS_INLINE void add_reals(type_id storage, real_sum *restrict sums, const void *data,
                             const row_block *rows)
{
    enum { LANES = 4 };
    const size_t first = rows->first, count = rows->count;
    size_t i = 0;
    if (!rows->ids) {
        double lane_sums[LANES] = {0}, lane_errors[LANES] = {0};
        for (; i + LANES <= count; i += LANES) {
            for (size_t lane = 0; lane < LANES; lane++)
                real_sum_add(&lane_sums[lane], &lane_errors[lane],
                             real_at(storage, data, first + i + lane));
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            real_sum *total = &sums[rows->group];
            real_sum_add(&total->sum, &total->error, lane_sums[lane]);
            total->error += lane_errors[lane];
        }
    }
    for (; i < count; i++) {
        real_sum *total = &sums[group_of(rows, i)];
        real_sum_add(&total->sum, &total->error, real_at(storage, data, first + i));
    }
}

static lks_status real_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    (void)error;
    real_sum *sums = (real_sum *)state->states.data;
    if (input->field->type == TYPE_FLOAT64)
        add_reals(TYPE_FLOAT64, sums, input->values.data, rows);
    else if (input->field->type == TYPE_FLOAT32)
        add_reals(TYPE_FLOAT32, sums, input->values.data, rows);
    else
        add_reals(TYPE_FLOAT16, sums, input->values.data, rows);
    return LKS_OK;
}

static lks_status real_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                             const row_block *rows, lks_error *error)
{
    (void)error;
    for (size_t i = 0; i < rows->count; i++) {
        real_sum *total = (real_sum *)state->states.data + group_of(rows, i);
        const real_sum *part = (const real_sum *)from->states.data + picks[i];
        real_sum_add(&total->sum, &total->error, part->sum);
        total->error += part->error;
    }
    return LKS_OK;
}

static lks_status real_result(const accumulator *state, size_t group, value *result,
                              lks_error *error)
{
    (void)error;
    const real_sum *total = (const real_sum *)state->states.data + group;
    double sum = isfinite(total->error) ? total->sum + total->error : total->sum;
    if (state->spec->function == AGGREGATE_AVG)
        sum /= (double)accumulator_counts(state)[group];
    *result = (value){.kind = VALUE_REAL, .real = sum};
    return LKS_OK;
}

const accumulator_kind *sum_kind(type_id input)
{
    static const accumulator_kind exact = {sizeof(int64_t), exact_add, exact_merge, exact_result};
    static const accumulator_kind real = {sizeof(real_sum), real_add, real_merge, real_result};
    return type_is_float(input) ? &real : &exact;
}
