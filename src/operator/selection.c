/* Quickselect. Pivots are drawn at scattered places, and partitioning has no branch to mispredict.
 */
#include "operator/selection.h"

ALWAYS_INLINE bool is_less(const vector *values, uint64_t a, uint64_t b)
{
    if (!values)
        return a < b;
    value first = vector_get(values, a), second = vector_get(values, b);
    return value_compare(&first, &second) < 0;
}

/* Moves to the front the items below the pivot, or `or_equal` to it, and counts them. */
ALWAYS_INLINE size_t partition(uint64_t *items, size_t count, uint64_t pivot, bool or_equal,
                               const vector *values)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t item = items[i];
        items[i] = items[front];
        items[front] = item;
        front += or_equal ? !is_less(values, pivot, item) : is_less(values, item, pivot);
    }
    return front;
}

/* Of a sample, the item a little past the wanted rank on the side of the middle, so that the part
 * that is kept is likely to be the smaller. */
static uint64_t choose_pivot(const uint64_t *items, size_t count, size_t rank, const vector *values,
                             uint64_t *seed)
{
    enum { SAMPLE = 127, MARGIN = 8, WORTH_SAMPLING = 16 * SAMPLE };
    uint64_t sample[SAMPLE];
    size_t size = count < WORTH_SAMPLING ? 1 : SAMPLE;
    for (size_t i = 0; i < size; i++)
        sample[i] = items[(size_t)((uint128)word_mix(++*seed) * count >> 64)];
    if (size == 1)
        return sample[0];
    size_t place = rank * SAMPLE / count;
    place = rank < count / 2 ? place + MARGIN : place - MARGIN;
    select_rank(sample, SAMPLE, place, values);
    return sample[place];
}

ALWAYS_INLINE void select_among(uint64_t *items, size_t count, size_t rank, const vector *values)
{
    uint64_t seed = count;
    while (count > 1) {
        uint64_t pivot = choose_pivot(items, count, rank, values, &seed);
        size_t front = partition(items, count, pivot, false, values);
        if (rank < front) {
            count = front;
            continue;
        }
        /* The pivot is the least, so take out its equals, however many. */
        if (front == 0)
            front = partition(items, count, pivot, true, values);
        if (rank < front)
            return;
        items += front;
        count -= front;
        rank -= front;
    }
}

void select_rank(uint64_t *items, size_t count, size_t rank, const vector *values)
{
    if (values)
        select_among(items, count, rank, values);
    else
        select_among(items, count, rank, NULL);
}
