/* What all the threads of one scan share, apart from the order of work. */
#ifndef LKS_SCAN_SETUP_H
#define LKS_SCAN_SETUP_H

#include "parquet/read/projection.h"
#include "parquet/read/workspace.h"
#include "scan/scan.h"

#define NOT_OUTPUT SIZE_MAX

/* Where the request's columns are in files of one schema. Their leaves are numbered in slot order,
 * and that number is a *part*. */
typedef struct file_layout {
    shared head;
    arena memory;
    parquet_schema *schema;
    projection *by_slot; /* without leaves for a column that is unused, absent or not data */
    size_t *first_part;  /* by slot, and one more */
    size_t part_count;
} file_layout;

enum { RECENT_LAYOUTS = 8 };

typedef struct scan_setup {
    scan_request request;
    size_t slot_count;
    size_t *output_of; /* by slot: its first output, or NOT_OUTPUT */
    bool allows_codes;
    store_costs costs;
    size_t batch_size;        /* the bytes to aim for */
    bool is_consumed_at_once; /* by the thread that made the batch, so it should fit its cache */

    arena memory;
    mutex lock;
    file_layout *recent[RECENT_LAYOUTS];
    size_t layouts_made;
    workspace *spare_workspaces;
} scan_setup;

/* Destroy it even when this fails. */
lks_status scan_setup_init(scan_setup *setup, const scan_request *request, lks_error *error);
void scan_setup_destroy(scan_setup *setup);

static inline bool stage_is_on(const scan_setup *setup, lks_stage stage)
{
    return !(setup->request.disabled_stages & STAGE_BIT(stage));
}

static inline const field *slot_field(const scan_setup *setup, size_t slot)
{
    return column_ref_field(&setup->request.columns->items[slot]);
}

/* A new reference. `rules` must outlive it. Files with the table's own rules share layouts. */
lks_status scan_setup_layout(scan_setup *setup, parquet_schema *schema, const field_rules *rules,
                             file_layout **layout, lks_error *error);

lks_status scan_setup_borrow(scan_setup *setup, workspace **scratch, lks_error *error);
void scan_setup_give_back(scan_setup *setup, workspace *scratch);

#endif
