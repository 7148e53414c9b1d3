/* Sums and averages. Null slots hold zeros, so they are added like any other. */
#include "column/wide.h"
#include "operator/aggregate/accumulator.h"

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
        TRY(extend_with_zeros(&state->extra, state->context->memory, state->extra_size, size,
                              error));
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

/* Some rows' numbers: with `codes`, `data` holds the entries of their dictionary. */
typedef struct numbers {
    type_id storage;
    const void *data;
    const uint32_t *codes;
    size_t first, count;
} numbers;

ALWAYS_INLINE size_t place_of(bool is_coded, const numbers *terms, size_t index)
{
    return is_coded ? terms->codes[terms->first + index] : terms->first + index;
}

/* Runs `body(storage, is_coded, ...)`, with those as constants. */
#define SPECIALISE_BY_NUMBERS(terms, body, ...)                             \
    do {                                                                    \
        if ((terms)->codes)                                                 \
            body(TYPE_DECIMAL128, true, __VA_ARGS__);                       \
        else                                                                \
            SPECIALISE_BY_TYPE((terms)->storage, body, false, __VA_ARGS__); \
    } while (0)

/* Adds rows from `*done`, and stops at one that needs the carry. */
ALWAYS_INLINE void add_small(type_id storage, bool is_coded, int64_t *restrict sums, numbers terms,
                             row_block rows, size_t *done)
{
    size_t i = *done;
    for (; i < terms.count; i++) {
        int64_t number, sum, *total = &sums[group_of(&rows, i)];
        if (UNLIKELY(
                !small_number_at(storage, terms.data, place_of(is_coded, &terms, i), &number) ||
                ADD_OVERFLOWS(*total, number, &sum)))
            break;
        *total = sum;
    }
    *done = i;
}

static lks_status add_checking_each(accumulator *state, const vector *input, const numbers *terms,
                                    const row_block *rows, lks_error *error)
{
    for (size_t done = 0;; done++) {
        SPECIALISE_BY_NUMBERS(terms, add_small, (int64_t *)state->states.data, *terms, *rows,
                              &done);
        if (done == terms->count)
            return LKS_OK;
        value large = vector_get(input, terms->first + done);
        if (large.kind != VALUE_NULL)
            TRY(add_large(state, group_of(rows, done), wide_of_value(&large), error));
    }
}

/* A block of numbers below 2^52 in size cannot overflow an int64. */
enum { MODEST_BITS = 52 };

ALWAYS_INLINE void note_immodest(type_id storage, const numbers *terms, uint64_t *result)
{
    uint64_t excess = storage == TYPE_DECIMAL256;
    for (size_t row = terms->first; row < terms->first + terms->count; row++) {
        uint64_t low = (uint64_t)integer_at(storage, terms->data, row);
        if (storage == TYPE_DECIMAL128) {
            low = ((const uint64_t *)terms->data)[2 * row];
            excess |= ((const uint64_t *)terms->data)[2 * row + 1] + (low >> 63);
        }
        if (storage == TYPE_UINT64)
            excess |= low >> 63;
        excess |= (low + ((uint64_t)1 << MODEST_BITS)) >> (MODEST_BITS + 1);
    }
    *result = excess;
}

ALWAYS_INLINE bool are_modest(const numbers *terms)
{
    type_id storage = terms->storage;
    uint64_t excess = 0;
    if (storage == TYPE_INT64 || storage == TYPE_UINT64 || type_is_decimal(storage))
        SPECIALISE_BY_TYPE(storage, note_immodest, terms, &excess);
    return excess == 0;
}
ALSO_FOR_AVX2(bool, are_modest, (const numbers *terms), (terms))

ALWAYS_INLINE int64_t modest_at(type_id storage, bool is_coded, const numbers *terms, size_t index)
{
    int64_t number;
    small_number_at(storage, terms->data, place_of(is_coded, terms, index), &number);
    return number;
}

ALWAYS_INLINE void total_modest(type_id storage, bool is_coded, numbers terms, int64_t *result)
{
    int64_t total = 0;
    for (size_t i = 0; i < terms.count; i++)
        total += modest_at(storage, is_coded, &terms, i);
    *result = total;
}

ALWAYS_INLINE int64_t modest_total(const numbers *terms)
{
    int64_t total;
    SPECIALISE_BY_NUMBERS(terms, total_modest, *terms, &total);
    return total;
}
ALSO_FOR_AVX2(int64_t, modest_total, (const numbers *terms), (terms))

ALWAYS_INLINE void add_in_lanes(type_id storage, bool is_coded, numbers terms, const uint32_t *ids,
                                int64_t (*restrict lanes)[LANES])
{
    size_t i = 0;
    for (; i + LANES <= terms.count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[ids[i + lane]][lane] += modest_at(storage, is_coded, &terms, i + lane);
    }
    for (; i < terms.count; i++)
        lanes[ids[i]][0] += modest_at(storage, is_coded, &terms, i);
}

static inline lks_status add_number(accumulator *state, size_t group, int64_t number,
                                    lks_error *error)
{
    int64_t sum, *total = (int64_t *)state->states.data + group;
    if (UNLIKELY(ADD_OVERFLOWS(*total, number, &sum)))
        return add_large(state, group, wide_from(number), error);
    *total = sum;
    return LKS_OK;
}

/* For up to BLOCK_ROWS modest numbers, of one group or a few. */
static lks_status add_modest(accumulator *state, const kernels *loops, const numbers *terms,
                             const row_block *rows, lks_error *error)
{
    int64_t lanes[FEW_GROUPS][LANES];
    (void)loops; /* on a processor with one tier */
    if (!rows->ids)
        return add_number(state, rows->group, CALL_FOR_TIER(loops, modest_total, terms), error);
    memset(lanes, 0, rows->group_count * sizeof *lanes);
    SPECIALISE_BY_NUMBERS(terms, add_in_lanes, *terms, rows->ids, lanes);
    for (size_t group = 0; group < rows->group_count; group++) {
        int64_t total = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            total += lanes[group][lane];
        TRY(add_number(state, group, total, error));
    }
    return LKS_OK;
}

/* Of a dictionary's entries, which are looked at once. */
static bool entries_are_modest(accumulator *state, const vector *input)
{
    if (state->checked != input->dictionary) {
        const vector *entries = &input->dictionary->entries;
        numbers all = {TYPE_DECIMAL128, entries->values.data, .count = entries->length};
        if (state->checked)
            shared_release(&state->checked->head);
        state->checked = input->dictionary;
        shared_retain(&state->checked->head);
        state->is_modest = CALL_FOR_TIER(input->kernels, are_modest, &all);
    }
    return state->is_modest;
}

static lks_status exact_add(accumulator *state, const vector *input, const row_block *rows,
                            lks_error *error)
{
    numbers terms = {.storage = storage_type(input->field->type), .data = input->values.data};
    if (input->dictionary) {
        terms.data = input->dictionary->entries.values.data;
        terms.codes = vector_codes(input);
    }
    bool are_few = !rows->ids || rows->group_count <= FEW_GROUPS;
    for (size_t done = 0; done < rows->count; done += BLOCK_ROWS) {
        terms.first = rows->first + done;
        terms.count = MIN(BLOCK_ROWS, rows->count - done);
        if (are_few && (terms.codes ? entries_are_modest(state, input)
                                    : CALL_FOR_TIER(input->kernels, are_modest, &terms)))
            TRY(add_modest(state, input->kernels, &terms, rows, error));
        else
            TRY(add_checking_each(state, input, &terms, rows, error));
    }
    return LKS_OK;
}

static lks_status exact_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                              const row_block *rows, lks_error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        size_t group = group_of(rows, i);
        TRY(add_number(state, group, ((const int64_t *)from->states.data)[picks[i]], error));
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

/* Where doubles hold both sides exactly, one division gives the nearest double. */
static double average_of(int256 total, int scale, uint64_t count)
{
    enum { EXACT_DIGITS = 15 };
    if (scale > 0 && scale <= EXACT_DIGITS)
        return wide_to_double(total, 0) / ((double)count * (double)power_of_ten(scale));
    return wide_to_double(total, scale) / (double)count;
}

static lks_status exact_result(const accumulator *state, size_t group, value *result,
                               lks_error *error)
{
    const field *input = state->spec->input->type, *type = state->spec->result;
    bool is_average = state->spec->function == AGGREGATE_AVG;
    int256 total;
    if (!exact_total(state, group, &total) || (!is_average && !total_fits(total, type)))
        return FAIL(error, LKS_ERROR_OVERFLOW, "the sum of column \"%s\" does not fit %s",
                    *input->name ? input->name : type->name,
                    is_average ? "256 bits" : field_type_name(type).text);
    if (is_average) {
        int scale = type_is_decimal(input->type) ? input->scale : 0;
        *result = (value){.kind = VALUE_REAL,
                          .real = average_of(total, scale, accumulator_counts(state)[group])};
    } else {
        *result = value_of_wide(type->type == TYPE_DECIMAL256 ? VALUE_WIDE : VALUE_INTEGER, total);
    }
    return LKS_OK;
}

/* Without carries, each total is its int64. */
static bool exact_store(const accumulator *state, size_t first, size_t count, uint8_t *results)
{
    const int64_t *sums = (const int64_t *)state->states.data + first;
    type_id type = state->spec->result->type;
    bool is_average = state->spec->function == AGGREGATE_AVG;
    if (state->extra_size || type == TYPE_DECIMAL256 ||
        (is_average && type_is_decimal(state->spec->input->type->type)))
        return false;
    if (is_average) {
        for (size_t i = 0; i < count; i++)
            ((double *)results)[i] = (double)sums[i] / (double)accumulator_counts(state)[first + i];
        return true;
    }
    if (type != TYPE_DECIMAL128)
        memcpy(results, sums, count * sizeof *sums);
    for (size_t i = 0; type == TYPE_DECIMAL128 && i < count; i++)
        ((int128 *)results)[i] = sums[i];
    return true;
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

ALWAYS_INLINE void real_sum_merge(real_sum *total, real_sum part)
{
    real_sum_add(&total->sum, &total->error, part.sum);
    total->error += part.error;
}

ALWAYS_INLINE void total_reals(type_id storage, const numbers *terms, real_sum *total)
{
    const size_t first = terms->first, count = terms->count;
    double sums[LANES] = {0}, errors[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            real_sum_add(&sums[lane], &errors[lane],
                         real_at(storage, terms->data, first + i + lane));
    }
    for (; i < count; i++)
        real_sum_add(&total->sum, &total->error, real_at(storage, terms->data, first + i));
    for (size_t lane = 0; lane < LANES; lane++)
        real_sum_merge(total, (real_sum){sums[lane], errors[lane]});
}

/* Lanes of floats cost more to join than those of integers, so they suit fewer groups. */
enum { FEW_REAL_GROUPS = 8 };

/* Returns how many rows it added. */
ALWAYS_INLINE size_t add_reals_in_lanes(type_id storage, real_sum *sums, const numbers *terms,
                                        const row_block *rows)
{
    real_sum lanes[FEW_REAL_GROUPS][LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= terms->count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            real_sum *part = &lanes[rows->ids[i + lane]][lane];
            real_sum_add(&part->sum, &part->error,
                         real_at(storage, terms->data, terms->first + i + lane));
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t group = 0; group < rows->group_count; group++)
            real_sum_merge(&sums[group], lanes[group][lane]);
    }
    return i;
}

ALWAYS_INLINE void add_typed_reals(type_id storage, real_sum *restrict sums, const numbers *terms,
                                   const row_block *rows)
{
    const uint32_t *ids = rows->ids;
    if (!ids) {
        total_reals(storage, terms, &sums[rows->group]);
        return;
    }
    size_t i =
        rows->group_count <= FEW_REAL_GROUPS ? add_reals_in_lanes(storage, sums, terms, rows) : 0;
    for (; i < terms->count; i++)
        real_sum_add(&sums[ids[i]].sum, &sums[ids[i]].error,
                     real_at(storage, terms->data, terms->first + i));
}

ALWAYS_INLINE lks_status add_reals(real_sum *sums, const numbers *terms, const row_block *rows)
{
    if (terms->storage == TYPE_FLOAT64)
        add_typed_reals(TYPE_FLOAT64, sums, terms, rows);
    else if (terms->storage == TYPE_FLOAT32)
        add_typed_reals(TYPE_FLOAT32, sums, terms, rows);
    else
        add_typed_reals(TYPE_FLOAT16, sums, terms, rows);
    return LKS_OK;
}
ALSO_FOR_AVX2(lks_status, add_reals, (real_sum * sums, const numbers *terms, const row_block *rows),
              (sums, terms, rows))

static lks_status real_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    (void)error;
    numbers terms = {input->field->type, input->values.data, NULL, rows->first, rows->count};
    return CALL_FOR_TIER(input->kernels, add_reals, (real_sum *)state->states.data, &terms, rows);
}

static lks_status real_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                             const row_block *rows, lks_error *error)
{
    (void)error;
    for (size_t i = 0; i < rows->count; i++)
        real_sum_merge((real_sum *)state->states.data + group_of(rows, i),
                       ((const real_sum *)from->states.data)[picks[i]]);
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
    static const accumulator_kind exact = {sizeof(int64_t), exact_add, exact_merge, exact_result,
                                           .store = exact_store};
    static const accumulator_kind real = {sizeof(real_sum), real_add, real_merge,
                                          .result = real_result};
    return type_is_float(input) ? &real : &exact;
}
