/* From nested vectors to one leaf's levels and values. Each step down the leaf's path is a pass
 * over the levels of all the rows, which begin as one level a row. */
#include "parquet/write/values.h"

typedef struct shredder {
    leaf_data *data;
    size_t count; /* of the new levels, which lie at the end of the sinks */
    const vector *values;
    span slots;         /* of `values` */
    uint8_t has_slot;   /* levels defined at least this far each take the next of `slots` */
    uint8_t definition; /* those defined this far have met no null and no empty list */
    uint8_t repetition;
} shredder;

leaf_data leaf_data_new(const leaf_plan *leaf, memory_pool *memory)
{
    sink empty = {.memory = memory};
    return (leaf_data){leaf_values_new(leaf, memory), 0, 0, empty, empty, empty};
}

void leaf_data_free(leaf_data *data)
{
    leaf_values_free(&data->values);
    sink_free(&data->definitions);
    sink_free(&data->repetitions);
    sink_free(&data->scratch);
}

size_t count_levels(const uint8_t *levels, size_t count, uint8_t wanted)
{
    enum { BLOCK = 192 }; /* so that byte lanes cannot overflow */
    size_t total = 0;
    size_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        uint8_t found = 0;
        for (size_t i = 0; i < BLOCK; i++)
            found += levels[at + i] == wanted;
        total += found;
    }
    for (; at < count; at++)
        total += levels[at] == wanted;
    return total;
}

/* Raises the levels that are defined so far and whose slot is valid. */
static void define_valid(const shredder *self)
{
    uint8_t *levels = sink_end(&self->data->definitions);
    const uint8_t *validity = self->values->validity.data;
    size_t count = self->count;
    uint8_t defined = self->definition;
    uint8_t has_slot = self->has_slot;
    if (self->values->null_count == 0) {
        for (size_t i = 0; i < count; i++)
            levels[i] += levels[i] == defined;
    } else if (self->values->null_count < self->values->length && defined == 0) {
        /* Below no list and nothing nullable, the levels are the bits. */
        bitmap_to_bytes(levels, validity, self->slots.first, count);
    } else if (self->values->null_count < self->values->length) {
        for (size_t i = 0, slot = self->slots.first; i < count; i++) {
            uint8_t level = levels[i];
            levels[i] = (uint8_t)(level + ((level == defined) & bit_get(validity, slot)));
            slot += level >= has_slot;
        }
    }
}

static lks_status check_required(const shredder *self, const field *column, lks_error *error)
{
    const uint8_t *levels = sink_end(&self->data->definitions);
    size_t slot = self->slots.first;
    for (size_t i = 0; self->values->null_count > 0 && i < self->count; i++) {
        if (levels[i] == self->definition && !vector_is_valid(self->values, slot))
            return FAIL(error, LKS_ERROR_SCHEMA, "\"%s\" is not nullable, but holds a null",
                        column->name);
        slot += levels[i] >= self->has_slot;
    }
    return LKS_OK;
}

/* May write up to 15 bytes more than asked. */
ALWAYS_INLINE void fill_levels(uint8_t *levels, uint8_t level, size_t count)
{
    memset(levels, level, 16);
    if (UNLIKELY(count > 16))
        memset(levels, level, count);
}

/* Replaces the level of each list by one for each of its items. An empty list keeps its own. */
static lks_status enter_list(shredder *self, lks_error *error)
{
    leaf_data *data = self->data;
    const int32_t *offsets = vector_offsets(self->values) + self->slots.first;
    span items = {(size_t)offsets[0], (size_t)(offsets[self->slots.count] - offsets[0])};
    size_t count = self->count;
    TRY(sink_reserve(&data->scratch, 2 * count, error));
    uint8_t *old = data->scratch.bytes.data;
    memcpy(old, sink_end(&data->definitions), count);
    memcpy(old + count, sink_end(&data->repetitions), count);
    TRY(sink_reserve(&data->definitions, count + items.count, error));
    TRY(sink_reserve(&data->repetitions, count + items.count, error));

    uint8_t *definitions = sink_end(&data->definitions);
    uint8_t *repetitions = sink_end(&data->repetitions);
    uint8_t has_slot = self->has_slot;
    uint8_t defined = self->definition;
    uint8_t depth = ++self->repetition;
    size_t at = 0;
    size_t items_seen = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t level = old[i];
        size_t length = level == defined ? (size_t)(offsets[1] - offsets[0]) : 0;
        offsets += level >= has_slot;
        fill_levels(definitions + at, (uint8_t)(level + (length > 0)), length);
        fill_levels(repetitions + at, depth, length);
        repetitions[at] = old[count + i];
        at += length + (length == 0);
        items_seen += length;
    }
    if (items_seen != items.count)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a null list has items");
    self->count = at;
    self->slots = items;
    self->has_slot = ++self->definition;
    return LKS_OK;
}

static lks_status add_defined_values(const shredder *self, lks_error *error)
{
    leaf_data *data = self->data;
    const uint8_t *levels = sink_end(&data->definitions);
    size_t count = self->count;
    uint8_t defined = self->definition;
    uint8_t has_slot = self->has_slot;
    span present = {self->slots.first, count_levels(levels, count, defined)};
    if (present.count == self->slots.count || present.count == 0)
        return leaf_values_add(&data->values, self->values, present, NULL, error);

    TRY(sink_reserve(&data->scratch, 4 * present.count + BUFFER_SLACK + count / 8, error));
    uint32_t *picks = (uint32_t *)data->scratch.bytes.data;
    if (has_slot == 0) {
        const kernels *tier = self->values->kernels;
        uint8_t *is_defined = (uint8_t *)(picks + present.count) + BUFFER_SLACK;
        tier->levels_between(is_defined, levels, count, defined, defined);
        tier->positions(picks, is_defined, count, 0);
        return leaf_values_add(&data->values, self->values, present, picks, error);
    }
    uint32_t slot = 0;
    for (size_t i = 0, found = 0; i < count; i++) {
        picks[found] = slot;
        found += levels[i] == defined;
        slot += levels[i] >= has_slot;
    }
    return leaf_values_add(&data->values, self->values, present, picks, error);
}

static lks_status descend(shredder *self, const leaf_plan *leaf, lks_error *error)
{
    for (size_t depth = 0; depth < leaf->depth; depth++) {
        const field *step = leaf->path[depth];
        if (depth > 0)
            self->values = &self->values->children[step - leaf->path[depth - 1]->children];
        if (step->nullable) {
            define_valid(self);
            self->definition++;
        } else {
            TRY(check_required(self, step, error));
        }
        if (step->type == TYPE_LIST || step->type == TYPE_MAP)
            TRY(enter_list(self, error));
    }
    return LKS_OK;
}

static lks_status start_levels(sink *levels, size_t count, lks_error *error)
{
    TRY(sink_reserve(levels, count, error));
    memset(sink_end(levels), 0, count);
    return LKS_OK;
}

lks_status leaf_data_add(leaf_data *data, const vector *column, span rows, lks_error *error)
{
    const leaf_plan *leaf = data->values.leaf;
    TRY(start_levels(&data->definitions, rows.count, error));
    if (leaf->max_repetition > 0)
        TRY(start_levels(&data->repetitions, rows.count, error));

    shredder self = {.data = data, .count = rows.count, .values = column, .slots = rows};
    TRY(descend(&self, leaf, error));
    if (self.count > VECTOR_MAX_SIZE - data->level_count)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "a row group holds more than 2^31 of its items; ask for smaller row groups");
    TRY(add_defined_values(&self, error));
    data->row_count += rows.count;
    data->definitions.size = data->level_count += self.count;
    data->repetitions.size = leaf->max_repetition > 0 ? data->level_count : 0;
    return LKS_OK;
}

size_t leaf_data_size(const leaf_data *data)
{
    return data->values.bytes.size + data->values.offsets.size + data->definitions.size +
           data->repetitions.size;
}

void leaf_data_expect(leaf_data *data, size_t row_count, size_t most)
{
    sink *parts[] = {&data->values.bytes, &data->values.offsets, &data->definitions,
                     &data->repetitions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t more = (size_t)((double)parts[i]->size / (double)data->row_count *
                               (double)(row_count - data->row_count));
        /* A guess that the budget refuses does no harm. */
        if (more > 0)
            (void)sink_reserve(parts[i], MIN(more + more / 16, most), NULL);
    }
}
