#include "parquet/read/assemble.h"

/* Marks the entries that are a slot of `node`, and counts them. `*marks` is NULL when all are. */
static size_t find_slots(const parquet_node *node, bool is_innermost, const level_block *levels,
                         workspace *scratch, uint8_t **marks)
{
    const kernels *tier = scratch->kernels;
    bool by_definition = levels->definitions && node->exists_at > 0;
    bool by_repetition = levels->repetitions && !is_innermost;
    if (by_definition)
        tier->levels_between(*marks, levels->definitions, levels->count, node->exists_at,
                             UINT8_MAX);
    if (by_repetition)
        tier->levels_between(by_definition ? scratch->bitmaps[2] : *marks, levels->repetitions,
                             levels->count, 0, node->repeats);
    if (by_definition && by_repetition)
        bitmap_and(*marks, scratch->bitmaps[2], levels->count);
    size_t count =
        by_definition || by_repetition ? tier->count_bits(*marks, 0, levels->count) : levels->count;
    if (count == levels->count)
        *marks = NULL;
    return count;
}

/* The validity of the `count` slots at `marks`. It overwrites the last two bitmaps. */
static const uint8_t *find_validity(const parquet_node *node, uint8_t valid_at,
                                    const level_block *levels, const uint8_t *marks, size_t count,
                                    workspace *scratch)
{
    const kernels *tier = scratch->kernels;
    uint8_t *valid = scratch->bitmaps[1];
    if (!levels->definitions || valid_at <= node->exists_at)
        return NULL;
    tier->levels_between(valid, levels->definitions, levels->count, valid_at, UINT8_MAX);
    if (marks)
        bitmap_and(valid, marks, levels->count);
    if (tier->count_bits(valid, 0, levels->count) == count)
        return NULL;
    if (!marks)
        return valid;
    tier->positions(scratch->places, marks, levels->count, 0);
    bitmap_gather(scratch->bitmaps[2], 0, valid, 0, scratch->places, count);
    return scratch->bitmaps[2];
}

/* Writes where each list at `marks` starts, and where the last one ends so far. */
static lks_status write_offsets(const parquet_node *node, const parquet_leaf *stored,
                                const level_block *levels, const uint8_t *marks, size_t count,
                                workspace *scratch, vector *lists, lks_error *error)
{
    const parquet_node *item = node->children;
    uint8_t *item_marks = scratch->bitmaps[1];
    size_t items =
        find_slots(item, item->repeats == stored->max_repetition, levels, scratch, &item_marks);
    uint32_t *offsets = (uint32_t *)vector_offsets(lists) + lists->length;
    uint32_t base = offsets[0];
    if (items > VECTOR_MAX_SIZE - base)
        return FAIL(error, LKS_ERROR_LIMIT, "a row has more than %zu items", VECTOR_MAX_SIZE);
    uint8_t *every = scratch->bitmaps[2];
    if (!marks)
        bitmap_fill(every, 0, levels->count, true);
    if (item_marks)
        scratch->kernels->ranks(offsets, item_marks, marks ? marks : every, levels->count, base);
    else
        scratch->kernels->positions(offsets, marks ? marks : every, levels->count, base);
    offsets[count] = base + (uint32_t)items;
    if (lists->length == 0 && offsets[0] != 0)
        return FAIL(error, LKS_ERROR_CORRUPT, "its levels put an item outside any list");
    return LKS_OK;
}

static lks_status assemble_node(const path_step *step, const parquet_leaf *stored,
                                const level_block *levels, workspace *scratch, vector *values,
                                lks_error *error)
{
    const parquet_node *node = step->stored;
    uint8_t *marks = scratch->bitmaps[0];
    size_t count =
        find_slots(node, node->repeats == stored->max_repetition, levels, scratch, &marks);
    TRY(vector_reserve(values, count, error));
    if (node->field->type != TYPE_STRUCT)
        TRY(write_offsets(node, stored, levels, marks, count, scratch, values, error));
    const uint8_t *validity = find_validity(node, step->valid_at, levels, marks, count, scratch);
    return vector_commit(values, count, validity, 0, error);
}

lks_status assemble_parents(const leaf_projection *leaf, const parquet_leaf *stored,
                            const level_block *levels, workspace *scratch, vector *column,
                            lks_error *error)
{
    size_t parents = leaf->step_count - (leaf->target != NULL);
    for (size_t i = 0; i < parents; i++) {
        column = i > 0 ? &column->children[leaf->steps[i].child] : column;
        if (leaf->steps[i].is_built)
            TRY(assemble_node(&leaf->steps[i], stored, levels, scratch, column, error));
    }
    return LKS_OK;
}

slots assemble_leaf(const leaf_projection *leaf, const level_block *levels, workspace *scratch)
{
    const parquet_node *node = leaf->steps[leaf->step_count - 1].stored;
    uint8_t *marks = scratch->bitmaps[0];
    size_t count = find_slots(node, true, levels, scratch, &marks);
    return (slots){count, find_validity(node, node->defined_at, levels, marks, count, scratch)};
}
