/* The parts of a writer. Rows wait in their partition until they make a row group, which goes down
 * the pipeline to a file at the destination. Without `partition_by` there is one partition. */
#ifndef LKS_WRITER_STATE_H
#define LKS_WRITER_STATE_H

#include "base/text_index.h"
#include "table/committer.h"
#include "writer/grouping.h"
#include "writer/metadata/metadata.h"
#include "writer/pipeline.h"
#include "writer/removal.h"
#include "writer/row_rules.h"
#include "writer/writer.h"

typedef struct partition {
    const char *folder; /* below the destination; "" for the only one */
    output_group waiting;
    size_t piece_capacity;
    batch tail;       /* copied rows that come after the pieces, and that `waiting` counts too */
    size_t tail_size; /* its share of `waiting.size` */
    output_file *file;
    size_t group_count;            /* of that file */
    uint64_t size_given, size_due; /* of its rows, so far and when it may be full */
} partition;

/* Those of the commit in the making. */
typedef struct partition_set {
    arena memory;
    partition **items;
    size_t count;
    text_index folders;
    partition **by_folder; /* by number in `folders`, whereas `items` gets sorted */
    size_t size_waiting, open_files;
} partition_set;

struct lks_writer {
    lks_context *context;
    arena memory;
    field given;                      /* the caller's schema */
    const arrow_layout *given_layout; /* NULL unless that was Arrow's */
    field schema;                     /* the same, or what a table with a log makes of it */
    const arrow_layout *layout;       /* that footers follow, or NULL */
    bool converts;                    /* the two schemas differ in a type */
    rule_checker rules;
    const arrow_layout **stream_layouts;
    size_t stream_layout_count;
    write_plan plan;
    written_columns written;
    size_t *key_columns; /* the place in the schema of each of the keys */
    size_t group_rows, group_size, most_waiting;
    uint64_t file_size; /* 0 is any */
    bool copies_input;
    metadata_list metadata;
    bool (*on_progress)(void *argument, const lks_write_stats *stats);
    void *progress_argument;
    int64_t next_progress_nanos;

    void (*on_warning)(void *argument, const char *text);
    void *warning_argument;
    bool has_warned_of_empty_key;

    int64_t process_id;
    committer *destination;
    removal old_rows;
    bool copies_itself; /* so those were chosen from its source's snapshot */
    monitor watch;      /* of reading them */
    pipeline *pipeline; /* NULL once the writer has finished or failed */
    partition_set partitions;
    batch keys;    /* of the rows that are being partitioned */
    batch columns; /* room for the rows that are being partitioned or shredded */
    grouping groups;
    lks_write_stats stats;
    lks_error failure; /* what every call reports once there is no pipeline */
};

/* Some of the caller's rows: of an Arrow struct array, or else of a batch. */
typedef struct incoming_rows {
    arrow_slice slice; /* `first` and `count` apply to either */
    shared *owner;     /* of the array */
    const batch *rows;
} incoming_rows;

/* Appends the source's rows of one column. */
lks_status source_append(vector *values, const incoming_rows *source, size_t column,
                         lks_error *error);

/* Cuts `source` down to about `most` bytes, but one row at least, and returns its size. */
size_t source_fit(const lks_writer *writer, incoming_rows *source, size_t most);

/* In destination.c. The first two are steps of opening, before and after the schema is settled. */
lks_status writer_open_destination(lks_writer *writer, const char *uri,
                                   const lks_write_options *options, lks_error *error);
lks_status writer_prepare_removal(lks_writer *writer, const lks_write_options *options,
                                  lks_error *error);

/* Takes note of where rows of that layout, which may be NULL, come from. */
lks_status writer_note_source(lks_writer *writer, const arrow_layout *layout, lks_error *error);
lks_status writer_commit(lks_writer *writer, bool is_last, lks_error *error);

/* In conform.c. Makes the schema that the destination has asked for the writer's. */
lks_status writer_conform(lks_writer *writer, const lks_write_options *options, lks_error *error);

/* Copies rows of the given schema into a batch of that one. Free it even when this fails. */
lks_status convert_rows(const lks_writer *writer, const incoming_rows *source, batch *converted,
                        lks_error *error);

/* Reports progress now and then, and fails if the caller cancels. */
lks_status writer_poll(void *writer, lks_error *error);

/* Ends the writer's work, taking back what was not committed. */
void writer_stop(lks_writer *writer);

/* Each of these two takes some of the source's first rows, and cuts `source` down to them. */
lks_status take_unpartitioned(lks_writer *writer, incoming_rows *source, lks_error *error);
lks_status take_partitioned(lks_writer *writer, incoming_rows *source, lks_error *error);

lks_status partition_find(partition_set *all, const char *folder, partition **found,
                          lks_error *error);

/* Makes a piece of the tail, if it has rows. */
lks_status partition_seal_tail(partition *part, lks_error *error);

/* Counts `rows` that were added to the tail, and submits the row group if that fills it. */
lks_status partition_note_rows(lks_writer *writer, partition *part, size_t rows, lks_error *error);

/* Submits the largest partitions' rows, if too many wait. */
lks_status partitions_relieve(lks_writer *writer, lks_error *error);

/* Submits every partition's rows, and perhaps ends its file. */
lks_status partitions_flush(lks_writer *writer, bool ends_files, lks_error *error);

/* Submits a file with no rows, which keeps the schema. */
lks_status partitions_add_empty_file(lks_writer *writer, lks_error *error);
void partitions_clear(partition_set *all);

#endif
