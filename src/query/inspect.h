/* What the views of lks_table_inspect are made of. */
#ifndef LKS_QUERY_INSPECT_H
#define LKS_QUERY_INSPECT_H

#include "lakesift/inspect.h"
#include "table/table.h"

/* Rows in the making. Cells are added from left to right. A failure is kept, and reported by
 * `report_end_row`. */
typedef struct report {
    batch rows;
    size_t next_column;
    lks_error failure;
} report;

void report_number(report *out, uint64_t number);   /* also serves booleans */
void report_count(report *out, int64_t count);      /* COUNT_UNKNOWN is null */
void report_bytes(report *out, lks_bytes text);     /* NULL data is null */
void report_text(report *out, const char *text);    /* NULL is null */
void report_built(report *out, text_builder *text); /* empties the builder */
void report_file(report *out, const file_source *source, const scan_file *file);
lks_status report_end_row(report *out, lks_error *error);

typedef struct inspection {
    table_files chosen;
    monitor watch;
} inspection;

/* A view has one of the two functions. The second runs on several files at once. */
typedef struct view {
    const char *name;
    const field *columns;
    size_t column_count;
    lks_status (*describe_table)(inspection *look, arena *scratch, report *out, lks_error *error);
    lks_status (*describe_file)(inspection *look, const scan_file *file, report *out,
                                lks_error *error);
} view;

/* clang-format off */
#define TEXT_COLUMN(label) {.name = (label), .type = TYPE_STRING, .nullable = true}
#define NUMBER_COLUMN(label) {.name = (label), .type = TYPE_INT64, .nullable = true}
#define FLAG_COLUMN(label) {.name = (label), .type = TYPE_BOOL, .nullable = true}
/* clang-format on */

extern const view columns_view, partitions_view, problems_view;
extern const view files_view, row_groups_view, chunks_view, pages_view, metadata_view;

#endif
