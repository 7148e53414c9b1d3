/* Nulls, nesting and custom types, on the way from vectors to structs. */
#include "record/read.h"

static lks_status read_value(const binding *bound, const read_block *block);

static bool is_null_column(const binding *bound)
{
    return bound->column->type == TYPE_NULL;
}

static bool has_nulls(const binding *bound, const read_block *block)
{
    const vector *values = block->values;
    if (is_null_column(bound) || values->null_count == values->length)
        return true;
    return values->null_count > 0 &&
           values->kernels->count_bits(values->validity.data, block->first, block->count) <
               block->count;
}

/* Which rows are live and not null. Returns NULL if all are, else `present` or `block->live`. */
static const bool *find_present(const binding *bound, const read_block *block,
                                bool present[BLOCK_ROWS])
{
    if (!has_nulls(bound, block))
        return block->live;
    if (is_null_column(bound) || block->values->null_count == block->values->length)
        return memset(present, false, block->count);
    bitmap_to_bytes((uint8_t *)present, block->values->validity.data, block->first, block->count);
    for (size_t i = 0; block->live && i < block->count; i++)
        present[i] &= block->live[i];
    return present;
}

static lks_status refuse_nulls(const binding *bound, const read_block *block)
{
    bool room[BLOCK_ROWS];
    const bool *present = find_present(bound, block, room);
    if (present == block->live)
        return LKS_OK;
    if (block->live ? memcmp(present, block->live, block->count) == 0
                    : !memchr(present, false, block->count))
        return LKS_OK;
    return FAIL_AT(
        bound, block->error,
        "a value is null, and needs a nullable type such as lks_opt_int32 or std::optional");
}

static lks_status read_optional(const binding *bound, const read_block *block)
{
    bool room[BLOCK_ROWS];
    read_block inner = *block;
    inner.live = find_present(bound, block, room);
    const bool yes = true;
    copy_strided(block->to + bound->children->size, block->stride, inner.live ? inner.live : &yes,
                 inner.live ? 1 : 0, 1, block->count);
    return read_value(bound->children, &inner);
}

static lks_status read_c_string(const binding *bound, const read_block *block)
{
    bool room[BLOCK_ROWS];
    read_block present = *block;
    present.live = find_present(bound, block, room);
    return read_text(bound, &present);
}

static lks_status read_members(const binding *bound, const read_block *block, const vector *columns,
                               const uint8_t *const *kept_bytes)
{
    read_block part = *block;
    for (size_t i = 0; i < bound->child_count; i++) {
        const binding *member = &bound->children[i];
        bool is_missing = member->column_index == NO_COLUMN;
        part.values = is_missing ? NULL : &columns[member->column_index];
        part.kept_bytes = kept_bytes && !is_missing ? kept_bytes[member->column_index] : NULL;
        part.to = block->to + member->offset;
        TRY(read_value(member, &part));
    }
    return LKS_OK;
}

/* Whether the vector's values are already an array of the C type. */
static bool is_laid_out(const binding *bound, const vector *values)
{
    lks_c_kind kind = bound->kind;
    bool is_plain =
        (kind >= LKS_C_INT8 && kind <= LKS_C_DOUBLE) || kind == LKS_C_DATE || kind == LKS_C_UUID;
    return is_plain && !is_null_column(bound) && !bound->needs_cast && !values->dictionary &&
           values->null_count == 0;
}

/* Gives the array of a vector's items from `first` on, of which there are some. */
static lks_status read_items(const binding *item, const read_block *list, size_t first,
                             size_t count, const uint8_t **result)
{
    read_block block = {.reader = list->reader,
                        .values = list->values->children,
                        .stride = item->size,
                        .error = list->error};
    if (!list->reader->copies && is_laid_out(item, block.values)) {
        *result = block.values->values.data + first * item->size;
        return LKS_OK;
    }
    uint8_t *items = region_take(&list->reader->memory, count, item->size);
    TRY_ALLOC(items, list->error);
    if (!c_kind_is_scalar(item->kind))
        memset(items, 0, count * item->size);
    for (size_t done = 0; done < count; done += block.count) {
        block.first = first + done;
        block.count = MIN(count - done, (size_t)BLOCK_ROWS);
        block.to = items + done * item->size;
        TRY(read_value(item, &block));
    }
    *result = items;
    return LKS_OK;
}

static lks_status read_list(const binding *bound, const read_block *block)
{
    const int32_t *offsets = vector_offsets(block->values) + block->first;
    size_t total = (size_t)(offsets[block->count] - offsets[0]), item_size = bound->children->size;
    const uint8_t *items = NULL;
    if (total > 0)
        TRY(read_items(bound->children, block, (size_t)offsets[0], total, &items));
    for (size_t i = 0; i < block->count; i++) {
        lks_list_uint8 list = {items ? items + (size_t)(offsets[i] - offsets[0]) * item_size : NULL,
                               (size_t)(offsets[i + 1] - offsets[i])};
        memcpy(block->to + i * block->stride, &list, sizeof list);
    }
    return LKS_OK;
}

static size_t drop_dead_rows(uint8_t *values, size_t size, const bool *live, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (live[i])
            memmove(values + kept++ * size, values + i * size, size);
    }
    return kept;
}

static void place_live_rows(const read_block *block, const uint8_t *values, size_t size)
{
    for (size_t i = 0; i < block->count; i++) {
        if (block->live[i])
            memcpy(block->to + i * block->stride, values, size);
        else
            memset(block->to + i * block->stride, 0, size);
        values += block->live[i] ? size : 0;
    }
}

static lks_status read_custom(const binding *bound, const read_block *block)
{
    struct_reader *reader = block->reader;
    read_block stored = *block;
    stored.stride = bound->children->size;
    stored.to = region_take(&reader->scratch, block->count, stored.stride);
    uint8_t *converted = region_take(&reader->scratch, block->count, bound->size);
    if (!stored.to || !converted)
        return FAIL_MEMORY(block->error);
    if (!c_kind_is_scalar(bound->children->kind))
        memset(stored.to, 0, block->count * stored.stride);
    bool copies = reader->copies;
    reader->copies &= !bound->holds_its_text;
    lks_status status = read_value(bound->children, &stored);
    reader->copies = copies;
    TRY(status);
    size_t count = block->live ? drop_dead_rows(stored.to, stored.stride, block->live, block->count)
                               : block->count;
    TRY(binding_convert(bound, stored.to, converted, count, &reader->memory, block->error));
    if (block->live)
        place_live_rows(block, converted, bound->size);
    else
        copy_strided(block->to, block->stride, converted, bound->size, bound->size, count);
    return LKS_OK;
}

static lks_status read_value(const binding *bound, const read_block *block)
{
    if (bound->kind == LKS_C_OPTIONAL)
        return read_optional(bound, block);
    if (bound->kind == LKS_C_CUSTOM)
        return read_custom(bound, block);
    if (bound->kind != LKS_C_CSTR)
        TRY(refuse_nulls(bound, block));
    if (bound->kind == LKS_C_STRUCT)
        return read_members(bound, block, block->values ? block->values->children : NULL, NULL);
    if (is_null_column(bound)) {
        static const lks_decimal zeros; /* the widest scalar */
        copy_strided(block->to, block->stride, &zeros, 0, bound->size, block->count);
        return LKS_OK;
    }
    if (bound->kind == LKS_C_LIST)
        return read_list(bound, block);
    if (bound->kind == LKS_C_CSTR)
        return read_c_string(bound, block);
    return c_kind_is_text(bound->kind) ? read_text(bound, block) : read_fixed(bound, block);
}

lks_status structs_read(struct_reader *reader, const binding *root, const batch *rows, size_t first,
                        size_t count, void *structs, lks_error *error)
{
    /* Wide structs go in smaller blocks, which still fit the first-level cache. */
    size_t most = MIN(MAX(16 * KIB / root->size, 64), (size_t)BLOCK_ROWS);
    read_block block = {.reader = reader, .stride = root->size, .error = error};
    for (size_t done = 0; done < count; done += block.count) {
        block.first = first + done;
        block.count = MIN(count - done, most);
        block.to = (uint8_t *)structs + done * root->size;
        region_reset(&reader->scratch);
        TRY(read_members(root, &block, rows->columns, reader->kept_bytes));
    }
    return LKS_OK;
}

void struct_reader_free(struct_reader *reader)
{
    region_free(&reader->memory);
    region_free(&reader->scratch);
}
