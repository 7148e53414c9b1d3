/* Copying rows to their partitions. */
#include "writer/state.h"

#include "table/partition.h"

enum { SCATTER_ROWS = 1 << 16, WORTH_THREADS = 4096 };

/* Rows for one row group of one partition. */
typedef struct delivery {
    partition *part;
    const uint32_t *picks;
    size_t count;
    batch rows; /* the partition's tail, or a new one */
} delivery;

typedef struct scatter {
    lks_writer *writer;
    const row_source *source;
    arena memory;
    text_builder folder;
    delivery *deliveries;
    size_t delivery_count;
} scatter;

/* One folder that cannot be read would fail every query of the table. */
static lks_status check_reads_back(scatter *self, size_t start, const field *key,
                                   const value *wanted, lks_error *error)
{
    lks_str text = {self->folder.data + start, self->folder.size - start};
    partition_name name;
    value found = {.kind = VALUE_NULL};
    TRY(partition_name_split(text, &self->memory, &name, error));
    if (name.key && name.text.data)
        TRY(error_prefix(error, partition_value_parse(name.text, key, &self->memory, &found, error),
                         "cannot partition by \"%s\"", key->name));
    if (!name.key || found.kind != wanted->kind ||
        (found.kind != VALUE_NULL && value_compare(&found, wanted) != 0))
        return FAIL(error, LKS_ERROR_SCHEMA, "the folder %s would not read back as its value",
                    text.data);
    return LKS_OK;
}

static lks_status name_folder(scatter *self, size_t row, bool checks, lks_error *error)
{
    const batch *keys = &self->writer->keys;
    self->folder.size = 0;
    for (size_t i = 0; i < keys->column_count; i++) {
        text_add_string(&self->folder, i > 0 ? "/" : "");
        size_t start = self->folder.size;
        value key = vector_get(&keys->columns[i], row);
        partition_add_folder_name(&self->folder, keys->columns[i].field, &key);
        if (self->folder.failed)
            return FAIL_MEMORY(error);
        if (checks)
            TRY(check_reads_back(self, start, keys->columns[i].field, &key, error));
    }
    return LKS_OK;
}

static lks_status find_partition(scatter *self, size_t row, partition **part, lks_error *error)
{
    partition_set *all = &self->writer->partitions;
    size_t known = all->count;
    TRY(name_folder(self, row, false, error));
    TRY(partition_find(all, self->folder.data, part, error));
    return all->count > known ? name_folder(self, row, true, error) : LKS_OK;
}

static lks_status plan_deliveries(scatter *self, const uint32_t *picks, size_t count,
                                  lks_error *error)
{
    lks_writer *writer = self->writer;
    partition *part;
    TRY(find_partition(self, picks[0], &part, error));
    for (size_t room = writer->group_rows - part->waiting.row_count; count > 0;
         room = writer->group_rows) {
        delivery next = {part, picks, MIN(count, room), part->tail};
        TRY_PUSH(&self->memory, self->deliveries, self->delivery_count, next, error);
        part->tail = (batch){0};
        if (!next.rows.columns)
            TRY(batch_init(&self->deliveries[self->delivery_count - 1].rows,
                           writer->schema.children, writer->schema.child_count, writer->context,
                           error));
        picks += next.count;
        count -= next.count;
    }
    return LKS_OK;
}

static lks_status scatter_column(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const scatter *self = argument;
    size_t column = self->writer->plan.columns[index].index;
    vector *values = &self->writer->columns.columns[column];
    vector_clear(values);
    TRY(source_append(values, self->source, column, error));
    for (size_t i = 0; i < self->delivery_count; i++) {
        const delivery *next = &self->deliveries[i];
        TRY(vector_append_picks(&next->rows.columns[column], values, next->picks, next->count,
                                error));
    }
    return LKS_OK;
}

static lks_status group_rows(scatter *self, lks_error *error)
{
    lks_writer *writer = self->writer;
    batch_clear(&writer->keys);
    for (size_t i = 0; i < writer->keys.column_count; i++)
        TRY(source_append(&writer->keys.columns[i], self->source, writer->key_columns[i], error));
    writer->keys.row_count = self->source->slice.count;

    grouping *groups = &writer->groups;
    TRY(grouping_run(groups, &writer->keys, error));
    for (size_t i = 0, start = 0; i < groups->group_count; start = groups->ends[i++])
        TRY(plan_deliveries(self, groups->rows + start, groups->ends[i] - start, error));
    return LKS_OK;
}

static lks_status deliver(scatter *self, lks_error *error)
{
    lks_writer *writer = self->writer;
    lks_context *context = writer->context;
    TRY(group_rows(self, error));
    size_t width = self->source->slice.count >= WORTH_THREADS ? context->thread_count : 1;
    TRY(parallel_for(context->threads, writer->plan.column_count, width, scatter_column, self, NULL,
                     error));
    for (size_t i = 0; i < self->delivery_count; i++) {
        delivery *next = &self->deliveries[i];
        /* Values with different bits, such as two NaNs, can share a folder. */
        TRY(partition_seal_tail(next->part, error));
        next->part->tail = next->rows;
        next->rows = (batch){0};
        TRY(partition_note_rows(writer, next->part, next->count, error));
    }
    return partitions_relieve(writer, error);
}

lks_status take_partitioned(lks_writer *writer, row_source *source, lks_error *error)
{
    source->slice.count = MIN(source->slice.count, SCATTER_ROWS);
    source_fit(writer, source, MIN(writer->group_size, writer->most_waiting / 8));
    scatter self = {.writer = writer, .source = source};
    lks_status status = deliver(&self, error);
    for (size_t i = 0; i < self.delivery_count; i++)
        batch_free(&self.deliveries[i].rows);
    text_free(&self.folder);
    arena_free(&self.memory);
    return status;
}
