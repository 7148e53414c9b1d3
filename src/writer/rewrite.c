#include "writer/rewrite.h"

#include "column/arrow/export.h"
#include "scan/footers.h"
#include "writer/metadata/provenance.h"
#include "writer/writer.h"

/* Smaller groups are mostly waiting for the store, so several are copied at once. A larger one
 * keeps all threads busy by itself. A small file may hold much that compresses well, so rows count
 * too, and each of the writers that run side by side holds little. */
#define SMALL_GROUP (2 * MIB)
#define SMALL_ROW_GROUP (8 * MIB)
enum { SMALL_GROUP_ROWS = 1 << 17, LEAST_AT_ONCE = 8, MOST_AT_ONCE = 32 };

typedef struct rewriter {
    const rewrite_request *request;
    arena memory;
    const field *table_columns; /* NULL if each file has its own */
    bool takes_small_groups;
    mutex lock; /* guards the destination, and `written` */
    lks_write_stats *written;
} rewriter;

/* What one group's writer takes for its destination. It leaves committing to the real one. */
typedef struct group_committer {
    committer base;
    rewriter *owner;
    file_place place;
} group_committer;

/* Calls the real destination's operation, if it has it. */
#define FORWARD(base, operation, ...)                                                          \
    rewriter *owner = CONTAINER_OF(base, group_committer, base)->owner;                        \
    committer *real = owner->request->destination;                                             \
    mutex_lock(&owner->lock);                                                                  \
    lks_status status =                                                                        \
        real->operations->operation ? real->operations->operation(real, __VA_ARGS__) : LKS_OK; \
    mutex_unlock(&owner->lock);                                                                \
    return status

static lks_status add_file(committer *base, file_place unused, const char **path, size_t *number,
                           lks_error *error)
{
    (void)unused;
    FORWARD(base, add_file, CONTAINER_OF(base, group_committer, base)->place, path, number, error);
}

static lks_status before_publishing(committer *base, lks_error *error)
{
    FORWARD(base, before_publishing, error);
}

static lks_status note_file(committer *base, const written_file *file, lks_error *error)
{
    FORWARD(base, note_file, file, error);
}

static lks_status accept(committer *base, written_columns *columns, lks_error *error)
{
    (void)error;
    columns->conformed = CONTAINER_OF(base, group_committer, base)->owner->table_columns;
    return LKS_OK;
}

static lks_status leave_uncommitted(committer *base, const table_change *change, lks_error *error)
{
    (void)base, (void)change, (void)error;
    return LKS_OK;
}

/* A file that a log has adopted from elsewhere is rewritten into the table's own folder. */
static const char *folder_of_group(const rewrite_group *group, const snapshot *state, arena *memory)
{
    const char *below = state->root ? path_below(state->root, group->files.items->path) : NULL;
    return group->folder ? group->folder : below ? path_folder(below, memory) : "";
}

static lks_status prepare_committer(group_committer *self, rewriter *owner,
                                    const rewrite_group *group, lks_error *error)
{
    static const committer_operations operations = {.accept = accept,
                                                    .add_file = add_file,
                                                    .before_publishing = before_publishing,
                                                    .note_file = note_file,
                                                    .commit = leave_uncommitted};
    const committer *real = owner->request->destination;
    committer *base = &self->base;
    base->operations = &operations;
    base->target.replacing = REPLACING_NOTHING;
    base->target.mode = LKS_WRITE_APPEND;
    base->has_data = real->has_log;
    base->replaces_files = real->replaces_files;
    self->owner = owner;
    self->place = (file_place){folder_of_group(group, owner->request->chosen->state, &base->memory),
                               group->files.items->path};
    TRY_ALLOC(self->place.folder, error);
    for (size_t i = 0; i < group->files.count; i++)
        TRY(store_access_narrow(&base->access, real->target.store, NULL, group->files.items[i].path,
                                error));
    return LKS_OK;
}

/* Whoever reads the old file can read its codec, and may count on its bloom filters. */
static lks_status follow_file(const parquet_footer *footer, rewrite *copy,
                              lks_write_options *options, lks_error *error)
{
    static const char *const CODECS[] = {
        [CODEC_UNCOMPRESSED] = "none", [CODEC_SNAPPY] = "snappy", [CODEC_GZIP] = "gzip",
        [CODEC_BROTLI] = "brotli",     [CODEC_ZSTD] = "zstd",     [CODEC_LZ4_RAW] = "lz4_raw"};
    const char **blooms = NULL;
    for (size_t i = 0; footer->row_group_count > 0 && i < footer->schema->leaf_count; i++) {
        column_chunk chunk;
        TRY(parquet_footer_chunk(footer, 0, i, &chunk, error));
        if (!options->compression && (size_t)chunk.codec < COUNT_OF(CODECS))
            options->compression = CODECS[chunk.codec];
        for (size_t j = 0; chunk.bloom_filter.size > 0 && j < copy->columns->child_count; j++) {
            const field *column = &copy->columns->children[j];
            if (strcmp(field_stored_name(column), chunk.leaf->path) == 0)
                TRY_PUSH(&copy->memory, blooms, options->bloom_count, column->name, error);
        }
    }
    options->bloom = blooms;
    return LKS_OK;
}

static column_ref *refer_to_columns(rewrite *copy)
{
    size_t count = copy->columns->child_count;
    column_ref *references = ARENA_NEW(&copy->memory, column_ref, count);
    const field **paths = ARENA_NEW(&copy->memory, const field *, count);
    for (size_t i = 0; references && paths && i < count; i++) {
        paths[i] = &copy->columns->children[i];
        references[i] = (column_ref){&paths[i], 1};
    }
    return paths ? references : NULL;
}

static bool keep_going(void *watch, const lks_write_stats *stats)
{
    (void)stats;
    return monitor_check(watch, NULL) == LKS_OK;
}

/* The writer asks the old files for what Arrow cannot say, as it does for a copy. */
static lks_status open_writer(rewriter *self, const rewrite_group *group, rewrite *copy,
                              const lks_write_options *options, lks_error *error)
{
    row_origin origin = {&copy->chosen,
                         copy->columns,
                         refer_to_columns(copy),
                         copy->columns->child_count,
                         .keeps_order = !self->request->sorted_by,
                         .watch = copy->watch};
    TRY_ALLOC(origin.columns, error);
    struct ArrowSchema schema;
    TRY(arrow_export_schema(copy->columns, &schema, error));
    provenance *link = NULL;
    lks_status status = self->table_columns ? LKS_OK : provenance_new(&link, &origin, error);
    if (link)
        arrow_schema_attach(&schema, &link->head);
    committer *place = committer_new(sizeof(group_committer), &self->request->destination->target);
    if (status == LKS_OK)
        status = place ? prepare_committer((group_committer *)place, self, group, error)
                       : FAIL_MEMORY(error);
    if (status == LKS_OK)
        status = writer_open_at(&copy->writer, place, &schema, options, error);
    else
        committer_close(place);
    provenance_end(link);
    schema.release(&schema);
    return status;
}

/* 0 leaves it to the writer, which chooses no more where the files or the budget are small. */
static uint64_t row_group_limit(const rewriter *self)
{
    const rewrite_request *request = self->request;
    size_t budget = memory_budget(request->destination->target.context->memory);
    bool is_small_anyway = (request->file_size > 0 && request->file_size < SMALL_ROW_GROUP) ||
                           budget / 16 < SMALL_ROW_GROUP;
    return self->takes_small_groups && !is_small_anyway ? SMALL_ROW_GROUP : 0;
}

static lks_status copy_group(rewriter *self, const rewrite_group *group, rewrite *copy,
                             const parquet_footer *first, lks_error *error)
{
    const rewrite_request *request = self->request;
    const committer *real = request->destination;
    lks_write_options options = {.context = real->target.context,
                                 .compression = request->compression ? request->compression
                                                                     : real->compression,
                                 .row_group_bytes = row_group_limit(self),
                                 .sorted_by = request->sorted_by,
                                 .on_progress = keep_going,
                                 .progress_argument = copy->watch,
                                 .file_size = request->file_size};
    copy->columns = self->table_columns ? self->table_columns : &first->schema->root;
    TRY(store_blame(real->target.store, group->files.items->path,
                    follow_file(first, copy, &options, error), error));
    TRY(open_writer(self, group, copy, &options, error));
    TRY(request->copy_rows(request->argument, copy, error));
    TRY(lks_writer_finish(copy->writer, error));
    lks_write_stats stats;
    lks_writer_stats(copy->writer, &stats);
    mutex_lock(&self->lock);
    self->written->rows += stats.rows;
    self->written->bytes += stats.bytes;
    self->written->files += stats.files;
    self->written->row_groups += stats.row_groups;
    mutex_unlock(&self->lock);
    return LKS_OK;
}

static uint64_t size_of_group(const rewrite_group *group)
{
    uint64_t size = 0;
    for (size_t i = 0; i < group->files.count; i++)
        size += group->files.items[i].size;
    return size;
}

static bool is_small(const rewrite_group *group)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < group->files.count; i++)
        rows += (uint64_t)MAX(group->files.items[i].row_count, 0);
    return size_of_group(group) <= SMALL_GROUP && rows <= SMALL_GROUP_ROWS;
}

static lks_status run_group(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    rewriter *self = argument;
    const rewrite_request *request = self->request;
    const rewrite_group *group = &request->groups[index];
    if (is_small(group) != self->takes_small_groups)
        return LKS_OK;
    monitor own;
    monitor_init(&own);
    own.outer = request->watch;
    rewrite copy = {{request->chosen->table, request->chosen->state, .files = group->files},
                    .watch = &own};
    parquet_footer *first = NULL;
    store_object object;
    lks_status status =
        footer_find(&copy.chosen.state->source, group->files.items, &own, &object, &first, error);
    if (status == LKS_OK) {
        store_object_close(&object);
        status = copy_group(self, group, &copy, first, error);
        lks_writer_close(copy.writer);
        shared_release(&first->head);
    }
    /* A writer knows only that it was stopped. */
    if (status == LKS_ERROR_CANCELLED && monitor_check(&own, error) == LKS_ERROR_DEADLINE)
        status = LKS_ERROR_DEADLINE;
    const char *warning;
    for (size_t i = 0; (warning = monitor_remark_at(&own, TOPIC_WARNING, i)); i++)
        monitor_remark(request->watch, TOPIC_WARNING, "%s", warning);
    monitor_add(request->watch, &(lks_stats){.work_done = size_of_group(group)});
    arena_free(&copy.memory);
    monitor_destroy(&own);
    return status;
}

static lks_status run_all(rewriter *self, lks_error *error)
{
    const rewrite_request *request = self->request;
    committer *place = request->destination;
    lks_context *context = place->target.context;
    if (place->operations->define_rewrite)
        TRY(place->operations->define_rewrite(place, request->chosen->state, &self->memory,
                                              &self->table_columns, error));
    for (size_t i = 0; i < request->group_count; i++)
        monitor_add(request->watch, &(lks_stats){.work_total = size_of_group(&request->groups[i])});
    size_t width = MIN(MAX(store_parallelism(place->target.store, context), (size_t)LEAST_AT_ONCE),
                       (size_t)MOST_AT_ONCE);
    width = MIN(width, 1 + memory_budget(context->memory) / (32 * SMALL_GROUP));
    TRY(parallel_for(context->threads, request->group_count, 1, run_group, self, request->watch,
                     error));
    self->takes_small_groups = true;
    return parallel_for(context->threads, request->group_count, width, run_group, self,
                        request->watch, error);
}

lks_status rewrite_groups(const rewrite_request *request, lks_write_stats *written,
                          lks_error *error)
{
    rewriter self = {request, .written = written};
    mutex_init(&self.lock);
    lks_status status = request->group_count > 0 ? run_all(&self, error) : LKS_OK;
    mutex_destroy(&self.lock);
    arena_free(&self.memory);
    return status;
}

lks_status rewrite_add(rewrite *copy, batch *rows, lks_error *error)
{
    struct ArrowArray array;
    TRY(arrow_export_batch(rows, &array, error));
    return lks_writer_write(copy->writer, &array, error);
}

static lks_status add_batch(void *copy, batch *rows, lks_error *error)
{
    return rewrite_add(copy, rows, error);
}

/* The filter reads the table's columns, and the result has the files'. They may differ in type. */
lks_status rewrite_add_passing(rewrite *copy, const predicate *filter, const column_set *columns,
                               lks_error *error)
{
    size_t count = copy->columns->child_count;
    column_set all = {0};
    const column_ref *own = refer_to_columns(copy);
    scan_output *outputs = ARENA_NEW(&copy->memory, scan_output, count);
    if (!own || !outputs)
        return FAIL_MEMORY(error);
    for (size_t i = 0; columns && i < columns->count; i++)
        TRY(column_set_add(&all, columns->items[i], &copy->memory, &(size_t){0}, error));
    for (size_t i = 0; i < count; i++)
        TRY(column_set_add(&all, own[i], &copy->memory, &outputs[i].slot, error));
    scan_request request = {.source = copy->chosen.state->source,
                            .files = copy->chosen.files.items,
                            .file_count = copy->chosen.files.count,
                            .schema = copy->columns,
                            .columns = &all,
                            .filter = filter,
                            .outputs = outputs,
                            .output_count = count,
                            .limit = NO_LIMIT,
                            .watch = copy->watch};
    return scan_in_order(&request, add_batch, copy, error);
}
