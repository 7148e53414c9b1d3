#include "scan/null_columns.h"

#include "parquet/statistics.h"

typedef enum { LEAF_UNKNOWN, LEAF_ONLY_NULLS, LEAF_HAS_VALUES } leaf_content;

/* The leaves of one column. */
typedef struct column_content {
    const parquet_node *column;
    leaf_content *leaves;
} column_content;

static leaf_content *content_of(const column_content *known, const parquet_node *leaf)
{
    return &known->leaves[leaf->first_leaf - known->column->first_leaf];
}

static leaf_content content_by_statistics(const parquet_footer *footer, size_t leaf, arena *memory)
{
    leaf_content content = LEAF_ONLY_NULLS;
    for (size_t group = 0; group < footer->row_group_count; group++) {
        column_chunk chunk;
        if (footer->row_groups[group].row_count == 0)
            continue;
        if (parquet_footer_chunk(footer, group, leaf, &chunk, NULL) != LKS_OK)
            return LEAF_HAS_VALUES;
        bounds known =
            statistics_bounds(footer, &chunk, &chunk.statistics, chunk.value_count, memory);
        if (known.all_nulls)
            continue;
        /* Writers differ in whether an empty list counts as a null. */
        if (known.min.kind != VALUE_NULL ||
            (known.null_count != COUNT_UNKNOWN && chunk.leaf->max_repetition == 0))
            return LEAF_HAS_VALUES;
        content = LEAF_UNKNOWN;
    }
    return content;
}

static bool has_unknown_leaf(const column_content *known)
{
    for (size_t i = 0; i < known->column->leaf_count; i++) {
        if (known->leaves[i] == LEAF_UNKNOWN)
            return true;
    }
    return false;
}

static void note_values(const column_content *known, const parquet_node *node, const vector *values)
{
    if (values->null_count == values->length)
        return;
    if (!type_is_nested(node->field->type))
        *content_of(known, node) = LEAF_HAS_VALUES;
    for (size_t i = 0; i < values->child_count; i++)
        note_values(known, &node->children[i], &values->children[i]);
}

/* The leaves that are still unknown after a success have only nulls. */
static lks_status read_column(const null_search *search, const column_content *known,
                              lks_error *error)
{
    const field *column = known->column->field;
    scan_file whole = {.path = search->file->path,
                       .size = search->footer->info.size,
                       .version = search->file->version,
                       .row_count = COUNT_UNKNOWN};
    scan_request request = {.source = *search->source,
                            .files = &whole,
                            .file_count = 1,
                            .columns = &(column_set){&(column_ref){&column, 1}, .count = 1},
                            .outputs = &(scan_output){0},
                            .output_count = 1,
                            .limit = search->footer->row_count /* so it starts on one thread */};
    scan *running;
    TRY(scan_open(&running, &request, error));
    lks_status status = LKS_OK;
    for (bool has_rows = true; status == LKS_OK && has_rows && has_unknown_leaf(known);) {
        batch rows = {0};
        status = monitor_check(search->watch, error);
        if (status == LKS_OK)
            status = scan_next(running, &rows, error);
        has_rows = status == LKS_OK && rows.row_count > 0;
        if (has_rows)
            note_values(known, known->column, rows.columns);
        batch_free(&rows);
    }
    scan_close(running);
    return status;
}

static lks_status make_map(null_search *search, const column_content *known,
                           const parquet_node *node, null_map *nulls, lks_error *error)
{
    size_t count = node->field->child_count;
    bool is_leaf = !type_is_nested(node->field->type);
    *nulls = (null_map){.only_nulls = !is_leaf || *content_of(known, node) != LEAF_HAS_VALUES};
    search->found_any |= is_leaf && nulls->only_nulls;
    if (count > 0)
        TRY_ALLOC(nulls->children = ARENA_NEW(search->memory, null_map, count), error);
    for (size_t i = 0; i < count; i++) {
        TRY(make_map(search, known, &node->children[i], &nulls->children[i], error));
        nulls->only_nulls &= nulls->children[i].only_nulls;
    }
    return LKS_OK;
}

lks_status find_null_fields(null_search *search, size_t place, null_map *nulls, lks_error *error)
{
    const parquet_node *column = &search->footer->schema->tree.children[place];
    column_content known = {column, ARENA_NEW(search->memory, leaf_content, column->leaf_count)};
    TRY_ALLOC(known.leaves, error);
    for (size_t i = 0; i < column->leaf_count; i++)
        known.leaves[i] =
            content_by_statistics(search->footer, column->first_leaf + i, search->memory);
    *nulls = (null_map){0};
    bool must_read = !search->reads_no_pages && has_unknown_leaf(&known);
    lks_status status = must_read ? read_column(search, &known, error) : LKS_OK;
    if (status == LKS_OK)
        return make_map(search, &known, column, nulls, error);
    bool is_unreadable = status == LKS_ERROR_CORRUPT || status == LKS_ERROR_UNSUPPORTED ||
                         status == LKS_ERROR_SCHEMA;
    return is_unreadable ? LKS_OK : status;
}
