/* Looking inside a table: how it is stored, and whether it is sound. */
#ifndef LAKESIFT_INSPECT_H
#define LAKESIFT_INSPECT_H

#include "lakesift/stats.h"
#include "lakesift/table.h"

/* Each view is a stream with these columns; later versions may add more. Sizes are in bytes, and
 * what is unknown is null. Bytes that are not UTF-8 are spelled `\xff`. */
typedef enum lks_view {
    /* name, type, nullable, note. The note marks a partition column, one that only some files have,
     * and one whose types cannot be reconciled. */
    LKS_VIEW_COLUMNS,
    /* partition, files, size. It reads no footer, and has no rows if nothing is partitioned. */
    LKS_VIEW_PARTITIONS,
    /* file, size, rows, deleted_rows, row_groups, columns, footer_size, created_by */
    LKS_VIEW_FILES,
    /* file, row_group, first_row, rows, size, uncompressed_size */
    LKS_VIEW_ROW_GROUPS,
    /* file, row_group, column, physical_type, codec, encodings, values, size, uncompressed_size,
     * nulls, min, max, page_index, bloom_filter. The bounds are those that queries trust. */
    LKS_VIEW_CHUNKS,
    /* file, row_group, column, page, kind, encoding, values, offset, size, uncompressed_size, crc
     */
    LKS_VIEW_PAGES,
    /* file, key, value: each footer's key-value metadata */
    LKS_VIEW_METADATA,
    /* file, status, problem. It decodes all of every file, and has a row for each that fails. */
    LKS_VIEW_PROBLEMS
} lks_view;

typedef struct lks_inspect_options {
    const char *where; /* only the files that pruning leaves for this filter */
    lks_progress_callback on_progress;
    /* Told, before the call returns, of such things as files that were skipped as not Parquet. */
    void (*on_warning)(void *argument, const char *text);
    void *argument; /* of both */
    void *reserved[4];
} lks_inspect_options;

/* Starts a lazy stream of a view of the current snapshot, with files in path order. The stream may
 * outlive the table. */
LKS_API lks_status lks_table_inspect(lks_table *table, lks_view view,
                                     const lks_inspect_options *options,
                                     struct ArrowArrayStream *stream, lks_error *error);

/* A stable name such as "row_groups", or NULL past the last view. */
LKS_API const char *lks_view_name(lks_view view);

/* A column's type as messages spell it, such as `list<decimal(10,2)>`. Free `*name` with lks_free.
 */
LKS_API lks_status lks_arrow_type_name(const struct ArrowSchema *column, char **name,
                                       lks_error *error);

/* One value of a column's array as text for people, or NULL for a null. Instants are in UTC, and
 * long lists are cut. The text is UTF-8, and may hold any character. Free it with lks_free. */
LKS_API lks_status lks_arrow_cell_text(lks_context *context, const struct ArrowSchema *column,
                                       const struct ArrowArray *array, size_t row, char **text,
                                       size_t *size, lks_error *error);

#endif
