#include "record/source.h"

#include "column/cast.h"
#include "column/value_text.h"
#include "table/table.h"

/* Sets `*shape` to the names that a type's structs map. */
static lks_status shape_of(const schema_maker *maker, const lks_c_type *type, size_t depth,
                           field *shape)
{
    const lks_c_type *outer = NULL;
    for (;; depth++) {
        type = registry_resolve(maker->registry, type, outer);
        TRY(c_type_check(type, depth, maker->error));
        if (type->kind != LKS_C_OPTIONAL && type->kind != LKS_C_CUSTOM)
            break;
        outer = type;
        type = lks_type_ref_get(type->inner);
    }
    if (type->kind != LKS_C_STRUCT)
        return LKS_OK;
    shape->type = TYPE_STRUCT;
    TRY_ALLOC(shape->children = ARENA_NEW(maker->memory, field, type->member_count), maker->error);
    shape->child_count = type->member_count;
    for (size_t i = 0; i < type->member_count; i++) {
        const lks_member *member = &type->members[i];
        shape->children[i].name = member_column(member);
        TRY(shape_of(maker, member_type(member, &(lks_c_type){0}), depth + 1, &shape->children[i]));
    }
    return LKS_OK;
}

static lks_status want_member(const schema_maker *maker, const lks_member *member,
                              wanted_column *wanted)
{
    *wanted = (wanted_column){.name = member_column(member),
                              .allow_missing = member->allow_missing,
                              .indexed = member->indexed,
                              .collation = member->collation};
    if (member->ignore_case && !member->collation)
        wanted->collation = lks_collation_ignore_case();
    field *described = ARENA_NEW(maker->memory, field, 1);
    TRY_ALLOC(described, maker->error);
    if (member->is_partition) {
        TRY(field_from_member(maker, member, described));
        described->origin = ORIGIN_PARTITION;
        described->nullable = true;
        wanted->partition_type = described;
        return LKS_OK;
    }
    described->name = wanted->name;
    TRY(shape_of(maker, member_type(member, &(lks_c_type){0}), 0, described));
    wanted->shape = described->child_count > 0 ? described : NULL;
    return LKS_OK;
}

static lks_status want_columns(const schema_maker *maker, const lks_c_type *type,
                               const char *column, wanted_column **wanted, size_t *count)
{
    if (type && !column)
        TRY(mapping_check(type, maker->error));
    *count = column ? 1 : type ? type->member_count : 0;
    TRY_ALLOC(*wanted = ARENA_NEW(maker->memory, wanted_column, *count), maker->error);
    if (column && !type)
        (*wanted)->name = column;
    else if (column)
        return want_member(maker, &(lks_member){.name = column, .type.type = type}, *wanted);
    for (size_t i = 0; type && i < *count; i++)
        TRY(want_member(maker, &type->members[i], &(*wanted)[i]));
    return LKS_OK;
}

/* Reading by position names no column, but a type that is not a struct still takes only one. */
static lks_status choose_lone_column(lks_read_options *options, const lks_c_type *type,
                                     lks_error *error)
{
    if (options->first_column && !options->by_position)
        return FAIL(error, LKS_ERROR_ARGUMENT, "`first_column` is set, so set `by_position` too");
    if (options->by_position && options->column && *options->column)
        return FAIL(error, LKS_ERROR_ARGUMENT, "give `column` or `by_position`, not both");
    if (options->by_position && (!type || type->kind != LKS_C_STRUCT))
        options->column = "";
    return LKS_OK;
}

/* When a column is unknown, opens the run without it, so that binding can name the member. */
static lks_status open_run(bound_run *source, lks_query *query, run_options options,
                           wanted_column *wanted, bool is_typed, bind_request *request)
{
    lks_error failure;
    lks_status status = query_run_open(&source->run, query, &options, &failure);
    if (status == LKS_OK)
        return LKS_OK;
    for (size_t i = 0; i < options.column_count; i++)
        wanted[i].allow_missing = true;
    if (status != LKS_ERROR_QUERY || !is_typed ||
        query_run_open(&source->run, query, &options, NULL) != LKS_OK)
        return error_copy(request->maker.error, &failure);
    request->unknown_column = arena_string(&source->memory, failure.message);
    TRY_ALLOC(request->unknown_column, request->maker.error);
    return LKS_OK;
}

static bool has_path(const field *parent, const char *const *path, size_t depth)
{
    for (size_t i = 0; parent && i < depth; i++) {
        while (parent->type == TYPE_LIST || parent->type == TYPE_MAP)
            parent = parent->children;
        if (field_find_child(parent, path[i], &parent, NULL) != LKS_OK)
            return true;
    }
    return parent != NULL;
}

static const char *find_file_lacking(void *argument, const char *const *path, size_t depth)
{
    bound_run *source = argument;
    const file_source *place;
    size_t count;
    const scan_file *files = query_run_files(source->run, &count, &place);
    for (size_t i = 0; i < count; i++) {
        file_schema own;
        if (scan_file_schema(place, &files[i], NULL, &own, NULL) != LKS_OK)
            return NULL;
        bool has_it = has_path(own.root, path, depth);
        shared_release(own.holder);
        if (!has_it)
            return arena_format(&source->memory, "%s%s", place->store->label, files[i].path);
    }
    return NULL;
}

static const char *first_file_name(bound_run *source)
{
    const file_source *place;
    size_t count;
    const scan_file *files = query_run_files(source->run, &count, &place);
    return count ? arena_format(&source->memory, "%s%s", place->store->label, files->path) : NULL;
}

/* A table or a log may have declared a partition's type otherwise than its member does. Where no
 * cast leads from one to the other, values go through the text that a folder's name would have. */
static lks_status declare_schema(bound_run *source, const run_options *options, lks_error *error)
{
    const field *schema = query_run_schema(source->run);
    source->schema = *schema;
    source->schema.children =
        arena_copy(&source->memory, schema->children, schema->child_count * sizeof(field));
    TRY_ALLOC(source->schema.children, error);
    for (size_t i = 0; i < options->column_count; i++) {
        const field *declared = options->columns[i].partition_type;
        field *column = &source->schema.children[i];
        if (declared && column->origin == ORIGIN_PARTITION && !type_is_nested(declared->type) &&
            !cast_is_possible(column, declared))
            *column = *declared;
    }
    return LKS_OK;
}

lks_status bind_for_reading(bind_request request, const char *column, const field *schema,
                            const lks_c_type **type, binding *root)
{
    if (!column) {
        request.by_position |= !*type;
        if (!*type)
            TRY(mapping_for_schema(&request.maker, schema, type));
        return bind_mapping(&request, *type, schema, root);
    }
    lks_member member = {.name = column, .type.type = *type};
    if (!*type) {
        const field *found = schema->children;
        if (!request.by_position)
            TRY(field_find_child(schema, column, &found, request.maker.error));
        if (!found)
            return fail_unknown_column(schema, column, request.maker.error);
        TRY(member_for_column(&request.maker, found, &member));
        *type = member.type.type;
    }
    request.is_one_column = true;
    lks_mapping mapping = mapping_of_one(&member);
    return bind_mapping(&request, &mapping, schema, root);
}

lks_status bound_run_open(bound_run *source, lks_query *query, const lks_c_type *type,
                          const lks_read_options *options, run_options run, lks_error *error)
{
    lks_read_options chosen = options ? *options : (lks_read_options){0};
    *source = (bound_run){.type = type};
    TRY(CHECK_RESERVED(lks_read_options, options, error));
    if (chosen.row_group && !chosen.has_row_group)
        return FAIL(error, LKS_ERROR_ARGUMENT, "`row_group` is set, so set `has_row_group` too");
    TRY(choose_lone_column(&chosen, type, error));
    bind_request request = {.maker = {chosen.registry, &source->memory, error},
                            .by_position = true,
                            .ignores_names = chosen.by_position,
                            .find_file_lacking = find_file_lacking,
                            .argument = source};
    run.allow_codes = true;
    run.one_row_group = chosen.has_row_group;
    run.row_group = chosen.row_group;
    wanted_column *wanted;
    TRY(want_columns(&request.maker, type, chosen.column, &wanted, &run.column_count));
    for (size_t i = 0; chosen.by_position && i < run.column_count; i++)
        wanted[i] = (wanted_column){.name = "",
                                    .position = MIN(chosen.first_column, SIZE_MAX / 2) + i + 1,
                                    .allow_missing = wanted[i].allow_missing};
    run.columns = wanted;
    TRY(open_run(source, query, run, wanted, type && !chosen.by_position, &request));
    source->context = query_table(query)->source.context;
    TRY(declare_schema(source, &run, error));
    request.file = first_file_name(source);
    return bind_for_reading(request, chosen.column, &source->schema, &source->type, &source->root);
}

void bound_run_close(bound_run *source)
{
    query_run_close(source->run);
    arena_free(&source->memory);
    *source = (bound_run){0};
}

static lks_status append_through_text(vector *to, const field *from, const value *scalar,
                                      size_t count, lks_error *error)
{
    if (scalar->kind == VALUE_NULL)
        return vector_append_nulls(to, count, error);
    text_builder text = {0};
    arena memory = {0};
    value parsed;
    value_add_text(&text, from, scalar);
    lks_status status = text.failed ? FAIL_MEMORY(error)
                                    : value_parse(to->field, (lks_str){text_view(&text), text.size},
                                                  &memory, &parsed, error);
    if (status == LKS_OK)
        status = vector_append_repeated(to, &parsed, count, error);
    arena_free(&memory);
    text_free(&text);
    return status;
}

static bool is_same_value(const value *a, const value *b)
{
    return a->kind == b->kind && (a->kind == VALUE_NULL || value_compare(a, b) == 0);
}

static lks_status append_runs_through_text(vector *to, const vector *from, lks_error *error)
{
    for (size_t first = 0, end; first < from->length; first = end) {
        value scalar = vector_get(from, first);
        for (end = first + 1; end < from->length; end++) {
            value next = vector_get(from, end);
            if (!is_same_value(&scalar, &next))
                break;
        }
        TRY(append_through_text(to, from->field, &scalar, end - first, error));
    }
    return LKS_OK;
}

static lks_status retype_partition(bound_run *source, size_t index, vector *values,
                                   lks_error *error)
{
    vector retyped;
    lks_status status =
        vector_init(&retyped, &source->schema.children[index], source->context, error);
    if (status == LKS_OK)
        status = append_runs_through_text(&retyped, values, error);
    vector_free(values);
    *values = retyped;
    return error_prefix(error, status, "%s", source->root.children[index].label);
}

void vector_leave_budget(vector *values)
{
    buffer_leave_budget(&values->validity);
    buffer_leave_budget(&values->values);
    buffer_leave_budget(&values->bytes);
    for (size_t i = 0; i < values->child_count; i++)
        vector_leave_budget(&values->children[i]);
}

lks_status bound_run_next(bound_run *source, batch *rows, lks_error *error)
{
    batch_free(rows);
    TRY(query_run_next(source->run, rows, error));
    const field *stored = query_run_schema(source->run)->children;
    for (size_t i = 0; rows->row_count > 0 && i < rows->column_count; i++) {
        if (stored[i].type != source->schema.children[i].type)
            TRY(bound_run_blame(source, retype_partition(source, i, &rows->columns[i], error),
                                error));
        vector_leave_budget(&rows->columns[i]);
    }
    return LKS_OK;
}

lks_status bound_run_blame(bound_run *source, lks_status status, lks_error *error)
{
    const char *file = status == LKS_OK ? NULL : query_run_file(source->run);
    return file ? error_prefix(error, status, "%s", file) : status;
}
