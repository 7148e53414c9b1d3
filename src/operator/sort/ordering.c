#include "operator/sort/ordering.h"

#include "kernel/short_copy.h"
#include "operator/batches.h"

enum { MAX_BATCH_ROWS = 1 << 16, LOOK_AHEAD = 64 };

/* One column of some sorted rows. */
typedef struct gathering {
    const batch *batches;
    size_t column;
    const sort_entry *entries;
    size_t count;
    const uint8_t *const *arrays; /* each batch's `values` of the column */
} gathering;

static inline const vector *vector_of(const gathering *from, size_t index)
{
    return &from->batches[from->entries[index].batch].columns[from->column];
}

static inline const uint8_t *slot_of(const gathering *from, size_t index, size_t width)
{
    return from->arrays[from->entries[index].batch] + from->entries[index].row * width;
}

ALWAYS_INLINE void gather_fixed(gathering from, size_t width, uint8_t *restrict out)
{
    size_t i = 0;
    for (; i + LOOK_AHEAD < from.count; i++) {
        __builtin_prefetch(slot_of(&from, i + LOOK_AHEAD, width));
        memcpy(out + i * width, slot_of(&from, i, width), width);
    }
    for (; i < from.count; i++)
        memcpy(out + i * width, slot_of(&from, i, width), width);
}

/* Finds a block's strings and fetches them first, so that their cache misses overlap. */
static lks_status gather_strings(gathering from, vector *values, lks_error *error)
{
    enum { AT_ONCE = 128 };
    lks_bytes strings[AT_ONCE];
    size_t used = 0;
    for (size_t first = 0; first < from.count; first += AT_ONCE) {
        size_t count = MIN(AT_ONCE, from.count - first), size = 0;
        for (size_t i = 0; i < count; i++) {
            size_t ahead = MIN(first + i + LOOK_AHEAD, from.count - 1);
            __builtin_prefetch(slot_of(&from, ahead, sizeof(int32_t)));
            strings[i] = vector_bytes_at(vector_of(&from, first + i), from.entries[first + i].row);
            __builtin_prefetch(strings[i].data);
            size += strings[i].size;
        }
        TRY(vector_grow_bytes(values, used, size, error));
        for (size_t i = 0; i < count; i++) {
            if (strings[i].size)
                short_copy(values->bytes.data + used, strings[i].data, strings[i].size, 32);
            used += strings[i].size;
            vector_offsets(values)[first + i + 1] = (int32_t)used;
        }
    }
    return LKS_OK;
}

static lks_status gather_nested(gathering from, vector *values, lks_error *error)
{
    for (size_t begin = 0, end = 1; begin < from.count; begin = end++) {
        while (end < from.count && from.entries[end].batch == from.entries[begin].batch &&
               from.entries[end].row == from.entries[end - 1].row + 1)
            end++;
        TRY(vector_append_range(values, vector_of(&from, begin), from.entries[begin].row,
                                end - begin, error));
    }
    return LKS_OK;
}

static lks_status gather_values(gathering from, vector *values, lks_error *error)
{
    size_t width = field_width(values->field);
    uint8_t *out = values->values.data;
    if (width == sizeof(uint32_t)) {
        gather_fixed(from, sizeof(uint32_t), out);
    } else if (width == sizeof(uint64_t)) {
        gather_fixed(from, sizeof(uint64_t), out);
    } else if (width == sizeof(uint128)) {
        gather_fixed(from, sizeof(uint128), out);
    } else if (width) {
        gather_fixed(from, width, out);
    } else if (values->field->type == TYPE_BOOL) {
        memset(out, 0, bitmap_size(from.count));
        for (size_t i = 0; i < from.count; i++)
            bit_set(out, i, bit_get(vector_of(&from, i)->values.data, from.entries[i].row));
    } else if (type_is_variable(values->field->type)) {
        return gather_strings(from, values, error);
    }
    return LKS_OK;
}

static lks_status gather_column(gathering from, bool has_nulls, vector *values, lks_error *error)
{
    if (values->field->type == TYPE_NULL)
        return vector_append_nulls(values, from.count, error);
    if (type_is_nested(values->field->type))
        return gather_nested(from, values, error);
    TRY(vector_reserve(values, from.count, error));
    TRY(gather_values(from, values, error));
    if (!has_nulls)
        return vector_commit(values, from.count, NULL, 0, error);
    uint8_t validity[MAX_BATCH_ROWS / 8 + BUFFER_SLACK];
    memset(validity, 0, from.count / 8 + BUFFER_SLACK);
    for (size_t i = 0; i < from.count; i++)
        validity[i / 8] |=
            (uint8_t)(vector_is_valid(vector_of(&from, i), from.entries[i].row) << i % 8);
    return vector_commit(values, from.count, validity, 0, error);
}

static lks_status gather_batch(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    ordering *sorted = argument;
    batch *rows = &sorted->ready[index];
    size_t first = sorted->next + index * sorted->batch_rows;
    gathering from = {sorted->batches, 0, (const sort_entry *)sorted->entries.data + first,
                      MIN(sorted->batch_rows, sorted->count - first), NULL};
    batch model = *sorted->batches;
    model.column_count -= sorted->hidden_count;
    TRY(batch_init_like(rows, &model, sorted->setting->context, error));
    for (; from.column < rows->column_count; from.column++) {
        from.arrays = (const uint8_t **)sorted->arrays.data + from.column * sorted->batch_count;
        bool has_nulls = sorted->batch_count > from.count;
        for (size_t b = 0; !has_nulls && b < sorted->batch_count; b++)
            has_nulls = sorted->batches[b].columns[from.column].null_count > 0;
        TRY(gather_column(from, has_nulls, &rows->columns[from.column], error));
    }
    rows->row_count = from.count;
    return LKS_OK;
}

static void drop_ready(ordering *sorted)
{
    for (size_t i = 0; i < sorted->ready_count; i++)
        batch_free(&sorted->ready[i]);
    sorted->ready_count = sorted->next_ready = 0;
}

/* Makes a batch on each thread. When the longest values meet and overfill one, it makes smaller. */
static lks_status gather_batches(ordering *sorted, lks_error *error)
{
    const operator_setting *setting = sorted->setting;
    size_t width = MIN(setting->context->thread_count, MAX_BATCHES_AT_ONCE);
    for (;; sorted->batch_rows /= 2) {
        drop_ready(sorted);
        sorted->ready_count =
            MIN(width, divide_up(sorted->count - sorted->next, sorted->batch_rows));
        lks_status status = parallel_for(setting->context->threads, sorted->ready_count, width,
                                         gather_batch, sorted, setting->watch, error);
        if (status == LKS_OK)
            break;
        if ((status != LKS_ERROR_LIMIT && status != LKS_ERROR_BUDGET) || sorted->batch_rows == 1)
            return status;
    }
    sorted->next = MIN(sorted->count, sorted->next + sorted->ready_count * sorted->batch_rows);
    return LKS_OK;
}

lks_status ordering_next(ordering *sorted, batch *rows, lks_error *error)
{
    if (sorted->next_ready == sorted->ready_count && sorted->next < sorted->count)
        TRY(gather_batches(sorted, error));
    if (sorted->next_ready < sorted->ready_count)
        *rows = batch_take(&sorted->ready[sorted->next_ready++]);
    return LKS_OK;
}

static row_range range_in(const batch *batches, const row_range *ranges, size_t index)
{
    return ranges ? ranges[index] : (row_range){0, batches[index].row_count};
}

static lks_status list_arrays(ordering *sorted, lks_error *error)
{
    size_t columns = sorted->batch_count ? sorted->batches->column_count : 0;
    TRY(buffer_reserve(&sorted->arrays, sorted->setting->context->memory,
                       columns * sorted->batch_count * sizeof(uint8_t *), 0, error));
    const uint8_t **next = (const uint8_t **)sorted->arrays.data;
    for (size_t column = 0; column < columns; column++) {
        for (size_t b = 0; b < sorted->batch_count; b++)
            *next++ = sorted->batches[b].columns[column].values.data;
    }
    return LKS_OK;
}

lks_status ordering_start(ordering *sorted, const batch *batches, const row_range *ranges,
                          size_t batch_count, uint64_t limit, lks_error *error)
{
    size_t count = 0, held_rows = 0, held_bytes = 0;
    for (size_t b = 0; b < batch_count; b++) {
        row_range range = range_in(batches, ranges, b);
        count += range.end - range.begin;
        held_rows += batches[b].row_count;
        held_bytes += batch_memory(&batches[b]);
    }
    TRY(buffer_reserve(&sorted->entries, sorted->setting->context->memory, count * ROOM_PER_ROW, 0,
                       error));
    sort_entry *entries = (sort_entry *)sorted->entries.data, *entry = entries;
    for (size_t b = 0; b < batch_count; b++) {
        row_range range = range_in(batches, ranges, b);
        for (size_t row = range.begin; row < range.end; row++)
            *entry++ = (sort_entry){0, (uint32_t)b, (uint32_t)row};
    }
    size_t row_bytes = held_bytes / MAX(held_rows, 1) + 1;
    sorted->batch_rows = MAX(1, MIN(MAX_BATCH_ROWS, sorted->batch_bytes / row_bytes));
    sorted->batches = batches;
    sorted->batch_count = batch_count;
    sorted->count = MIN(count, limit);
    sorted->next = 0;
    TRY(radix_sort(sorted->order, batches, batch_count, entries, count, sorted->count,
                   sorted->setting, error));
    buffer_shrink(&sorted->entries, sorted->count * sizeof(sort_entry));
    return list_arrays(sorted, error);
}

void ordering_free(ordering *sorted)
{
    drop_ready(sorted);
    buffer_free(&sorted->entries);
    buffer_free(&sorted->arrays);
    sorted->count = sorted->next = 0;
}
