#include "query/plan.h"

#include "column/value_text.h"
#include "expr/syntax/tree.h"
#include "index/index.h"
#include "operator/narrowing.h"
#include "query/aliases.h"

/* Among so many, reading the first file in vain costs little. */
enum { MANY_FILES = 16 };

static const wanted_column *find_wanted(const run_options *options, const char *name)
{
    const wanted_column *match = NULL;
    for (size_t i = 0; i < options->column_count; i++) {
        if (strcmp(options->columns[i].name, name) == 0)
            return &options->columns[i];
        if (!match && names_match_any_case(options->columns[i].name, name))
            match = &options->columns[i];
    }
    return match;
}

static lks_status find_wanted_operand(const lks_operand *column, const run_options *options,
                                      arena *memory, const wanted_column **wanted, lks_error *error)
{
    const char *name = column->depth ? column->path[0] : column->name;
    for (size_t i = 1; i < column->depth; i++)
        TRY_ALLOC(name = arena_format(memory, "%s.%s", name, column->path[i]), error);
    *wanted = find_wanted(options, name);
    return LKS_OK;
}

/* Collations and indexes go into the filter itself, so that the table's pruning follows them too.
 * `parent` is a copy, or NULL. */
static lks_status mark_filter(const expression **node, expression *parent,
                              const run_options *options, arena *memory, lks_error *error)
{
    expression *copy = arena_copy(memory, *node, sizeof *copy);
    const expression **arguments = ARENA_NEW(memory, const expression *, (*node)->argument_count);
    if (!copy || !arguments)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < copy->argument_count; i++) {
        arguments[i] = copy->arguments[i];
        TRY(mark_filter(&arguments[i], copy, options, memory, error));
    }
    copy->arguments = arguments;
    *node = copy;
    const wanted_column *wanted = NULL;
    if (copy->kind == EXPRESSION_COLUMN && (!parent || parent->kind != EXPRESSION_CALLBACK))
        TRY(find_wanted_operand(&copy->column, options, memory, &wanted, error));
    if (wanted)
        copy->column.indexed |= wanted->indexed;
    if (wanted && parent && parent->kind >= EXPRESSION_COMPARE &&
        parent->kind != EXPRESSION_IS_NULL && !parent->collation && !parent->ignore_case)
        parent->collation = wanted->collation;
    return LKS_OK;
}

typedef struct declaring {
    field *declared;
    arena *memory;
} declaring;

/* A typed filter declares its partitions too, for runs that are given no mapping, such as counts.
 */
static lks_status declare_operand(void *argument, const lks_operand *column, lks_error *error)
{
    declaring *state = argument;
    field *declared = state->declared;
    if (!column->partition_type || !column->name)
        return LKS_OK;
    for (size_t i = 0; i < declared->child_count; i++) {
        if (names_match_any_case(declared->children[i].name, column->name))
            return LKS_OK;
    }
    field key = {.name = column->name, .nullable = true, .origin = ORIGIN_PARTITION};
    lks_str type = {column->partition_type, strlen(column->partition_type)};
    TRY(field_parse_type(&key, type, state->memory, error));
    TRY_PUSH(state->memory, declared->children, declared->child_count, key, error);
    return LKS_OK;
}

static lks_status apply_wanted(query_run *run, const run_options *options, field *declared,
                               lks_error *error)
{
    bool has_marks = false;
    for (size_t i = 0; i < options->column_count; i++) {
        const wanted_column *wanted = &options->columns[i];
        has_marks |= wanted->collation || wanted->indexed;
        if (!wanted->partition_type)
            continue;
        field key = *wanted->partition_type;
        key.name = wanted->name;
        key.origin = ORIGIN_PARTITION;
        TRY_PUSH(&run->memory, declared->children, declared->child_count, (field){0}, error);
        TRY(field_copy(&declared->children[declared->child_count - 1], &key, &run->memory, error));
    }
    TRY(expression_visit_columns(run->spec.filter, declare_operand,
                                 &(declaring){declared, &run->memory}, error));
    if (!has_marks || !run->spec.filter)
        return LKS_OK;
    return mark_filter(&run->spec.filter, NULL, options, &run->memory, error);
}

static lks_status bind_to_schema(query_run *run, const run_options *options, const field *schema,
                                 lks_error *error)
{
    TRY(schema_with_file_path(schema, &run->memory, &run->table_schema, error));
    bind_options binding = {run->setting.context, run->spec.clock, run->table_schema,
                            .partitions_ignore_case = run->query->table->options.ignore_case};
    return shape_bind(&run->shape, &run->spec, options, binding, &run->memory, error);
}

static lks_status bind_to_files(query_run *run, const run_options *options, schema_scope scope,
                                lks_error *error)
{
    const field *schema;
    TRY(table_files_schema(&run->chosen, scope, run->setting.watch, &run->memory, &schema, error));
    return bind_to_schema(run, options, schema, error);
}

static bool needs_all_files(const query_run *run)
{
    return run->spec.uses_table_schema && !run->chosen.state->schema_is_complete;
}

/* Clears `*schema` unless it is that of the whole table. */
static lks_status keep_if_whole(query_run *run, const field **schema, lks_error *error)
{
    const field *all;
    TRY(table_files_schema(&run->chosen, SCHEMA_OF_ALL, run->setting.watch, &run->memory, &all,
                           error));
    bool is_same = all->child_count == (*schema)->child_count;
    for (size_t i = 0; is_same && i < all->child_count; i++) {
        const field *column = &(*schema)->children[i];
        is_same = strcmp(all->children[i].name, column->name) == 0 &&
                  field_same_type(&all->children[i], column);
    }
    *schema = is_same ? all : NULL;
    return LKS_OK;
}

/* A name that the chosen files lack may be a column of the others, or else an alias. The files were
 * chosen as if a test of it could go either way. */
static lks_status bind_query(query_run *run, const run_options *options, lks_error *error)
{
    const expression *written = run->spec.filter;
    schema_scope scope = needs_all_files(run) ? SCHEMA_OF_ALL : SCHEMA_OF_CHOSEN;
    lks_status status = bind_to_files(run, options, scope, error);
    if (status == LKS_ERROR_QUERY && written && !run->chosen.state->schema_is_complete)
        status = bind_to_files(run, options, SCHEMA_OF_ALL, error);
    const field *schema = run->table_schema;
    if (status != LKS_ERROR_QUERY || !written || !schema)
        return status;
    TRY(filter_expand_aliases(&run->spec.filter, &run->spec.select, schema, &run->memory, error));
    return run->spec.filter == written ? status : bind_to_schema(run, options, schema, error);
}

/* What indexes say holds only under the schema that they give, so a query that needs another goes
 * without them. */
static lks_status bind_with_indexes(query_run *run, const run_options *options,
                                    const expression *filter, row_use use, lks_error *error)
{
    index_request request = {&run->chosen,
                             filter,
                             run->spec.disabled_stages,
                             use == USES_ONE_COUNT,
                             run->setting.watch,
                             &run->memory,
                             run->spec.clock};
    index_result indexed;
    TRY(index_apply(&request, &indexed, error));
    if (indexed.schema && needs_all_files(run))
        TRY(keep_if_whole(run, &indexed.schema, error));
    lks_status status =
        indexed.schema ? bind_to_schema(run, options, indexed.schema, error) : LKS_ERROR_QUERY;
    /* `count(*)` may turn out to be the name of a column. */
    if (status == LKS_OK && use == USES_ONE_COUNT && !run->counts_only && !run->shape.is_grouped)
        status = LKS_ERROR_QUERY;
    if (status != LKS_OK)
        return status == LKS_ERROR_QUERY ? bind_query(run, options, error) : status;
    run->chosen.files = indexed.files;
    monitor_add(run->setting.watch,
                &(lks_stats){.skipped[LKS_STAGE_VALUE_INDEX].files = indexed.dropped_count});
    return LKS_OK;
}

/* A later file may widen a column. That changes how a literal is rounded to a narrow float, and
 * perhaps what an expression comes to. */
static bool depends_on_types(const query_shape *shape)
{
    bool any = shape->filter->is_computed;
    for (size_t i = 0; i < shape->term_count; i++)
        any |= shape->terms[i]->kind != BOUND_INPUT;
    for (size_t slot = 0; slot < shape->filter_column_count; slot++) {
        type_id type = column_ref_field(&shape->columns.items[slot])->type;
        any |= type_is_float(type) && type != TYPE_FLOAT64;
    }
    return any;
}

static lks_status bind_to_first_file(query_run *run, const run_options *options, row_use use,
                                     lks_error *error)
{
    file_list *files = &run->chosen.files;
    *options->left_files_out = !run->chosen.state->schema_is_complete && files->count >= MANY_FILES;
    files->count = *options->left_files_out ? 1 : files->count;
    TRY(bind_with_indexes(run, options, run->spec.filter, use, error));
    if (*options->left_files_out && depends_on_types(&run->shape))
        files->count = 0;
    return LKS_OK;
}

static lks_status make_request(query_run *run, lks_error *error)
{
    query_shape *shape = &run->shape;
    if (run->counts_only && !shape->is_grouped && !shape->drops_repeats) {
        column_set filtered = {.items = shape->columns.items, .count = shape->filter_column_count};
        *shape = (query_shape){.columns = filtered,
                               .filter = shape->filter,
                               .result = {.name = "", .type = TYPE_STRUCT}};
    } else if (run->counts_only) {
        shape->order_count = 0;
    }
    for (size_t i = 0; i < shape->output_count; i++)
        TRY(field_check_readable(column_ref_field(&shape->columns.items[shape->outputs[i].slot]),
                                 error));
    run->request =
        (scan_request){.source = run->chosen.state->source,
                       .files = run->chosen.files.items,
                       .file_count = run->chosen.files.count,
                       .schema = run->table_schema,
                       .columns = &shape->columns,
                       .filter = shape->filter->kind == PREDICATE_TRUE ? NULL : shape->filter,
                       .outputs = shape->outputs,
                       .output_count = shape->output_count,
                       .limit = NO_LIMIT,
                       .disabled_stages = run->spec.disabled_stages,
                       .watch = run->setting.watch};
    return LKS_OK;
}

static lks_status keep_row_group(query_run *run, size_t wanted, lks_error *error)
{
    scan_request probe = run->request;
    probe.filter = NULL;
    probe.watch = NULL;
    probe.file_count = 1;
    size_t passed = 0;
    for (size_t file = 0; file < run->request.file_count; file++) {
        row_group_summary *groups;
        size_t count;
        probe.files = &run->request.files[file];
        TRY(scan_summarize_row_groups(&probe, &run->memory, &groups, &count, error));
        size_t in_file = count ? groups[count - 1].row_group + 1 : 0, at = 0;
        if (wanted - passed >= in_file) {
            passed += in_file;
            continue;
        }
        while (at < count && groups[at].row_group != wanted - passed)
            at++;
        file_range part = {file, at < count ? groups[at].rows : (row_range){0}};
        run->chosen.files.items[file].all_match = false; /* it was chosen without the filter */
        return request_keep_ranges(&run->request, &part, 1, &run->memory, NULL, error);
    }
    return FAIL(error, LKS_ERROR_NOT_FOUND, "%s: there is no row group %zu: it has %zu",
                run->query->table->uri, wanted, passed);
}

static lks_status plan(query_run *run, const run_options *options, lks_error *error)
{
    query_spec *spec = &run->spec;
    if (run->pick && run->pick <= LKS_PICK_FIRST_OR_NONE)
        spec->limit = MIN(spec->limit, 1);
    if (run->pick >= LKS_PICK_SINGLE)
        spec->limit = MIN(spec->limit, 2);
    field declared = {.name = "", .type = TYPE_STRUCT};
    TRY(monitor_check(run->setting.watch, error));
    TRY(apply_wanted(run, options, &declared, error));
    row_use use = spec_row_use(spec, run->counts_only, &run->memory);
    table_request request = {.filter = options->one_row_group ? NULL : spec->filter,
                             .clock = spec->clock,
                             .declared = declared.child_count ? &declared : NULL,
                             .disabled_stages = spec->disabled_stages,
                             .wants_row_counts = use != USES_ROWS,
                             .watch = run->setting.watch};
    TRY(table_choose_files(run->query->table, &request, &run->memory, &run->chosen, error));
    TRY(options->left_files_out ? bind_to_first_file(run, options, use, error)
                                : bind_with_indexes(run, options, request.filter, use, error));
    TRY(make_request(run, error));
    return options->one_row_group ? keep_row_group(run, options->row_group, error) : LKS_OK;
}

lks_status query_run_declared_keys(query_run *run, const field **declared, lks_error *error)
{
    field *keys = ARENA_NEW(&run->memory, field, 1);
    TRY_ALLOC(*declared = keys, error);
    *keys = (field){.name = "", .type = TYPE_STRUCT};
    return apply_wanted(run, &(run_options){0}, keys, error);
}

lks_status query_run_plan_files(query_run *run, const table_files *chosen, const field *schema,
                                const run_options *options, lks_error *error)
{
    run->chosen = (table_files){chosen->table, chosen->state, .files = chosen->files};
    shared_retain(&chosen->state->head);
    TRY(bind_to_schema(run, options, schema, error));
    TRY(make_request(run, error));
    run->is_planned = true;
    return LKS_OK;
}

lks_status query_run_plan(query_run *run, const run_options *options, lks_error *error)
{
    static const run_options defaults = {0};
    if (!run->is_planned && run->failure.status == LKS_OK) {
        run->failure.status = table_note_outcome(
            run->query->table, plan(run, options ? options : &defaults, &run->failure));
        run->is_planned = run->failure.status == LKS_OK;
    }
    /* Every pull comes through here, and a writer that copies the rows adds warnings of its own. */
    if (run->is_seen)
        monitor_tell_warnings(run->setting.watch, run->query->on_warning,
                              run->query->warning_argument);
    return run->is_planned ? LKS_OK : error_copy(error, &run->failure);
}
