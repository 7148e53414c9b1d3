/* Checking that a row group is sorted as its writer was told, since readers trust the claim. */
#include "parquet/write/row_group.h"

/* Engines disagree on where NaN sorts, so rows with one count as unsorted. */
static bool compare_neighbours(const leaf_values *values, size_t later, int *order)
{
    const leaf_plan *leaf = values->leaf;
    lks_bytes pair[] = {leaf_value_at(values, later - 1), leaf_value_at(values, later)};
    if (!leaf_is_numeric(leaf)) {
        *order = leaf_compare_bytes(leaf, pair[0], pair[1]);
        return true;
    }
    uint64_t ranks[2];
    for (size_t i = 0; i < 2; i++) {
        uint64_t bits = load_number(pair[i].data, leaf->width);
        if (leaf->order == SORT_FLOAT && number_is_nan(bits, leaf))
            return false;
        bool is_zero = leaf->order == SORT_FLOAT && (bits & low_bits(8 * leaf->width - 1)) == 0;
        ranks[i] = rank_of(is_zero ? 0 : bits, leaf->width, leaf->order);
    }
    *order = (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
    return true;
}

/* `is_tied` says which rows equal the one before on the earlier keys, and is brought up to date. */
static bool key_holds(const leaf_data *data, const sorting_key *key, uint8_t *is_tied)
{
    const uint8_t *levels = data->definitions.bytes.data;
    uint8_t defined = data->values.leaf->max_definition;
    for (size_t row = 1, index = 0; row < data->row_count; row++) {
        int was_null = levels[row - 1] != defined;
        int is_null = levels[row] != defined;
        index += !was_null;
        if (!is_tied[row])
            continue;
        int order = was_null - is_null;
        bool is_reversed = was_null || is_null ? key->nulls_first : key->descending;
        if (!was_null && !is_null && !compare_neighbours(&data->values, index, &order))
            return false;
        if (is_reversed ? order < 0 : order > 0)
            return false;
        is_tied[row] = order == 0;
    }
    return true;
}

lks_status output_group_check_order(output_group *group, const write_plan *plan, lks_error *error)
{
    buffer is_tied = {0};
    TRY(buffer_reserve(&is_tied, plan->context->memory, group->row_count, 0, error));
    memset(is_tied.data, 1, group->row_count);
    lks_status status = LKS_OK;
    for (bool holds = true; holds && group->sorted_keys < plan->sorted_by_count;) {
        const sorting_key *key = &plan->sorted_by[group->sorted_keys];
        const leaf_plan *leaf = &plan->leaves[key->leaf];
        leaf_data data = leaf_data_new(leaf, plan->context->memory);
        status = output_group_shred(group, plan, key->column, &data, 1, error);
        status = error_prefix(error, status, "column \"%s\"", leaf->path[0]->name);
        holds = status == LKS_OK && key_holds(&data, key, is_tied.data);
        group->sorted_keys += holds;
        leaf_data_free(&data);
    }
    buffer_free(&is_tied);
    return status;
}
