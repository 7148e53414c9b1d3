#include "column/value_text.h"
#include "expr/syntax/tree.h"
#include "operator/narrowing.h"
#include "parquet/write/sink.h"
#include "query/plan.h"
#include "query/split_format.h"
#include "store/local.h"
#include "store/resolve.h"

#include <stdlib.h>
#include <xxhash.h>

#define DEFAULT_SPLIT_BYTES (128 * MIB)

typedef struct splitter {
    query_run *run;
    field schema; /* the columns that the query needs */
    row_group_summary *groups;
    size_t group_count;
    row_ranges *deleted; /* of each file */
    size_t *with_deletions, deletion_count;
    arena *arenas; /* for each thread that loads deletions */
    size_t arena_count;
    text_builder head, blobs;
    lks_split *splits; /* their blobs lie one after another in `blobs` */
    size_t split_count;
} splitter;

static void add_number(text_builder *out, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_SIZE];
    text_add(out, bytes, (size_t)(put_varint(bytes, number) - bytes));
}

static void add_text(text_builder *out, const char *text)
{
    add_number(out, strlen(text));
    text_add_string(out, text);
}

/* Adds and frees `text`. */
static void add_built_text(text_builder *out, text_builder *text)
{
    add_number(out, text->size);
    text_add(out, text_view(text), text->size);
    out->failed |= text->failed;
    text_free(text);
}

static void add_texts(text_builder *out, const text_list *texts)
{
    add_number(out, texts->count);
    for (size_t i = 0; i < texts->count; i++)
        add_text(out, texts->items[i]);
}

static void add_value(text_builder *out, const field *column, const value *scalar)
{
    add_number(out, scalar->kind != VALUE_NULL);
    if (scalar->kind != VALUE_NULL) {
        text_builder text = {0};
        value_add_text(&text, column, scalar);
        add_built_text(out, &text);
    }
}

static void add_nested_value(text_builder *out, const field *column, const nested_value *constant)
{
    if (!constant->is_valid || !type_is_nested(column->type)) {
        add_value(out, column, &constant->scalar);
        return;
    }
    add_number(out, 1);
    add_number(out, constant->count);
    for (size_t i = 0; i < constant->count; i++)
        add_nested_value(out, &column->children[column->type == TYPE_STRUCT ? i : 0],
                         &constant->items[i]);
}

static void add_field(text_builder *out, const field *column, const field_rules *rules)
{
    const field_rule *rule = field_rule_of(rules, column);
    bool has_rule = rule->name_count > 0 || rule->initial.is_valid;
    add_text(out, column->name ? column->name : "");
    add_number(out, column->type);
    add_number(out, (column->nullable ? FIELD_NULLABLE : 0) | (column->is_json ? FIELD_JSON : 0) |
                        (column->has_id ? FIELD_HAS_ID : 0) |
                        (column->origin == ORIGIN_PARTITION ? FIELD_PARTITION : 0) |
                        (column->in_some_files ? FIELD_IN_SOME_FILES : 0) |
                        (column->timezone ? FIELD_HAS_TIMEZONE : 0) |
                        (column->stored_name ? FIELD_HAS_STORED_NAME : 0) |
                        (has_rule ? FIELD_HAS_RULE : 0));
    add_number(out, column->unit);
    add_number(out, (uint32_t)column->precision);
    add_number(out, (uint32_t)column->scale);
    add_number(out, (uint32_t)column->byte_width);
    add_number(out, (uint32_t)column->id);
    if (column->timezone)
        add_text(out, column->timezone);
    if (column->stored_name)
        add_text(out, column->stored_name);
    if (column->type == TYPE_CONFLICT)
        add_text(out, column->conflict);
    size_t count = type_is_nested(column->type) ? column->child_count : 0;
    add_number(out, count);
    for (size_t i = 0; i < count; i++)
        add_field(out, &column->children[i], rules);
    if (has_rule) {
        add_texts(out, &(text_list){rule->names, rule->name_count});
        add_nested_value(out, column, &rule->initial);
    }
}

/* Columns spelt alike stay too, since they decide which of a file's columns a name matches. */
static void mark_with_namesakes(child_index *columns, const char *name, bool *is_named)
{
    child_search wanted = {.name = name, .in_any_case = true};
    for (size_t place = child_index_first(columns, wanted); place != NO_CHILD;
         place = child_index_next(columns, wanted, place))
        is_named[place] = true;
}

typedef struct column_marks {
    query_run *run;
    bool *is_named;
} column_marks;

/* A filter may name a column that binding then found it need not read. */
static lks_status mark_operand(void *argument, const lks_operand *operand, lks_error *error)
{
    const column_marks *marks = argument;
    const field *schema = marks->run->table_schema;
    column_ref column;
    TRY(operand_resolve(operand, schema, false, &marks->run->memory, &column, error));
    marks->is_named[column.path[0] - schema->children] = true;
    return LKS_OK;
}

static lks_status choose_columns(splitter *state, lks_error *error)
{
    query_run *run = state->run;
    const field *all = run->table_schema;
    column_marks marks = {run, ARENA_NEW(&run->memory, bool, all->child_count)};
    field *kept = ARENA_NEW(&run->memory, field, all->child_count);
    if (!marks.is_named || !kept)
        return FAIL_MEMORY(error);
    TRY(expression_visit_columns(run->spec.filter, mark_operand, &marks, error));
    child_index columns = {.parent = all, .memory = &run->memory};
    for (size_t i = 0; i < run->shape.columns.count; i++)
        mark_with_namesakes(&columns, run->shape.columns.items[i].path[0]->name, marks.is_named);
    state->schema = (field){.name = "", .type = TYPE_STRUCT, .children = kept};
    for (size_t i = 0; i < all->child_count; i++) {
        if (all->children[i].origin != ORIGIN_FILE_PATH &&
            (run->spec.keeps_some || run->shape.uses_positions || marks.is_named[i]))
            kept[state->schema.child_count++] = all->children[i];
    }
    return LKS_OK;
}

static lks_status make_head(splitter *state, lks_error *error)
{
    query_run *run = state->run;
    const lks_table *table = run->query->table;
    const file_source *source = &run->request.source;
    const char *uri = store_public_uri(source->store, table->path, &run->memory);
    TRY_ALLOC(uri, error);
    bool needs_store = !store_is_local(source->store) && !uri_is_absolute(source->store->label);
    text_builder *out = &state->head, filter = {0};
    text_add_string(out, SPLIT_MAGIC);
    text_add(out, &(uint32_t){SPLIT_VERSION}, sizeof(uint32_t));
    add_number(out, (table->options.ignore_case ? SPLIT_IGNORES_CASE : 0) |
                        (source->matching == MATCH_BY_ID ? SPLIT_MATCHES_BY_ID : 0) |
                        (source->rules ? SPLIT_HAS_RULES : 0) |
                        (source->rules && source->rules->maps_names ? SPLIT_MAPS_NAMES : 0) |
                        (needs_store ? SPLIT_NEEDS_STORE : 0) |
                        (run->spec.keeps_some ? SPLIT_KEEPS_SOME : 0));
    add_number(out, run->spec.disabled_stages);
    add_number(out, run->spec.strings);
    add_number(out, run->chosen.state->has_version ? (uint64_t)run->chosen.state->version + 1 : 0);
    add_number(out, (uint64_t)run->spec.clock.now_micros);
    add_text(out, table->zone ? time_zone_name(table->zone) : "UTC");
    add_text(out, uri);
    add_text(out, table->path);
    expression_render(&filter, run->spec.filter);
    add_built_text(out, &filter);
    add_texts(out, &run->spec.select);
    add_texts(out, &run->spec.keep);
    add_field(out, &state->schema, source->rules);
    return out->failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status load_deletions(void *argument, size_t index, size_t worker, lks_error *error)
{
    const splitter *state = argument;
    size_t file = state->with_deletions[index];
    const deletions *deleted = state->run->request.files[file].deleted;
    return deleted->load(deleted, &state->arenas[worker], state->run->setting.watch,
                         &state->deleted[file], error);
}

static lks_status load_all_deletions(splitter *state, lks_error *error)
{
    query_run *run = state->run;
    const scan_request *request = &run->request;
    size_t width = store_parallelism(request->source.store, run->setting.context);
    state->deleted = ARENA_NEW(&run->memory, row_ranges, request->file_count);
    state->arenas = ARENA_NEW(&run->memory, arena, width);
    if (!state->deleted || !state->arenas)
        return FAIL_MEMORY(error);
    state->arena_count = width;
    for (size_t i = 0; i < state->group_count; i++) {
        size_t file = state->groups[i].file;
        if (request->files[file].deleted && (i == 0 || state->groups[i - 1].file != file))
            TRY_PUSH(&run->memory, state->with_deletions, state->deletion_count, file, error);
    }
    return parallel_for(run->setting.context->threads, state->deletion_count, width, load_deletions,
                        state, run->setting.watch, error);
}

static lks_status add_live_ranges(splitter *state, const row_group_summary *group,
                                  file_range **ranges, size_t *count, lks_error *error)
{
    const row_ranges *deleted = &state->deleted[group->file];
    uint64_t row = group->rows.begin;
    for (size_t i = row_ranges_find(deleted, row); row < group->rows.end; i++) {
        row_range gap =
            i < deleted->count ? deleted->items[i] : (row_range){UINT64_MAX, UINT64_MAX};
        file_range live = {group->file, {row, MIN(gap.begin, group->rows.end)}};
        if (live.rows.begin < live.rows.end)
            TRY_PUSH(&state->run->memory, *ranges, *count, live, error);
        row = gap.end;
    }
    return LKS_OK;
}

/* Those of the split's columns. */
static void add_constants(text_builder *out, const field_constants *constants, const field *schema)
{
    size_t all = constants ? constants->count : 0, count = 0;
    for (size_t i = 0; i < all; i++)
        count += field_find_by_id(schema, constants->items[i].id) != NULL;
    add_number(out, count);
    for (size_t i = 0; i < all; i++) {
        const field *column = field_find_by_id(schema, constants->items[i].id);
        if (column) {
            add_number(out, (uint32_t)column->id);
            add_value(out, column, &constants->items[i].scalar);
        }
    }
}

/* Returns its rows. */
static uint64_t add_file(splitter *state, const scan_file *file, const char *previous)
{
    text_builder *out = &state->blobs;
    const field *schema = &state->schema;
    size_t common = 0;
    while (previous[common] && previous[common] == file->path[common])
        common++;
    add_number(out, common);
    add_text(out, file->path + common);
    add_number(out, file->size);
    add_text(out, file->version ? file->version : "");
    add_number(out, (uint64_t)file->row_count + 1);
    for (size_t place = 0; place < schema->child_count; place++) {
        const field *key = &schema->children[place];
        if (key->origin == ORIGIN_PARTITION)
            add_value(out, key, &file->partition_values[key->partition_index]);
    }
    if (state->run->request.source.rules)
        add_constants(out, file->constants, schema);
    uint64_t end = 0, rows = 0;
    add_number(out, file->only_rows->count);
    for (size_t i = 0; i < file->only_rows->count; i++) {
        row_range range = file->only_rows->items[i];
        add_number(out, range.begin - end);
        add_number(out, range.end - range.begin);
        end = range.end;
        rows += range.end - range.begin;
    }
    return rows;
}

static lks_status add_split(splitter *state, size_t first, size_t end, lks_error *error)
{
    query_run *run = state->run;
    lks_split split = {0};
    file_range *ranges = NULL;
    size_t count = 0, start = state->blobs.size;
    for (size_t i = first; i < end; i++) {
        split.bytes += state->groups[i].bytes;
        TRY(add_live_ranges(state, &state->groups[i], &ranges, &count, error));
    }
    scan_request part = run->request;
    TRY(request_keep_ranges(&part, ranges, count, &run->memory, NULL, error));
    text_builder *out = &state->blobs;
    text_add(out, state->head.data, state->head.size);
    for (size_t i = 0; i < part.file_count; i++)
        split.rows += add_file(state, &part.files[i], i ? part.files[i - 1].path : "");
    if (out->failed)
        return FAIL_MEMORY(error);
    text_add(out, &(uint64_t){XXH3_64bits(out->data + start, out->size - start)},
             SPLIT_CHECKSUM_SIZE);
    split.blob.size = out->size - start;
    TRY_PUSH(&run->memory, state->splits, state->split_count, split, error);
    return out->failed ? FAIL_MEMORY(error) : LKS_OK;
}

/* Rows cost something even when their columns take no room. */
static uint128 weight_of(const row_group_summary *group)
{
    return (uint128)group->bytes + (group->rows.end - group->rows.begin) / 8 + 1;
}

/* Each split takes the row groups whose middles lie in its share of what is left. */
static lks_status divide(splitter *state, const lks_split_options *options, lks_error *error)
{
    uint128 left = 0;
    for (size_t i = 0; i < state->group_count; i++)
        left += weight_of(&state->groups[i]);
    uint64_t size = options->bytes || options->count ? options->bytes : DEFAULT_SPLIT_BYTES;
    size_t wanted = MIN(state->group_count, options->count ? options->count : SIZE_MAX);
    if (size)
        wanted = (size_t)MIN(wanted, (left + size - 1) / size);
    if (wanted == 0)
        return add_split(state, 0, 0, error);
    for (size_t first = 0, end = 0; wanted > 0; wanted--, first = end) {
        uint128 share = left / wanted, taken = weight_of(&state->groups[end++]);
        while (state->group_count - end >= wanted &&
               taken + weight_of(&state->groups[end]) / 2 <= share)
            taken += weight_of(&state->groups[end++]);
        left -= taken;
        TRY(add_split(state, first, end, error));
    }
    return LKS_OK;
}

static lks_status check_divisible(const query_run *run, lks_error *error)
{
    if (!query_run_is_plain(run) || run->spec.limit != NO_LIMIT || run->spec.offset)
        return FAIL(error, LKS_ERROR_QUERY,
                    "a query that groups, orders or limits its rows cannot be split; split it "
                    "without those, and apply them to the splits' rows");
    if (run->spec.filter && !expression_is_serializable(run->spec.filter))
        return FAIL(error, LKS_ERROR_QUERY,
                    "a query with a callback or a collation of the caller's cannot be split, since "
                    "another process could not call it");
    return LKS_OK;
}

static lks_status make_splits(splitter *state, const lks_split_options *options, lks_split **splits,
                              lks_error *error)
{
    query_run *run = state->run;
    TRY(query_run_plan(run, NULL, error));
    TRY(check_divisible(run, error));
    TRY(choose_columns(state, error));
    TRY(make_head(state, error));
    TRY(scan_summarize_row_groups(&run->request, &run->memory, &state->groups, &state->group_count,
                                  error));
    TRY(load_all_deletions(state, error));
    TRY(divide(state, options, error));

    *splits = malloc(state->split_count * sizeof **splits + state->blobs.size);
    TRY_ALLOC(*splits, error);
    uint8_t *bytes = memcpy(*splits + state->split_count, state->blobs.data, state->blobs.size);
    for (size_t i = 0; i < state->split_count; i++) {
        (*splits)[i] = state->splits[i];
        (*splits)[i].blob.data = bytes;
        bytes += state->splits[i].blob.size;
    }
    return LKS_OK;
}

lks_status lks_query_split(lks_query *query, const lks_split_options *options, lks_split **splits,
                           size_t *count, lks_error *error)
{
    TRY_GIVEN(splits, error);
    TRY_GIVEN(count, error);
    splitter state = {0};
    *splits = NULL;
    *count = 0;
    TRY(CHECK_RESERVED(lks_split_options, options, error));
    TRY(query_run_new(&state.run, query, error));
    lks_status status =
        make_splits(&state, options ? options : &(lks_split_options){0}, splits, error);
    if (status == LKS_OK)
        *count = state.split_count;
    for (size_t i = 0; i < state.arena_count; i++)
        arena_free(&state.arenas[i]);
    text_free(&state.head);
    text_free(&state.blobs);
    query_run_close(state.run);
    return status;
}
