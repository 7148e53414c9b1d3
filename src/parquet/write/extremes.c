/* Finding the least and greatest of a leaf's values. */
#include "parquet/write/statistics.h"

uint64_t number_of_rank(uint64_t rank, const leaf_plan *leaf)
{
    uint64_t sign = (uint64_t)1 << (8 * leaf->width - 1);
    if (leaf->order == SORT_FLOAT && !(rank & sign))
        return rank ^ (sign | (sign - 1));
    return leaf->order == SORT_UNSIGNED ? rank : rank ^ sign;
}

bool number_is_nan(uint64_t bits, const leaf_plan *leaf)
{
    uint64_t infinity = leaf->width == 8   ? 0x7FFull << 52
                        : leaf->width == 4 ? 0xFFu << 23
                                           : 0x1Fu << 10;
    return leaf->order == SORT_FLOAT && (bits & low_bits(8 * leaf->width - 1)) > infinity;
}

/* Each width keeps to lanes of its own size, so that the loop vectorises well, and fills several
 * registers, so that no comparison waits for the one before. */
#define RANK_RANGE(type, bytes, count, order, result)                                              \
    do {                                                                                           \
        enum { LANES = 128 / sizeof(type) };                                                       \
        type lows[LANES], highs[LANES] = {0};                                                      \
        memset(lows, 0xFF, sizeof lows);                                                           \
        for (size_t first = 0, some = LANES; first < (count); first += some) {                     \
            some = MIN((count)-first, LANES);                                                      \
            for (size_t i = 0; i < some; i++) {                                                    \
                type rank =                                                                        \
                    (type)rank_of(load_number((bytes) + (first + i) * sizeof(type), sizeof(type)), \
                                  sizeof(type), (order));                                          \
                lows[i] = MIN(lows[i], rank);                                                      \
                highs[i] = MAX(highs[i], rank);                                                    \
            }                                                                                      \
        }                                                                                          \
        (result) = (extremes){.found = true, .low = lows[0], .high = highs[0]};                    \
        for (size_t i = 1; i < LANES; i++) {                                                       \
            (result).low = MIN((result).low, lows[i]);                                             \
            (result).high = MAX((result).high, highs[i]);                                          \
        }                                                                                          \
    } while (0)

ALWAYS_INLINE extremes range_in_order(const uint8_t *bytes, size_t count, size_t width,
                                      sort_order order)
{
    extremes result;
    if (width == 8)
        RANK_RANGE(uint64_t, bytes, count, order, result);
    else if (width == 4)
        RANK_RANGE(uint32_t, bytes, count, order, result);
    else if (order == SORT_FLOAT)
        RANK_RANGE(uint16_t, bytes, count, order, result);
    else
        RANK_RANGE(uint8_t, bytes, count, SORT_UNSIGNED, result);
    return result;
}

ALWAYS_INLINE extremes range_of_ranks(const uint8_t *bytes, size_t count, const leaf_plan *leaf)
{
    if (leaf->order == SORT_SIGNED)
        return range_in_order(bytes, count, leaf->width, SORT_SIGNED);
    if (leaf->order == SORT_UNSIGNED)
        return range_in_order(bytes, count, leaf->width, SORT_UNSIGNED);
    return range_in_order(bytes, count, leaf->width, SORT_FLOAT);
}

#ifdef __x86_64__
TARGET_AVX2
#endif
static extremes range_of_ranks_avx2(const uint8_t *bytes, size_t count, const leaf_plan *leaf)
{
    return range_of_ranks(bytes, count, leaf);
}

static extremes range_without_nans(const uint8_t *bytes, size_t count, const leaf_plan *leaf)
{
    extremes result = {.low = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = load_number(bytes + i * leaf->width, leaf->width);
        uint64_t rank = rank_of(bits, leaf->width, SORT_FLOAT);
        if (number_is_nan(bits, leaf)) {
            result.nan_count++;
        } else {
            result.low = MIN(result.low, rank);
            result.high = MAX(result.high, rank);
        }
    }
    result.found = result.nan_count < count;
    return result;
}

static extremes extremes_of_numbers(const leaf_values *values, span some, cpu_tier tier)
{
    const leaf_plan *leaf = values->leaf;
    const uint8_t *bytes = leaf_bytes(values, some).data;
    extremes result = tier_has_avx2(tier) ? range_of_ranks_avx2(bytes, some.count, leaf)
                                          : range_of_ranks(bytes, some.count, leaf);
    /* NaNs rank beyond the infinities, so any would show at one end. */
    if (number_is_nan(number_of_rank(result.low, leaf), leaf) ||
        number_is_nan(number_of_rank(result.high, leaf), leaf))
        return range_without_nans(bytes, some.count, leaf);
    return result;
}

int leaf_compare_bytes(const leaf_plan *leaf, lks_bytes a, lks_bytes b)
{
    if (leaf->order == SORT_SIGNED_BYTES && a.data[0] != b.data[0])
        return (int8_t)a.data[0] < (int8_t)b.data[0] ? -1 : 1;
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

void extremes_add_bytes(extremes *ends, const leaf_plan *leaf, lks_bytes candidate)
{
    if (!ends->found || leaf_compare_bytes(leaf, candidate, ends->min) < 0)
        ends->min = candidate;
    if (!ends->found || leaf_compare_bytes(leaf, candidate, ends->max) > 0)
        ends->max = candidate;
    ends->found = true;
}

/* What lets most values be seen to lie between the least and the greatest so far at a glance: the
 * bytes that those two share, and the next eight of each. */
typedef struct window {
    size_t shared;
    uint64_t sign, low, high;
} window;

/* Eight bytes as a number that orders as they do, or ties. Reads the slack. */
ALWAYS_INLINE uint64_t key_in(const window *view, lks_bytes text)
{
    uint64_t bytes =
        load_u64(text.data + view->shared) & low_bits(8 * MIN(text.size - view->shared, 8));
    return __builtin_bswap64(bytes) ^ view->sign;
}

static window window_of(const extremes *ends, const leaf_plan *leaf)
{
    window view = {.shared = shared_prefix(ends->min, ends->max)};
    view.sign = (uint64_t)(leaf->order == SORT_SIGNED_BYTES && view.shared == 0) << 63;
    view.low = key_in(&view, ends->min);
    view.high = key_in(&view, ends->max);
    return view;
}

static extremes extremes_of_bytes(const leaf_values *values, span some)
{
    /* The last value comes first, so that sorted values lie between from the start. */
    extremes result = {0};
    extremes_add_bytes(&result, values->leaf, leaf_value_at(values, some.first + some.count - 1));
    window view = window_of(&result, values->leaf);
    for (size_t i = some.first; i < some.first + some.count; i++) {
        lks_bytes text = leaf_value_at(values, i);
        if (LIKELY(shared_prefix(text, (lks_bytes){result.min.data, view.shared}) == view.shared)) {
            uint64_t key = key_in(&view, text);
            if (LIKELY(key > view.low && key < view.high))
                continue;
        }
        extremes_add_bytes(&result, values->leaf, text);
        if (result.min.data == text.data || result.max.data == text.data)
            view = window_of(&result, values->leaf);
    }
    return result;
}

extremes extremes_of(const leaf_values *values, span some, cpu_tier tier)
{
    if (some.count == 0 || values->leaf->order == SORT_UNDEFINED)
        return (extremes){0};
    return leaf_is_numeric(values->leaf) ? extremes_of_numbers(values, some, tier)
                                         : extremes_of_bytes(values, some);
}

void extremes_merge(extremes *ends, const leaf_plan *leaf, const extremes *other)
{
    ends->nan_count += other->nan_count;
    if (!other->found)
        return;
    if (leaf_is_numeric(leaf)) {
        ends->low = ends->found ? MIN(ends->low, other->low) : other->low;
        ends->high = ends->found ? MAX(ends->high, other->high) : other->high;
        ends->found = true;
    } else {
        extremes_add_bytes(ends, leaf, other->min);
        extremes_add_bytes(ends, leaf, other->max);
    }
}
