#include "expr/predicate/set_matcher.h"

#include "kernel/compare.h"

#include <assert.h>
#include <math.h>
#include <xxhash.h>

enum {
    MAX_NUMBER_CUTS = 16, /* a pass of a vector kernel for each range beats hashing up to here */
    MAX_BYTES_CUTS = 6,
    MAX_DENSE_BITS = 1 << 23,
    DENSE_BITS_PER_POINT = 4096,
    PREFILTER_EXTRA_BITS = 4 /* the prefilter has this many more bits of hash than the table */
};

/* A hash table of its own, since every row is looked up: 2 ns each, against 19 in text_index. */
typedef struct hashed_point {
    uint64_t hash;
    const value *point;
} hashed_point;

/* Distinct numbers of up to 64 bits have distinct hashes. */
static inline uint64_t hash_number(uint64_t number)
{
    number *= UINT64_C(0x9e3779b97f4a7c15);
    return (number ^ number >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

/* Integers are hashed by the bits that a vector holds. */
static uint64_t hash_value(const value *scalar, size_t width)
{
    if (scalar->kind == VALUE_BYTES)
        return XXH3_64bits(scalar->bytes.data, scalar->bytes.size);
    if (scalar->kind == VALUE_INTEGER)
        return hash_number(((uint64_t)scalar->integer & low_bits(8 * width)) ^
                           (width > 8 ? hash_number((uint64_t)(scalar->integer >> 64)) : 0));
    double real = scalar->real + 0.0;
    return isnan(real) ? 0 : hash_number(load_u64(&real));
}

static bool has_few_cuts(const value_set *set)
{
    return set->count <= (set->cuts[0].at.kind == VALUE_BYTES ? MAX_BYTES_CUTS : MAX_NUMBER_CUTS);
}

static bool points_are_close(const set_matcher *matcher)
{
    const value *first = matcher->points, *last = first + matcher->point_count - 1;
    return first->kind == VALUE_INTEGER && field_width(matcher->values.column) <= 8 &&
           last->integer - first->integer <
               (int128)MIN(matcher->point_count * DENSE_BITS_PER_POINT, MAX_DENSE_BITS);
}

static lks_status make_dense(set_matcher *matcher, arena *memory, lks_error *error)
{
    int128 first = matcher->points[0].integer;
    matcher->last_dense_bit =
        (uint64_t)(matcher->points[matcher->point_count - 1].integer - first) + 1;
    uint8_t *dense = ARENA_NEW(memory, uint8_t, bitmap_size(matcher->last_dense_bit + 1));
    TRY_ALLOC(dense, error);
    for (size_t i = 0; i < matcher->point_count; i++)
        bit_set(dense, (size_t)(matcher->points[i].integer - first), true);
    matcher->dense = dense;
    return LKS_OK;
}

lks_status set_matcher_init(set_matcher *matcher, const value_set *values, arena *memory,
                            lks_error *error)
{
    *matcher = (set_matcher){.values = *values};
    TRY(value_set_list_points(values, memory, &matcher->points, &matcher->point_count, error));
    if (matcher->point_count == 0 || has_few_cuts(values))
        return LKS_OK;
    if (points_are_close(matcher))
        return make_dense(matcher, memory, error);

    unsigned bits = MAX(bits_needed(matcher->point_count) + 1, 8);
    size_t size = (size_t)1 << bits;
    hashed_point *table = ARENA_NEW(memory, hashed_point, size);
    uint8_t *prefilter = ARENA_NEW(memory, uint8_t, (size << PREFILTER_EXTRA_BITS) / 8);
    if (!table || !prefilter)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < matcher->point_count; i++) {
        uint64_t hash = hash_value(&matcher->points[i], field_width(values->column));
        size_t at = hash >> (64 - bits);
        while (table[at].point)
            at = (at + 1) & (size - 1);
        table[at] = (hashed_point){hash, &matcher->points[i]};
        bit_set(prefilter, hash >> (64 - bits - PREFILTER_EXTRA_BITS), true);
    }
    matcher->table = table;
    matcher->prefilter = prefilter;
    matcher->table_bits = bits;
    return LKS_OK;
}

static inline bool passes_prefilter(const set_matcher *matcher, uint64_t hash)
{
    return bit_get(matcher->prefilter, hash >> (64 - matcher->table_bits - PREFILTER_EXTRA_BITS));
}

/* `scalar` is NULL when the hash alone tells values apart. */
static inline bool table_has(const set_matcher *matcher, uint64_t hash, const value *scalar)
{
    size_t mask = ((size_t)1 << matcher->table_bits) - 1;
    for (size_t at = hash >> (64 - matcher->table_bits); matcher->table[at].point;
         at = (at + 1) & mask) {
        if (matcher->table[at].hash == hash &&
            (!scalar || value_compare(matcher->table[at].point, scalar) == 0))
            return true;
    }
    return false;
}

/* For integers of `width` 4 or 8, or with a width of 0 for strings. */
ALWAYS_INLINE uint64_t hash_row(const vector *values, size_t width, size_t row)
{
    if (width == 0) {
        lks_bytes text = vector_bytes_at(values, row);
        return XXH3_64bits(text.data, text.size);
    }
    const uint8_t *stored = values->values.data + row * width;
    return hash_number(width == 4 ? load_u32(stored) : load_u64(stored));
}

/* The prefilter runs without branches, and the table sees only what passes it. */
ALWAYS_INLINE void look_up_prefiltered(const set_matcher *matcher, const vector *values,
                                       size_t width, size_t count, uint8_t *matches)
{
    for (size_t first = 0; first < count; first += 64) {
        uint64_t hashes[64], word = 0;
        for (size_t i = 0, rows = MIN(64, count - first); i < rows; i++) {
            hashes[i] = hash_row(values, width, first + i);
            word |= (uint64_t)passes_prefilter(matcher, hashes[i]) << i;
        }
        for (uint64_t left = word; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            const value *text =
                width == 0 ? &(value){VALUE_BYTES, .bytes = vector_bytes_at(values, first + i)}
                           : NULL;
            word ^= (uint64_t)!table_has(matcher, hashes[i], text) << i;
        }
        store_u64(matches + first / 8, word);
    }
}

/* A number before the first point wraps round to beyond the last. */
ALWAYS_INLINE void test_dense_bits(const set_matcher *matcher, const uint8_t *values, size_t width,
                                   size_t count, uint8_t *matches)
{
    uint64_t base = (uint64_t)matcher->points[0].integer, last = matcher->last_dense_bit;
    const uint64_t *dense = (const uint64_t *)matcher->dense;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t row = MIN(first + 64, count); row-- > first;) {
            uint64_t number = 0;
            memcpy(&number, values + row * width, width);
            uint64_t bit = MIN((number - base) & low_bits(8 * width), last);
            word = 2 * word + (dense[bit / 64] >> bit % 64 & 1);
        }
        store_u64(matches + first / 8, word);
    }
}

static void look_up_dense(const set_matcher *matcher, const vector *values, size_t count,
                          uint8_t *matches)
{
    size_t width = field_width(values->field);
    if (width == 1)
        test_dense_bits(matcher, values->values.data, 1, count, matches);
    else if (width == 2)
        test_dense_bits(matcher, values->values.data, 2, count, matches);
    else if (width == 4)
        test_dense_bits(matcher, values->values.data, 4, count, matches);
    else
        test_dense_bits(matcher, values->values.data, 8, count, matches);
}

static inline bool is_point(const set_matcher *matcher, value scalar, size_t width)
{
    if (scalar.kind == VALUE_NULL)
        return false;
    uint64_t hash = hash_value(&scalar, width);
    return passes_prefilter(matcher, hash) && table_has(matcher, hash, &scalar);
}

static void look_up_points(const set_matcher *matcher, const vector *values, size_t count,
                           uint8_t *matches)
{
    size_t width = field_width(values->field);
    bool integers = matcher->points[0].kind == VALUE_INTEGER;
    if (integers && width == 4) {
        look_up_prefiltered(matcher, values, 4, count, matches);
    } else if (integers && width == 8) {
        look_up_prefiltered(matcher, values, 8, count, matches);
    } else if (type_is_variable(values->field->type)) {
        look_up_prefiltered(matcher, values, 0, count, matches);
    } else {
        FILL_BITS(matches, count, is_point(matcher, vector_get(values, i), width))
    }
}

/* The values between two cuts, either of which may be NULL for no end. */
typedef struct value_span {
    const cut *from, *to;
} value_span;

static void match_integer_span(value_span range, const vector *values, size_t count,
                               uint8_t *matches)
{
    value lowest, highest;
    value_limits(values->field, &lowest, &highest);
    if (range.to && range.to->at.integer == lowest.integer) {
        memset(matches, 0, bitmap_size(count));
        return;
    }
    compare_kernels_for(values->kernels->tier)
        ->integers_between(matches, values->values.data, field_width(values->field), count,
                           range.from ? range.from->at.integer : lowest.integer,
                           range.to ? range.to->at.integer - 1 : highest.integer);
}

/* The float next to `real`, or NaN when there is none that way. */
static double step_real(double real, double towards, size_t width)
{
    if (real == towards)
        return NAN;
    return width == sizeof(float) ? nextafterf((float)real, (float)towards)
                                  : nextafter(real, towards);
}

/* NaN is not in the span. */
static void match_real_span(value_span range, const vector *values, size_t count, uint8_t *matches)
{
    size_t width = field_width(values->field);
    double low = range.from ? range.from->at.real : -INFINITY;
    double high = range.to ? range.to->at.real : NAN;
    if (range.from && range.from->after)
        low = step_real(low, INFINITY, width);
    if (isnan(high))
        high = INFINITY;
    else if (range.to && !range.to->after)
        high = step_real(high, -INFINITY, width);
    compare_kernels_for(values->kernels->tier)
        ->reals_between(matches, values->values.data, width, count, low, high);
}

/* Strings, or fixed binary when there are no offsets. */
typedef struct byte_rows {
    const uint8_t *data;
    const int32_t *offsets;
    size_t width;
} byte_rows;

ALWAYS_INLINE lks_bytes row_bytes(byte_rows rows, size_t row)
{
    if (!rows.offsets)
        return (lks_bytes){rows.data + row * rows.width, rows.width};
    return (lks_bytes){rows.data + rows.offsets[row],
                       (size_t)(rows.offsets[row + 1] - rows.offsets[row])};
}

/* Size and the first eight bytes rule most rows out without a branch. */
ALWAYS_INLINE void match_equal_bytes(lks_bytes wanted, byte_rows rows, size_t count,
                                     uint8_t *matches)
{
    uint64_t mask = low_bits(8 * MIN(wanted.size, 8));
    uint64_t head = __builtin_bswap64(leading_key_of(wanted));
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t i = MIN(64, count - first); i-- > 0;) {
            lks_bytes row = row_bytes(rows, first + i);
            word =
                2 * word + ((((load_u64(row.data) & mask) ^ head) | (row.size ^ wanted.size)) == 0);
        }
        for (uint64_t left = wanted.size > 8 ? word : 0; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            word ^=
                (uint64_t)(memcmp(row_bytes(rows, first + i).data, wanted.data, wanted.size) != 0)
                << i;
        }
        store_u64(matches + first / 8, word);
    }
}

static bool is_past(const cut *place, lks_bytes bytes)
{
    int order = value_compare(&(value){VALUE_BYTES, .bytes = bytes}, &place->at);
    return order > 0 || (order == 0 && !place->after);
}

/* Only a row that ties with an end in its first eight bytes is compared in full. */
ALWAYS_INLINE bool within_bytes(value_span range, uint64_t low, uint64_t high, lks_bytes row)
{
    uint64_t key = leading_key(row.data, row.size);
    if (LIKELY(key != low && key != high))
        return key - low < high - low;
    return (!range.from || is_past(range.from, row)) && (!range.to || !is_past(range.to, row));
}

ALWAYS_INLINE void match_byte_rows(value_span range, byte_rows rows, size_t count, uint8_t *matches)
{
    if (range.from && range.to && value_compare(&range.from->at, &range.to->at) == 0) {
        match_equal_bytes(range.from->at.bytes, rows, count, matches);
        return;
    }
    uint64_t low = range.from ? leading_key_of(range.from->at.bytes) : 0;
    uint64_t high = range.to ? leading_key_of(range.to->at.bytes) : UINT64_MAX;
    FILL_BITS(matches, count, within_bytes(range, low, high, row_bytes(rows, i)))
}

static void match_bytes_span(value_span range, const vector *values, size_t count, uint8_t *matches)
{
    static const uint8_t no_bytes[8];
    const int32_t *offsets = vector_offsets(values);
    if (type_is_variable(values->field->type) && offsets)
        match_byte_rows(range,
                        (byte_rows){values->bytes.data ? values->bytes.data : no_bytes, offsets, 0},
                        count, matches);
    else
        match_byte_rows(range, (byte_rows){values->values.data, NULL, field_width(values->field)},
                        count, matches);
}

typedef void (*span_matcher)(value_span range, const vector *values, size_t count,
                             uint8_t *matches);

static span_matcher choose_span_matcher(const value_set *set)
{
    type_id type = set->column->type;
    if (set->collation || !has_few_cuts(set) || type == TYPE_FLOAT16 || type == TYPE_DECIMAL256)
        return NULL;
    value_kind kind = value_kind_of(type);
    return kind == VALUE_BYTES  ? match_bytes_span
           : kind == VALUE_REAL ? match_real_span
                                : match_integer_span;
}

/* Matches every other span. Returns whether those are the ones in the set. */
static bool match_spans(const value_set *set, span_matcher match, const vector *values,
                        size_t count, uint8_t *scratch, uint8_t *matches)
{
    size_t first = 1;
    if (match == match_real_span)
        first = 1 - value_set_rank(set, &(value){.kind = VALUE_REAL, .real = NAN}) % 2;
    for (size_t rank = first; rank <= set->count; rank += 2) {
        value_span range = {rank > 0 ? &set->cuts[rank - 1] : NULL,
                            rank < set->count ? &set->cuts[rank] : NULL};
        match(range, values, count, rank == first ? matches : scratch);
        if (rank != first)
            bitmap_or(matches, scratch, count);
    }
    return value_set_holds_rank(set, first);
}

static bool row_is_in(const value_set *set, const vector *values, size_t row)
{
    value scalar = vector_get(values, row);
    return scalar.kind != VALUE_NULL && value_set_contains(set, &scalar);
}

/* Returns whether the rows that it marks are those in the set, rather than the others. */
static bool mark_rows(const set_matcher *matcher, const vector *values, size_t count,
                      uint8_t *scratch, uint8_t *matches)
{
    const value_set *set = &matcher->values;
    if (set->count == 0) {
        memset(matches, 0, bitmap_size(count));
        return !set->starts_inside;
    }
    if (set->column->type == TYPE_BOOL) {
        bool has_true = value_set_contains(set, &(value){.kind = VALUE_INTEGER, .integer = 1});
        if (has_true == value_set_contains(set, &(value){.kind = VALUE_INTEGER, .integer = 0}))
            memset(matches, UINT8_MAX, bitmap_size(count));
        else
            memcpy(matches, values->values.data, divide_up(count, 8));
        return has_true;
    }
    if (matcher->dense || matcher->table) {
        (matcher->dense ? look_up_dense : look_up_points)(matcher, values, count, matches);
        return !set->starts_inside;
    }
    span_matcher match = choose_span_matcher(set);
    if (match)
        return match_spans(set, match, values, count, scratch, matches);
    FILL_BITS(matches, count, row_is_in(set, values, i))
    return true;
}

void set_match_rows(const set_matcher *matcher, const vector *values, size_t count,
                    uint8_t *scratch, uint8_t *matches)
{
    assert(!values->dictionary);
    if (!mark_rows(matcher, values, count, scratch, matches))
        bitmap_invert(matches, count);
}
