/* Merging small files. Those of one partition, and in a plain folder of one schema, are copied as
 * one stream that is cut at the wanted size. So at most one small file is left of each such group,
 * and compacting again finds nothing to do. */
#include "upkeep/upkeep.h"

#include "writer/rewrite.h"

#include <xxhash.h>

#define USUAL_FILE_SIZE (128 * MIB)

typedef struct compaction {
    upkeep *owner;
    uint64_t file_size;
    const field *table_schema;
    text_index keys; /* by group */
    rewrite_group *groups;
    file_list small;
    XXH128_hash_t *schema_hashes; /* by small file; NULL if the table has one schema */
} compaction;

/* A file with many deleted rows counts as small, and is worth rewriting even alone. */
static bool is_mostly_wasted(const scan_file *file)
{
    enum { WASTED_SHARE = 10 };
    return file->deleted &&
           file->deleted->count >= (uint64_t)MAX(file->row_count, 0) / WASTED_SHARE;
}

static void add_layout(text_builder *text, const field *column)
{
    text_format(text, "%zu:%s %d %d %d ", strlen(column->name), column->name, column->nullable,
                column->has_id ? column->id : -1, column->is_variant + 2 * column->is_json);
    if (!type_is_nested(column->type))
        field_add_type_name(text, column);
    text_format(text, "%d<", column->type);
    for (size_t i = 0; i < column->child_count; i++)
        add_layout(text, &column->children[i]);
    text_add_string(text, ">");
}

static lks_status describe_schema(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    compaction *self = argument;
    const removal *old = &self->owner->old_rows;
    file_schema own;
    TRY(scan_file_schema(&old->chosen.state->source, &self->small.items[index], old->watch, &own,
                         error));
    text_builder text = {0};
    add_layout(&text, own.root);
    self->schema_hashes[index] = XXH3_128bits(text.data, text.size);
    bool has_failed = text.failed;
    text_free(&text);
    shared_release(own.holder);
    return has_failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status add_to_group(compaction *self, size_t index, text_builder *key, lks_error *error)
{
    removal *old = &self->owner->old_rows;
    const scan_file *file = &self->small.items[index];
    TRY(partition_key_of_file(old->destination, old->chosen.state, file, key, error));
    if (self->schema_hashes)
        text_add(key, &self->schema_hashes[index], sizeof *self->schema_hashes);
    if (key->failed)
        return FAIL_MEMORY(error);
    size_t count = self->keys.count;
    uint32_t number;
    TRY(text_index_add(&self->keys, (lks_str){key->data, key->size}, &old->memory, &number, error));
    if (number == count)
        TRY_PUSH(&old->memory, self->groups, count, (rewrite_group){0}, error);
    file_list *files = &self->groups[number].files;
    TRY_PUSH(&old->memory, files->items, files->count, *file, error);
    return LKS_OK;
}

static lks_status group_small_files(compaction *self, lks_error *error)
{
    removal *old = &self->owner->old_rows;
    const file_source *source = &old->chosen.state->source;
    for (size_t i = 0; i < old->chosen.files.count; i++) {
        scan_file file = old->chosen.files.items[i];
        file.all_match = false;
        if (file.size < self->file_size / 2 || is_mostly_wasted(&file))
            TRY_PUSH(&old->memory, self->small.items, self->small.count, file, error);
    }
    if (!old->destination->has_log) {
        TRY_ALLOC(self->schema_hashes = ARENA_NEW(&old->memory, XXH128_hash_t, self->small.count),
                  error);
        TRY(parallel_for(source->context->threads, self->small.count,
                         store_parallelism(source->store, source->context), describe_schema, self,
                         old->watch, error));
    }
    text_builder key = {0};
    lks_status status = LKS_OK;
    for (size_t i = 0; i < self->small.count && status == LKS_OK; i++)
        status = add_to_group(self, i, &key, error);
    text_free(&key);
    return status;
}

/* The copy's columns, and those others of the table that the order may name. */
static lks_status widen_schema(const compaction *self, rewrite *copy, field *schema,
                               lks_error *error)
{
    const field *own, *table = self->table_schema;
    *schema = (field){.name = "", .type = TYPE_STRUCT};
    TRY(field_with_index(copy->columns, &copy->memory, &own, error));
    for (size_t i = 0; i < own->child_count; i++)
        TRY_PUSH(&copy->memory, schema->children, schema->child_count, own->children[i], error);
    for (size_t i = 0; i < table->child_count; i++) {
        const field *found = NULL;
        if (field_find_child(own, table->children[i].name, &found, NULL) == LKS_OK && !found)
            TRY_PUSH(&copy->memory, schema->children, schema->child_count, table->children[i],
                     error);
    }
    return LKS_OK;
}

static lks_status copy_run(const compaction *self, rewrite *copy, query_run *run, lks_error *error)
{
    size_t count = copy->columns->child_count;
    wanted_column *wanted = ARENA_NEW(&copy->memory, wanted_column, count);
    field *schema = ARENA_NEW(&copy->memory, field, 1);
    if (!wanted || !schema)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        wanted[i].name = copy->columns->children[i].name;
    TRY(widen_schema(self, copy, schema, error));
    run->spec.filter = NULL;
    run->spec.clock = self->owner->run->spec.clock;
    run->spec.strings = LKS_STRINGS_PLAIN;
    run->setting.watch = copy->watch;
    TRY(query_run_plan_files(run, &copy->chosen, schema,
                             &(run_options){wanted, .column_count = count}, error));
    for (;;) {
        batch rows;
        TRY(query_run_next(run, &rows, error));
        if (rows.row_count == 0)
            return LKS_OK;
        TRY(rewrite_add(copy, &rows, error));
    }
}

static lks_status copy_rows(void *argument, rewrite *copy, lks_error *error)
{
    const compaction *self = argument;
    if (!self->table_schema)
        return rewrite_add_passing(copy, NULL, NULL, error);
    query_run *run;
    TRY(query_run_new_unseen(&run, self->owner->run->query, error));
    lks_status status = copy_run(self, copy, run, error);
    query_run_close(run);
    return status;
}

/* A mistake in the filter or the order is reported even when there is nothing to merge. */
static lks_status check_query(compaction *self, const char **order, lks_error *error)
{
    query_run *run = self->owner->run;
    removal *old = &self->owner->old_rows;
    const text_list *keys = &run->spec.order_by;
    if (keys->count == 0 && !old->filter)
        return LKS_OK;
    const field *schema;
    TRY(table_files_schema(&old->chosen, SCHEMA_OF_ALL, old->watch, &old->memory, &schema, error));
    bind_options binding = {run->setting.context, old->clock, .schema = schema};
    TRY(schema_with_file_path(schema, &old->memory, &binding.schema, error));
    TRY(shape_bind(&(query_shape){0}, &run->spec, &(run_options){0}, binding, &old->memory, error));
    self->table_schema = keys->count > 0 ? schema : NULL;
    for (size_t i = 0; i < keys->count; i++)
        TRY_ALLOC(*order = arena_format(&old->memory, "%s%s%s", i > 0 ? *order : "",
                                        i > 0 ? "," : "", keys->items[i]),
                  error);
    return LKS_OK;
}

static lks_status merge(compaction *self, lks_error *error)
{
    removal *old = &self->owner->old_rows;
    rewrite_request request = {old->destination,
                               &old->chosen,
                               .compression = old->compression,
                               .file_size = self->file_size,
                               .watch = old->watch,
                               .copy_rows = copy_rows,
                               .argument = self};
    TRY(check_query(self, &request.sorted_by, error));
    TRY(group_small_files(self, error));
    for (size_t i = 0; i < self->keys.count; i++) {
        file_list files = self->groups[i].files;
        if (files.count < 2 && !is_mostly_wasted(files.items))
            continue;
        self->groups[request.group_count++] = self->groups[i];
        for (size_t file = 0; file < files.count; file++)
            TRY(removal_take(old, &files.items[file], 0, error));
    }
    request.groups = self->groups;
    return old->is_dry_run ? LKS_OK : rewrite_groups(&request, &old->totals, error);
}

static lks_status take_small_files(upkeep *owner, lks_error *error)
{
    uint64_t asked = owner->options->file_size;
    compaction self = {owner, .file_size = asked ? asked : USUAL_FILE_SIZE};
    lks_status status = merge(&self, error);
    text_index_free(&self.keys);
    return status;
}

lks_status lks_query_compact(lks_query *query, const lks_upkeep_options *options,
                             lks_write_stats *stats, lks_error *error)
{
    return upkeep_run(query, REPLACING_TO_COMPACT, take_small_files, options, stats, error);
}
