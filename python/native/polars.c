/* Polars turns a time outside the day into null, and wraps seconds that overflow its milliseconds.
 * These are found in the batches on their way there, which needs no other Python package. */
#include "binding.h"

enum { SECONDS_PER_DAY = 86400 };

/* The values of a type that Polars keeps as they are. */
typedef struct exact_range {
    int64_t least, most;
    size_t width;
    const char *outside; /* describes any other value; NULL if there is none */
} exact_range;

static exact_range time_of_day(int64_t per_second, size_t width)
{
    return (exact_range){0, SECONDS_PER_DAY * per_second - 1, width,
                         "a time outside the day, such as 24:00:00"};
}

static exact_range exact_range_of(const char *format)
{
    if (strcmp(format, "tts") == 0)
        return time_of_day(1, sizeof(int32_t));
    if (strcmp(format, "ttm") == 0)
        return time_of_day(1000, sizeof(int32_t));
    if (strcmp(format, "ttu") == 0)
        return time_of_day(1000000, sizeof(int64_t));
    if (strcmp(format, "ttn") == 0)
        return time_of_day(1000000000, sizeof(int64_t));
    if (strcmp(format, "tDs") == 0 || strncmp(format, "tss", 3) == 0)
        return (exact_range){INT64_MIN / 1000, INT64_MAX / 1000, sizeof(int64_t),
                             "more seconds than 64 bits of milliseconds"};
    return (exact_range){0};
}

static const char *find_outside(exact_range range, const struct ArrowArray *array, int64_t first,
                                int64_t end)
{
    const uint8_t *validity = array->buffers[0];
    for (int64_t at = first; at < end; at++) {
        int64_t value = range.width == sizeof(int32_t) ? ((const int32_t *)array->buffers[1])[at]
                                                       : ((const int64_t *)array->buffers[1])[at];
        if ((value < range.least || value > range.most) &&
            (!validity || validity[at / 8] >> at % 8 & 1))
            return range.outside;
    }
    return NULL;
}

const char *lost_in_polars(const struct ArrowSchema *type, const struct ArrowArray *array,
                           int64_t first, int64_t end)
{
    if (first == end)
        return NULL;
    first += array->offset;
    end += array->offset;
    exact_range range = exact_range_of(type->format);
    if (range.outside)
        return find_outside(range, array, first, end);
    if (strcmp(type->format, "+l") == 0 || strcmp(type->format, "+m") == 0) {
        const int32_t *offsets = array->buffers[1];
        first = offsets[first];
        end = offsets[end];
    }
    const char *lost = NULL;
    for (int64_t child = 0; child < type->n_children && !lost; child++)
        lost = lost_in_polars(type->children[child], array->children[child], first, end);
    return lost;
}
