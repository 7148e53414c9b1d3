/* Narrowing a query's files by the indexes that its filter can use. */
#include "index/index.h"
#include "index/probe.h"

#include <stdlib.h>

/* A smaller remote table is scanned in less time than it takes to look for a stored index. */
enum { REMOTE_FILES = 16, REMOTE_BYTES = 32 * MIB };

typedef struct planner {
    const index_request *request;
    index_scope scope;
    lks_operand *mentions; /* the filter's distinct columns, other than partition keys */
    size_t mention_count;
    segment_list segments;

    /* Of one attempt. */
    known_files files;
    column_set columns;
    probe_set probes;
    file_list kept;
    size_t dropped_count;
} planner;

static int compare_paths(const void *left, const void *right)
{
    const lks_operand *a = left, *b = right;
    int order = (a->depth > b->depth) - (a->depth < b->depth);
    for (size_t i = 0; order == 0 && i < a->depth; i++)
        order = strcmp(a->path[i], b->path[i]);
    return order;
}

static lks_status note_mention(void *argument, const lks_operand *column, lks_error *error)
{
    planner *plan = argument;
    const field *keys = plan->scope.state->schema, *key = NULL;
    lks_operand mention;
    TRY(operand_split(column, keys, plan->scope.memory, &mention, error));
    TRY(field_find_child(keys, mention.path[0], &key, error));
    if (key && key->origin != ORIGIN_DATA)
        return LKS_OK;
    TRY_PUSH(plan->scope.memory, plan->mentions, plan->mention_count, mention, error);
    return LKS_OK;
}

static void merge_repeated_mentions(planner *plan)
{
    lks_operand *all = plan->mentions, *last = all;
    qsort(all, plan->mention_count, sizeof *all, compare_paths);
    for (size_t i = 1; i < plan->mention_count; i++) {
        if (compare_paths(last, &all[i]) == 0)
            last->indexed |= all[i].indexed;
        else
            *++last = all[i];
    }
    plan->mention_count = (size_t)(last - all) + 1;
}

static bool is_worth_looking(const planner *plan)
{
    file_list files = plan->request->chosen->files;
    if (!plan->scope.state->source.store->costs.has_latency ||
        plan->scope.table->options.index_folder || files.count >= REMOTE_FILES)
        return true;
    /* A lookup in one file takes two round trips, to which looking would add a third. */
    if (!plan->scope.state->root && files.count == 1)
        return plan->scope.indexes->declared != NULL;
    uint64_t bytes = 0;
    for (size_t i = 0; i < files.count; i++)
        bytes += files.items[i].size;
    return bytes >= REMOTE_BYTES;
}

static lks_status find_segments(planner *plan, lks_error *error)
{
    if (!is_worth_looking(plan))
        return LKS_OK;
    TRY(index_folder_get(&plan->scope, false, &plan->segments.folder, error));
    for (size_t i = 0; plan->segments.folder->count > 0 && i < plan->mention_count; i++) {
        segment_prefix prefix = segment_prefix_of(plan->mentions[i].path, plan->mentions[i].depth);
        TRY(segment_list_add(&plan->segments, &plan->scope, &prefix, error));
    }
    return LKS_OK;
}

static bool has_any_index(const planner *plan)
{
    bool any = plan->segments.count > 0 || plan->scope.indexes->declared;
    for (size_t i = 0; i < plan->mention_count; i++)
        any |= plan->mentions[i].indexed;
    return any;
}

static lks_status mark_declared(planner *plan, const field *schema, const lks_operand *column,
                                bool *by_slot, lks_error *error)
{
    column_ref found;
    lks_error cause;
    lks_status status =
        operand_resolve(column, schema, column->allow_missing, plan->scope.memory, &found, &cause);
    if (ends_query(status))
        return error_copy(error, &cause);
    if (status != LKS_OK)
        monitor_remark(plan->scope.watch, TOPIC_WARNING, "an index is of no use: %s",
                       cause.message);
    for (size_t slot = 0; status == LKS_OK && found.depth > 0 && slot < plan->columns.count; slot++)
        by_slot[slot] |= column_ref_field(&plan->columns.items[slot]) == column_ref_field(&found);
    return LKS_OK;
}

static lks_status prepare_probes(planner *plan, lks_error *error)
{
    const index_scope *scope = &plan->scope;
    bind_options options = {scope->table->source.context, plan->request->clock,
                            .partitions_ignore_case = scope->table->options.ignore_case};
    const predicate *filter;
    TRY(schema_with_file_path(scope->schema, scope->memory, &options.schema, error));
    plan->columns = (column_set){0};
    TRY(predicate_bind(plan->request->filter, &options, &plan->columns, scope->memory, &filter,
                       error));

    bool *is_declared = ARENA_NEW(scope->memory, bool, plan->columns.count);
    TRY_ALLOC(is_declared, error);
    for (const declared_column *each = scope->indexes->declared; each; each = each->next)
        TRY(mark_declared(plan, options.schema, &(lks_operand){.name = each->name}, is_declared,
                          error));
    for (size_t i = 0; i < plan->mention_count; i++) {
        if (plan->mentions[i].indexed)
            TRY(mark_declared(plan, options.schema, &plan->mentions[i], is_declared, error));
    }
    plan->probes = (probe_set){scope,
                               &plan->files,
                               &plan->segments,
                               filter,
                               &plan->columns,
                               is_declared,
                               .wants_one_count = plan->request->wants_one_count};
    return probe_set_prepare(&plan->probes, error);
}

static lks_status list_ranges(const file_answer *answer, arena *memory, const row_ranges **result,
                              lks_error *error)
{
    row_ranges *ranges = ARENA_NEW(memory, row_ranges, 1);
    TRY_ALLOC(ranges, error);
    for (size_t i = 0; i < answer->count; i++)
        TRY(row_ranges_append(ranges, answer->rows[i], answer->rows[i] + 1, memory, error));
    *result = ranges;
    return LKS_OK;
}

/* `by_slot` is NULL when the filter tests nothing that a whole file shares. */
static lks_status narrow_file(planner *plan, size_t number, bounds *by_slot, file_list *kept,
                              lks_error *error)
{
    arena *memory = plan->scope.memory;
    scan_file file = plan->files.items[number];
    const predicate *filter = plan->probes.filter;
    if (by_slot) {
        TRY(scan_file_bounds(&plan->scope.state->source, &file, &plan->columns, memory, by_slot,
                             error));
        TRY(predicate_simplify(filter, by_slot, memory, &filter, error));
    }
    bool may_count = plan->request->wants_one_count && !file.deleted;
    file_answer answer = {0};
    if (!file.only_rows && !file.all_match)
        TRY(probe_set_answer(&plan->probes, filter, number, may_count, &answer, error));
    bool is_dropped = answer.is_known && answer.count == 0;
    bool is_counted = answer.is_known && answer.is_exact && may_count;
    if (is_dropped) {
        plan->dropped_count++;
        return LKS_OK;
    }
    file.all_match |= answer.is_known && answer.is_exact;
    if (is_counted)
        file.row_count = (int64_t)answer.count;
    else if (answer.is_known)
        TRY(list_ranges(&answer, memory, &file.only_rows, error));
    kept->items[kept->count++] = file;
    return LKS_OK;
}

static lks_status narrow_files(planner *plan, file_list *kept, lks_error *error)
{
    arena *memory = plan->scope.memory;
    bool tests_whole_files = false;
    for (size_t slot = 0; slot < plan->columns.count; slot++)
        tests_whole_files |= plan->columns.items[slot].path[0]->origin != ORIGIN_DATA;
    bounds *by_slot = ARENA_NEW(memory, bounds, plan->columns.count);
    *kept = (file_list){ARENA_NEW(memory, scan_file, plan->files.count), 0};
    plan->dropped_count = 0;
    if (!by_slot || !kept->items)
        return FAIL_MEMORY(error);
    for (size_t number = 0; number < plan->files.count; number++)
        TRY(narrow_file(plan, number, tests_whole_files ? by_slot : NULL, kept, error));
    return LKS_OK;
}

static lks_status consult_indexes(void *argument, lks_error *error)
{
    planner *plan = argument;
    lks_status status = prepare_probes(plan, error);
    if (status == LKS_OK && plan->probes.count == 0)
        monitor_remark(plan->scope.watch, LKS_STAGE_VALUE_INDEX,
                       "the filter has no test that an index serves");
    if (status == LKS_OK)
        status = narrow_files(plan, &plan->kept, error);
    probe_set_release(&plan->probes);
    return status;
}

/* The result does not hold if a file is not the one that was remembered. */
static lks_status attempt(planner *plan, bool anew, bool *changed, lks_error *error)
{
    table_files *chosen = plan->request->chosen;
    TRY(identify_files(&plan->scope, chosen->files, &plan->segments, anew, &plan->files, error));
    TRY(known_files_schema(&plan->scope, &plan->files, chosen, &plan->scope.schema, changed,
                           error));
    return *changed
               ? LKS_OK
               : check_files(&plan->scope, &plan->files, consult_indexes, plan, changed, error);
}

static lks_status make_plan(planner *plan, index_result *result, lks_error *error)
{
    const index_request *request = plan->request;
    TRY(index_scope_init(&plan->scope, request->chosen, request->watch, request->memory, error));
    TRY(expression_visit_columns(request->filter, note_mention, plan, error));
    if (plan->mention_count == 0)
        return LKS_OK;
    merge_repeated_mentions(plan);
    TRY(find_segments(plan, error));
    if (!has_any_index(plan)) {
        monitor_remark(request->watch, LKS_STAGE_VALUE_INDEX,
                       plan->segments.folder
                           ? "no column of the filter has an index"
                           : "scanning so little is quicker than finding an index");
        return LKS_OK;
    }
    bool changed = false;
    TRY(attempt(plan, false, &changed, error));
    if (changed)
        TRY(attempt(plan, true, &changed, error));
    if (!changed)
        *result = (index_result){plan->scope.schema, plan->kept, plan->dropped_count};
    return LKS_OK;
}

lks_status index_apply(const index_request *request, index_result *result, lks_error *error)
{
    *result = (index_result){0};
    if (!request->filter || request->chosen->files.count == 0 ||
        (request->disabled_stages & STAGE_BIT(LKS_STAGE_VALUE_INDEX)))
        return LKS_OK;
    planner plan = {.request = request};
    lks_error cause;
    lks_status status = make_plan(&plan, result, &cause);
    segment_list_release(&plan.segments);
    if (ends_query(status))
        return error_copy(error, &cause);
    /* If the fault is the query's or the table's, the query will meet it again. */
    if (status != LKS_OK && status != LKS_ERROR_QUERY)
        monitor_remark(request->watch, LKS_STAGE_VALUE_INDEX, "indexes are ignored: %s",
                       cause.message);
    return LKS_OK;
}
