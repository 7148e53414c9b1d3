/* Nulls, nesting and custom types, on the way from structs to vectors. */
#include "record/write.h"

static lks_status write_value(const binding *bound, const write_block *block);

static bool is_live(const write_block *block, size_t row)
{
    return !block->live || block->live[row];
}

/* A row that is not live is null where the column allows it, and otherwise empty. */
static lks_status commit_block(const write_block *block)
{
    if (!block->live || !block->values->field->nullable)
        return vector_commit(block->values, block->count, NULL, 0, block->error);
    uint8_t validity[BLOCK_ROWS / 8 + BUFFER_SLACK] = {0};
    size_t row = 0;
    for (; row + 8 <= block->count; row += 8)
        validity[row / 8] = bytes_to_bits(load_u64(block->live + row));
    for (; row < block->count; row++)
        bit_set(validity, row, block->live[row]);
    return vector_commit(block->values, block->count, validity, 0, block->error);
}

/* Narrows `block` to the rows that are `present`, which it then points to. */
static lks_status keep_present(const binding *bound, write_block *block, bool *present)
{
    const bool *live = block->live;
    size_t count = block->count;
    bool has_nulls = !live && memchr(present, false, count);
    for (size_t i = 0; live && i < count; i++) {
        has_nulls |= live[i] & !present[i];
        present[i] &= live[i];
    }
    if (has_nulls && !bound->column->nullable)
        return FAIL_AT(bound, block->error, "a value is null, but the column is not nullable");
    if (has_nulls)
        block->live = present;
    return LKS_OK;
}

static lks_status write_optional(const binding *bound, write_block block)
{
    bool present[BLOCK_ROWS];
    const uint8_t *flags = block.from + bound->children->size;
    for (size_t i = 0; i < block.count; i++)
        present[i] = flags[i * block.stride] != 0;
    TRY(keep_present(bound, &block, present));
    return write_value(bound->children, &block);
}

static lks_status write_null_column(const binding *bound, const write_block *block)
{
    if (!block->live || memchr(block->live, true, block->count))
        return FAIL_AT(bound, block->error, "a column of the null type holds no values");
    return vector_append_nulls(block->values, block->count, block->error);
}

static lks_status write_c_strings(const binding *bound, write_block block)
{
    bool present[BLOCK_ROWS];
    lks_str views[BLOCK_ROWS];
    for (size_t i = 0; i < block.count; i++) {
        const char *text = NULL;
        if (is_live(&block, i))
            memcpy((void *)&text, block.from + i * block.stride, sizeof text);
        present[i] = text != NULL;
        views[i] = lks_str_of(text ? text : "");
    }
    TRY(keep_present(bound, &block, present));
    if (bound->column->type == TYPE_NULL)
        return write_null_column(bound, &block);
    block.from = (const uint8_t *)views;
    block.stride = sizeof *views;
    TRY(write_text(bound, &block));
    return commit_block(&block);
}

/* Striding through one member at a time defeats the processor's own prefetching, so each member
 * asks for its share of the next block. A prefetch past the caller's array is harmless. */
static void prefetch_share(const write_block *block, size_t index, size_t count)
{
    size_t size = block->count * block->stride;
    uintptr_t next = (uintptr_t)block->from + size;
    for (size_t at = size * index / count; at < size * (index + 1) / count; at += 64)
        __builtin_prefetch((const void *)(next + at)); /* NOLINT(performance-no-int-to-ptr) */
}

static lks_status write_members(const binding *bound, const write_block *block, vector *columns,
                                bool prefetches)
{
    write_block part = *block;
    for (size_t i = 0; i < bound->child_count; i++) {
        const binding *member = &bound->children[i];
        if (prefetches)
            prefetch_share(block, i, bound->child_count);
        part.values = &columns[member->column_index];
        part.from = block->from + member->offset;
        TRY(write_value(member, &part));
    }
    for (size_t i = 0; i < bound->unmapped_count; i++)
        TRY(vector_append_nulls(&columns[bound->unmapped[i]], block->count, block->error));
    return LKS_OK;
}

static lks_list_uint8 list_at(const write_block *block, size_t row)
{
    lks_list_uint8 list = {0};
    if (is_live(block, row))
        memcpy(&list, block->from + row * block->stride, sizeof list);
    return list;
}

/* Short lists are gathered, so that their items too go a block at a time. */
static lks_status write_items(const binding *item, const write_block *lists, size_t total)
{
    size_t capacity = MIN(total, (size_t)BLOCK_ROWS), size = item->size;
    uint8_t *gathered = region_take(lists->scratch, capacity, size);
    TRY_ALLOC(gathered, lists->error);
    write_block block = {lists->values->children, gathered,    size, 0, NULL,
                         lists->scratch,          lists->error};
    for (size_t row = 0; row < lists->count; row++) {
        lks_list_uint8 list = list_at(lists, row);
        for (size_t done = 0; done < list.count;) {
            size_t taken = MIN(list.count - done, capacity - block.count);
            memcpy(gathered + block.count * size, list.items + done * size, taken * size);
            done += taken;
            block.count += taken;
            if (block.count == capacity) {
                TRY(write_value(item, &block));
                block.count = 0;
            }
        }
    }
    return block.count > 0 ? write_value(item, &block) : LKS_OK;
}

static lks_status write_lists(const binding *bound, const write_block *block)
{
    TRY(vector_reserve(block->values, block->count, block->error));
    int32_t *offsets = vector_offsets(block->values) + block->values->length;
    size_t start = (size_t)offsets[0], end = start;
    for (size_t i = 0; i < block->count; i++) {
        size_t count = list_at(block, i).count;
        if (count > VECTOR_MAX_SIZE - end)
            return FAIL(block->error, LKS_ERROR_LIMIT, "%s: a list may have at most %zu items",
                        bound->label, VECTOR_MAX_SIZE);
        end += count;
        offsets[i + 1] = (int32_t)end;
    }
    return write_items(bound->children, block, end - start);
}

/* Moves packed values to the live rows. */
static void spread_to_live_rows(const write_block *block, uint8_t *values, size_t size,
                                size_t count)
{
    for (size_t row = block->count; row > count; row--) {
        if (block->live[row - 1])
            memcpy(values + (row - 1) * size, values + --count * size, size);
        else
            memset(values + (row - 1) * size, 0, size);
    }
}

static size_t pack_live_rows(const write_block *block, uint8_t *packed, size_t size)
{
    if (!block->live) {
        copy_strided(packed, size, block->from, block->stride, size, block->count);
        return block->count;
    }
    size_t count = 0;
    for (size_t i = 0; i < block->count; i++) {
        if (block->live[i])
            memcpy(packed + count++ * size, block->from + i * block->stride, size);
    }
    return count;
}

static lks_status write_custom(const binding *bound, const write_block *block)
{
    size_t stored_size = bound->children->size;
    uint8_t *packed = region_take(block->scratch, block->count, bound->size);
    uint8_t *converted = region_take(block->scratch, block->count, stored_size);
    if (!packed || !converted)
        return FAIL_MEMORY(block->error);
    size_t count = pack_live_rows(block, packed, bound->size);
    TRY(binding_convert(bound, packed, converted, count, block->scratch, block->error));
    if (block->live)
        spread_to_live_rows(block, converted, stored_size, count);
    write_block stored = *block;
    stored.from = converted;
    stored.stride = stored_size;
    return write_value(bound->children, &stored);
}

static lks_status write_value(const binding *bound, const write_block *block)
{
    if (bound->kind == LKS_C_OPTIONAL)
        return write_optional(bound, *block);
    if (bound->kind == LKS_C_CUSTOM)
        return write_custom(bound, block);
    if (bound->kind == LKS_C_CSTR)
        return write_c_strings(bound, *block);
    if (bound->column->type == TYPE_NULL)
        return write_null_column(bound, block);
    if (bound->kind == LKS_C_STRUCT)
        TRY(write_members(bound, block, block->values->children, false));
    else if (bound->kind == LKS_C_LIST)
        TRY(write_lists(bound, block));
    else
        TRY(c_kind_is_text(bound->kind) ? write_text(bound, block) : write_fixed(bound, block));
    return commit_block(block);
}

lks_status structs_write(const binding *root, const void *structs, size_t count, vector *columns,
                         region *scratch, lks_error *error)
{
    /* Wide structs go in smaller blocks, two of which fit the first-level cache. */
    size_t most = root->size > 64 ? BLOCK_ROWS / 2 : BLOCK_ROWS;
    write_block block = {.stride = root->size, .scratch = scratch, .error = error};
    for (size_t done = 0; done < count; done += block.count) {
        block.from = (const uint8_t *)structs + done * root->size;
        block.count = MIN(count - done, most);
        region_reset(scratch);
        TRY(write_members(root, &block, columns, block.count == most));
    }
    return LKS_OK;
}

void vector_truncate(vector *values, size_t length)
{
    size_t dropped = values->length - length;
    if (values->null_count == values->length)
        values->null_count = length;
    else if (values->null_count > 0)
        values->null_count -=
            dropped - values->kernels->count_bits(values->validity.data, length, dropped);
    values->length = length;
    bool is_struct = values->field->type == TYPE_STRUCT;
    for (size_t i = 0; i < values->child_count; i++)
        vector_truncate(&values->children[i],
                        is_struct ? length : (size_t)vector_offsets(values)[length]);
}

void batch_truncate(batch *rows, size_t row_count)
{
    for (size_t i = 0; i < rows->column_count; i++)
        vector_truncate(&rows->columns[i], row_count);
    rows->row_count = row_count;
}
