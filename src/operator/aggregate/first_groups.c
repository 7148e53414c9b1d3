/* Groups come in the order of their first rows, so the first few show in the table's first rows.
 * Each key that is a plain column is then held to the values that it has in those groups. Other
 * groups may pass that filter too, but they come later. */
#include "operator/aggregate/first_groups.h"

#include "expr/predicate/column_test.h"
#include "operator/narrowing.h"

enum { MOST_GROUPS = 1000, SAMPLE_ROWS = 4096 };

typedef struct key_values {
    value *items;
    size_t count;
    bool has_null;
} key_values;

typedef struct group_sample {
    const aggregation *spec;
    const operator_setting *setting;
    key_values *keys;
    uint64_t group_count;
} group_sample;

/* A filter tells floats apart otherwise than a grouping does. */
static bool can_be_filtered(const bound_expression *key)
{
    type_id type = key->type->type;
    return key->kind == BOUND_INPUT && type != TYPE_NULL && type != TYPE_INTERVAL &&
           !type_is_float(type) && !key->type->collation;
}

static lks_status note_groups(group_sample *self, const batch *groups, lks_error *error)
{
    arena *memory = self->setting->memory;
    self->group_count += groups->row_count;
    for (size_t k = 0; k < self->spec->key_count; k++) {
        key_values *key = &self->keys[k];
        for (size_t row = 0; can_be_filtered(self->spec->keys[k]) && row < groups->row_count;
             row++) {
            value found = vector_get(&groups->columns[k], row);
            key->has_null |= found.kind == VALUE_NULL;
            if (found.kind == VALUE_NULL)
                continue;
            TRY(value_keep(&found, memory, error));
            TRY_PUSH(memory, key->items, key->count, found, error);
        }
    }
    return LKS_OK;
}

static lks_status take_groups(group_sample *self, row_source **source,
                              const bound_expression *const *keys, uint64_t count, lks_error *error)
{
    TRY(source_project(source, keys, self->spec->key_count, self->setting, error));
    TRY(source_distinct(source, self->setting, error));
    TRY(source_slice(source, 0, count, self->setting, error));
    for (;;) {
        batch groups = {0};
        lks_status status = (*source)->next(*source, &groups, error);
        bool is_end = groups.row_count == 0;
        if (status == LKS_OK && !is_end)
            status = note_groups(self, &groups, error);
        batch_free(&groups);
        if (status != LKS_OK || is_end)
            return status;
    }
}

static lks_status read_sample(group_sample *self, scan_request request, uint64_t count,
                              lks_error *error)
{
    arena *memory = self->setting->memory;
    bool *is_key = ARENA_NEW(memory, bool, request.output_count);
    const bound_expression **keys =
        ARENA_NEW(memory, const bound_expression *, self->spec->key_count);
    if (!is_key || !keys)
        return FAIL_MEMORY(error);
    const size_t *places;
    for (size_t k = 0; k < self->spec->key_count; k++)
        bound_mark_inputs(self->spec->keys[k], is_key);
    TRY(request_keep_outputs(&request, is_key, memory, &places, error));
    for (size_t k = 0; k < self->spec->key_count; k++)
        TRY(bound_move_inputs(self->spec->keys[k], places, memory, &keys[k], error));
    TRY(request_keep_ranges(&request, &(file_range){0, {0, SAMPLE_ROWS}}, 1, memory, NULL, error));

    scan_source scanned;
    TRY(scan_source_open(&scanned, &request, error));
    row_source *source = &scanned.source;
    lks_status status = take_groups(self, &source, keys, count, error);
    source_close(source);
    return status;
}

/* The scan that follows comes to the sample's rows again. */
static void uncount_rows_since(monitor *watch, const lks_stats *before)
{
    lks_stats now;
    monitor_read(watch, &now);
    lks_stats change = {.rows_proved = before->rows_proved - now.rows_proved,
                        .rows_filtered = before->rows_filtered - now.rows_filtered,
                        .rows_matched = before->rows_matched - now.rows_matched};
    for (size_t stage = 0; stage < COUNT_OF(change.skipped); stage++)
        change.skipped[stage].rows = before->skipped[stage].rows - now.skipped[stage].rows;
    monitor_add(watch, &change);
}

static lks_status hold_to_values(const group_sample *self, scan_request *request, lks_error *error)
{
    arena *memory = self->setting->memory;
    const predicate **tests = ARENA_NEW(memory, const predicate *, self->spec->key_count), *all;
    TRY_ALLOC(tests, error);
    size_t count = 0;
    for (size_t k = 0; k < self->spec->key_count; k++) {
        const bound_expression *key = self->spec->keys[k];
        if (!can_be_filtered(key))
            continue;
        const key_values *found = &self->keys[k];
        value_set set = {.column = key->type};
        TRY(value_set_of_points(&set, found->items, found->count, memory, error));
        TRY(predicate_of_set(request->outputs[key->input].slot, &set, found->has_null, memory,
                             &tests[count++], error));
    }
    TRY(predicate_combine(PREDICATE_AND, tests, count, memory, &all, error));
    return request_add_filter(request, all, memory, error);
}

lks_status narrow_to_first_groups(scan_request *request, const aggregation *spec, uint64_t count,
                                  const operator_setting *setting, lks_error *error)
{
    bool has_plain_key = false;
    for (size_t k = 0; k < spec->key_count; k++)
        has_plain_key |=
            can_be_filtered(spec->keys[k]) && spec->keys[k]->type->origin == ORIGIN_DATA;
    if (!has_plain_key || count > MOST_GROUPS || request->file_count == 0 ||
        request->disabled_stages & STAGE_BIT(LKS_STAGE_STATISTICS))
        return LKS_OK;
    group_sample sample = {spec, setting,
                           .keys = ARENA_NEW(setting->memory, key_values, spec->key_count)};
    TRY_ALLOC(sample.keys, error);
    lks_stats before;
    monitor_read(request->watch, &before);
    TRY(read_sample(&sample, *request, count, error));
    uncount_rows_since(request->watch, &before);
    if (sample.group_count < count)
        return LKS_OK;
    monitor_remark(request->watch, LKS_STAGE_STATISTICS,
                   "the first groups' keys were a further filter");
    return hold_to_values(&sample, request, error);
}
