/* Copying rows to their partitions. */
#include "writer/state.h"

#include "writer/folder_names.h"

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
    const incoming_rows *source;
    arena memory;
    text_builder folder;
    delivery *deliveries;
    size_t delivery_count;
} scatter;

static void warn_of_empty_key(lks_writer *writer, size_t row)
{
    for (size_t i = 0; i < writer->keys.column_count && !writer->has_warned_of_empty_key; i++) {
        value key = vector_get(&writer->keys.columns[i], row);
        writer->has_warned_of_empty_key = key.kind == VALUE_BYTES && key.bytes.size == 0;
        if (!writer->has_warned_of_empty_key)
            continue;
        char text[LKS_MESSAGE_SIZE];
        (void)snprintf(text, sizeof text,
                       "the partition column \"%s\" has an empty value, and Spark refuses a table "
                       "with such a folder; make it null if Spark must read the table",
                       writer->written.keys[i].name);
        writer->on_warning(writer->warning_argument, text);
    }
}

static lks_status find_partition(scatter *self, size_t row, partition **part, lks_error *error)
{
    lks_writer *writer = self->writer;
    size_t known = writer->partitions.count;
    TRY(folder_name_of_row(&self->folder, &writer->keys, row, error));
    TRY(partition_find(&writer->partitions, self->folder.data, part, error));
    if (writer->partitions.count == known)
        return LKS_OK;
    if (writer->on_warning && !writer->destination->has_log)
        warn_of_empty_key(writer, row);
    return folder_check_row(writer, &writer->keys, row, error);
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

lks_status take_partitioned(lks_writer *writer, incoming_rows *source, lks_error *error)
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
