/* CASE, coalesce, AND and OR. Each keeps a bitmap of the rows that are still *open*, and works out
 * its next argument only for those. */
#include "expr/function/calculator_state.h"
#include "kernel/short_copy.h"

#include <stdlib.h>

typedef struct branch_chooser {
    calculator *state;
    const bound_expression *node;
    operand *arguments;
    const uint8_t *needed;
    buffer open, taken, valid;
    buffer choices, places; /* uint32: each row's argument, and the rows of one */
    vector *result;
    lks_error *error;
} branch_chooser;

static void clear_bits(uint8_t *bitmap, const uint8_t *others, size_t count)
{
    for (size_t at = 0; at < bitmap_size(count); at += 8)
        store_u64(bitmap + at, load_u64(bitmap + at) & ~load_u64(others + at));
}

/* A narrower set of rows makes nulls, which cost more than they save unless strings are made. */
static const uint8_t *guard_for(const branch_chooser *self, size_t index, const buffer *rows)
{
    const bound_expression *argument = self->node->arguments[index];
    return argument->may_fail || type_is_variable(argument->type->type) ? rows->data : self->needed;
}

static lks_status choose_truth(branch_chooser *self)
{
    calculator *state = self->state;
    size_t count = state->count;
    bool deciding = self->node->kind == BOUND_OR;
    uint8_t *open = self->open.data;
    uint8_t *no_nulls = memset(self->valid.data, UINT8_MAX, bitmap_size(count));
    for (size_t i = 0; i < self->node->argument_count; i++) {
        operand *answers = &self->arguments[i];
        const uint8_t *guard = i > 0 ? guard_for(self, i, &self->open) : self->needed;
        TRY(calculate(state, self->node->arguments[i], guard, answers, self->error));
        TRY(operand_flatten(state, answers, self->error));
        const vector *bits = answers->values;
        operand_keep_valid(answers, no_nulls, count);
        if (bits->null_count < bits->length) {
            if (answers->is_constant)
                memset(self->taken.data, bit_get(bits->values.data, 0) ? UINT8_MAX : 0,
                       bitmap_size(count));
            else
                memcpy(self->taken.data, bits->values.data, bitmap_size(count));
            if (!deciding)
                bitmap_invert(self->taken.data, count);
            operand_keep_valid(answers, self->taken.data, count);
            clear_bits(open, self->taken.data, count);
        }
        operand_free(answers);
    }
    uint8_t *trues = memcpy(self->result->values.data, open, bitmap_size(count));
    bitmap_invert(open, count);
    bitmap_or(no_nulls, open, count);
    if (deciding)
        bitmap_invert(trues, count);
    return vector_commit_valid(self->result, count, no_nulls, self->error);
}

/* Has the rows in `taken` get their values, unless those are null, from that argument. */
static lks_status take_rows(branch_chooser *self, size_t index)
{
    size_t count = self->state->count;
    operand *values = &self->arguments[index];
    bool is_first_of_coalesce = index == 0;
    const uint8_t *guard =
        is_first_of_coalesce ? self->needed : guard_for(self, index, &self->taken);
    TRY(calculate(self->state, self->node->arguments[index], guard, values, self->error));
    TRY(operand_flatten(self->state, values, self->error));
    operand_keep_valid(values, self->taken.data, count);
    bitmap_or(self->valid.data, self->taken.data, count);
    uint32_t *choices = (uint32_t *)self->choices.data;
    uint32_t *places = (uint32_t *)self->places.data;
    size_t found = self->result->kernels->positions(places, self->taken.data, count, 0);
    for (size_t i = 0; i < found; i++)
        choices[places[i]] = (uint32_t)index;
    return LKS_OK;
}

static lks_status choose_arguments(branch_chooser *self)
{
    const bound_expression *node = self->node;
    size_t count = self->state->count;
    const kernels *tier = self->result->kernels;
    uint8_t *open = self->open.data;
    uint8_t *taken = self->taken.data;
    for (size_t i = 0; i < node->argument_count && tier->count_bits(open, 0, count) > 0; i++) {
        bool has_condition = node->kind == BOUND_CASE && i + 1 < node->argument_count;
        memcpy(taken, open, bitmap_size(count));
        if (has_condition) {
            const uint8_t *guard = i > 0 ? guard_for(self, i, &self->open) : self->needed;
            TRY(calculate_matches(self->state, node->arguments[i++], guard, true, false, taken,
                                  self->error));
            bitmap_and(taken, open, count);
            clear_bits(open, taken, count);
        }
        if (tier->count_bits(taken, 0, count) > 0)
            TRY(take_rows(self, i));
        clear_bits(open, taken, count);
    }
    return LKS_OK;
}

/* Where an argument's values lie. `mask` makes every row of a constant the first. */
typedef struct source {
    const uint8_t *values, *bytes;
    size_t mask;
} source;

ALWAYS_INLINE void merge_fixed(const branch_chooser *self, const source *sources, size_t width)
{
    const uint32_t *choices = (const uint32_t *)self->choices.data;
    uint8_t *out = self->result->values.data;
    for (size_t row = 0, count = self->state->count; row < count; row++) {
        const source *from = &sources[choices[row]];
        memcpy(out + row * width, from->values + (row & from->mask) * width, width);
    }
}

static lks_status merge_strings(const branch_chooser *self, const source *sources)
{
    const uint32_t *choices = (const uint32_t *)self->choices.data;
    vector *result = self->result;
    int32_t *ends = vector_offsets(result) + 1;
    for (size_t row = 0, used = 0; row < self->state->count; row++) {
        const source *from = &sources[choices[row]];
        const int32_t *offsets = (const int32_t *)from->values + (row & from->mask);
        size_t size = (size_t)(offsets[1] - offsets[0]);
        if (UNLIKELY(used + size >= MIN(result->bytes.capacity, VECTOR_MAX_SIZE)))
            TRY(vector_grow_bytes(result, used, size + 1, self->error));
        short_copy(result->bytes.data + used, from->bytes + offsets[0], size, 32);
        used += size;
        ends[row] = (int32_t)used;
    }
    return LKS_OK;
}

static lks_status merge_flat(const branch_chooser *self, source *sources)
{
    static const uint8_t zeros[BUFFER_SLACK];
    const uint32_t *choices = (const uint32_t *)self->choices.data;
    size_t count = self->node->argument_count;
    for (size_t i = 0; i < count; i++) {
        const vector *values = self->arguments[i].values;
        if (values)
            sources[i] =
                (source){values->values.data, values->bytes.data ? values->bytes.data : zeros,
                         self->arguments[i].is_constant ? 0 : SIZE_MAX};
    }
    sources[count] = (source){zeros, zeros, 0};
    size_t width = field_width(self->result->field);
    if (type_is_variable(self->result->field->type))
        TRY(merge_strings(self, sources));
    else if (width == 4)
        merge_fixed(self, sources, 4);
    else if (width == 8)
        merge_fixed(self, sources, 8);
    else if (width == 16)
        merge_fixed(self, sources, 16);
    for (size_t row = 0; self->result->field->type == TYPE_BOOL && row < self->state->count; row++)
        bit_set(self->result->values.data, row,
                bit_get(sources[choices[row]].values, row & sources[choices[row]].mask));
    return vector_commit(self->result, self->state->count, self->valid.data, 0, self->error);
}

/* For any type, a run of rows at a time. */
static lks_status merge_runs(const branch_chooser *self)
{
    const uint32_t *choices = (const uint32_t *)self->choices.data;
    for (size_t row = 0, end; row < self->state->count; row = end) {
        const operand *from = &self->arguments[choices[row]];
        for (end = row + 1;
             end < self->state->count && !from->is_constant && choices[end] == choices[row];)
            end++;
        if (choices[row] == self->node->argument_count)
            TRY(vector_append_nulls(self->result, end - row, self->error));
        else
            TRY(vector_append_range(self->result, from->values, from->is_constant ? 0 : row,
                                    end - row, self->error));
    }
    return LKS_OK;
}

static lks_status choose_values(branch_chooser *self)
{
    size_t count = self->state->count;
    size_t none = self->node->argument_count;
    memory_pool *memory = self->result->memory;
    TRY(buffer_reserve(&self->choices, memory, count * sizeof(uint32_t), 0, self->error));
    TRY(buffer_reserve(&self->places, memory, (count + 64) * sizeof(uint32_t), 0, self->error));
    uint32_t *choices = (uint32_t *)self->choices.data;
    for (size_t row = 0; row < count; row++)
        choices[row] = (uint32_t)none;
    memset(self->valid.data, 0, bitmap_size(count));
    TRY(choose_arguments(self));
    type_id type = self->result->field->type;
    size_t width = field_width(self->result->field);
    if (!type_is_variable(type) && type != TYPE_BOOL && width != 4 && width != 8 && width != 16)
        return merge_runs(self);
    source *sources = calloc(none + 1, sizeof *sources);
    TRY_ALLOC(sources, self->error);
    lks_status status = merge_flat(self, sources);
    free(sources);
    return status;
}

static lks_status choose(branch_chooser *self)
{
    TRY(calculator_bitmap(self->state, self->needed, &self->open, self->error));
    TRY(calculator_bitmap(self->state, NULL, &self->taken, self->error));
    TRY(calculator_bitmap(self->state, NULL, &self->valid, self->error));
    TRY(vector_reserve(self->result, round_up(self->state->count, 64), self->error));
    return self->node->kind >= BOUND_AND ? choose_truth(self) : choose_values(self);
}

lks_status calculate_choice(calculator *state, const bound_expression *node, operand *arguments,
                            const uint8_t *needed, operand *result, lks_error *error)
{
    TRY(operand_start(state, result, node->type, error));
    branch_chooser self = {state,         node, arguments, needed, .result = &result->owned,
                           .error = error};
    lks_status status = choose(&self);
    buffer *held[] = {&self.open, &self.taken, &self.valid, &self.choices, &self.places};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        buffer_free(held[i]);
    return status;
}
