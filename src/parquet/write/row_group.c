#include "parquet/write/row_group.h"

#include <stdlib.h>

/* Rows are imported and shredded a few at a time, so that they stay in the cache in between. */
enum { SLICE_ROWS = 8192 };

typedef struct column_shredder {
    const output_group *group;
    size_t index; /* of the column, in the schema */
    leaf_data *leaves;
    size_t leaf_count;
    vector imported;
    bool has_made_room;
} column_shredder;

static lks_status shred_slice(column_shredder *self, const vector *column, span rows,
                              lks_error *error)
{
    for (size_t i = 0; i < self->leaf_count; i++)
        TRY(leaf_data_add(&self->leaves[i], column, rows, error));
    if (self->has_made_room || self->leaves->row_count < self->group->row_count / 256)
        return LKS_OK;
    for (size_t i = 0; i < self->leaf_count; i++)
        leaf_data_expect(&self->leaves[i], self->group->row_count, self->group->size);
    self->has_made_room = true;
    return LKS_OK;
}

/* Whether a piece's codes can spare the hashing of its strings. If so, counts its entries. */
static bool gives_hints(const column_shredder *self, const row_piece *piece)
{
    leaf_values *values = &self->leaves->values;
    if (!piece->slice.array || !type_is_variable(self->imported.field->type) ||
        !values->leaf->tries_dictionary || values->hints.size != 4 * values->count)
        return false;
    arrow_slice slice = arrow_slice_child(piece->slice, self->index);
    if (slice.layout->kind != LAYOUT_DICTIONARY ||
        (size_t)slice.array->dictionary->length > slice.count)
        return false;
    values->hint_limit += (size_t)slice.array->dictionary->length;
    return true;
}

static lks_status add_hints(const column_shredder *self, arrow_slice slice, lks_error *error)
{
    leaf_values *values = &self->leaves->values;
    TRY(sink_reserve(&values->hints, 4 * self->group->row_count - values->hints.size, error));
    size_t base = values->hint_limit - (size_t)slice.array->dictionary->length;
    arrow_import_codes((uint32_t *)sink_end(&values->hints), slice, &self->imported,
                       (uint32_t)base);
    values->hints.size = 4 * values->count;
    return LKS_OK;
}

static lks_status shred_piece(column_shredder *self, const row_piece *piece, lks_error *error)
{
    size_t count = piece->slice.array ? piece->slice.count : piece->rows.row_count;
    bool has_hints = gives_hints(self, piece);
    for (span rows = {0}; rows.first < count; rows.first += rows.count) {
        rows.count = MIN(count - rows.first, SLICE_ROWS);
        if (!piece->slice.array) {
            TRY(shred_slice(self, &piece->rows.columns[self->index], rows, error));
            continue;
        }
        arrow_slice slice = arrow_slice_child(piece->slice, self->index);
        slice.first += rows.first;
        slice.count = rows.count;
        TRY(arrow_import_borrow(&self->imported, slice, error));
        TRY(shred_slice(self, &self->imported, (span){0, rows.count}, error));
        if (has_hints)
            TRY(add_hints(self, slice, error));
    }
    return LKS_OK;
}

lks_status output_group_shred(const output_group *group, const write_plan *plan, size_t column,
                              leaf_data *leaves, size_t leaf_count, lks_error *error)
{
    column_shredder self = {.group = group,
                            .index = plan->columns[column].index,
                            .leaves = leaves,
                            .leaf_count = leaf_count};
    const field *source = &plan->schema->children[self.index];
    lks_status status = vector_init(&self.imported, source, plan->context, error);
    for (size_t i = 0; status == LKS_OK && i < group->piece_count; i++)
        status = shred_piece(&self, &group->pieces[i], error);
    vector_free(&self.imported);
    return status;
}

lks_status output_group_make_leaves(output_group *group, const write_plan *plan, lks_error *error)
{
    if (!group->leaves)
        TRY_ALLOC(group->leaves = calloc(plan->leaf_count, sizeof *group->leaves), error);
    for (size_t i = group->leaf_count; i < plan->leaf_count; i++)
        group->leaves[i] = leaf_data_new(&plan->leaves[i], plan->context->memory);
    group->leaf_count = plan->leaf_count;
    return LKS_OK;
}

void output_group_free_rows(output_group *group)
{
    for (size_t i = 0; i < group->leaf_count; i++)
        leaf_data_free(&group->leaves[i]);
    for (size_t i = 0; i < group->piece_count; i++) {
        shared_release(group->pieces[i].owner);
        batch_free(&group->pieces[i].rows);
    }
    free(group->leaves);
    free(group->pieces);
    group->leaves = NULL;
    group->pieces = NULL;
    group->leaf_count = group->piece_count = 0;
}

lks_status output_group_encode_column(output_group *group, size_t column,
                                      compressor_pool *compressors, lks_error *error)
{
    const write_plan *plan = compressors->plan;
    size_t first = plan->columns[column].first_leaf;
    size_t count = plan->columns[column].leaf_count;
    leaf_data *leaves = group->leaves + first;
    lks_status status = output_group_shred(group, plan, column, leaves, count, error);
    for (size_t i = 0; i < count; i++) {
        if (status == LKS_OK)
            status = chunk_encode(&group->chunks[first + i], &leaves[i], compressors, error);
        leaf_data_free(&leaves[i]);
    }
    return error_prefix(error, status, "column \"%s\"", plan->leaves[first].path[0]->name);
}
