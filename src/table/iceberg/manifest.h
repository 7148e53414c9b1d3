/* The live entries of one manifest, with their bounds of just the columns that were asked for. */
#ifndef LKS_TABLE_ICEBERG_MANIFEST_H
#define LKS_TABLE_ICEBERG_MANIFEST_H

#include "table/iceberg/avro_file.h"
#include "table/iceberg/state.h"
#include "table/listed/statistics.h"

typedef enum { CONTENT_DATA, CONTENT_POSITIONS, CONTENT_EQUALITY, CONTENT_VECTOR } file_content;

/* The fields of a position delete file. */
enum { DELETED_PATH_ID = 2147483546, DELETED_POSITION_ID = 2147483545 };

typedef struct delete_details {
    const char *target;   /* the recorded path of its one data file, or NULL */
    int64_t offset, size; /* of a deletion vector */
    int32_t *equality_ids;
    size_t equality_count;
} delete_details;

typedef struct manifest_entry {
    const char *path; /* as recorded */
    uint64_t size;
    int64_t row_count, sequence;
    const char *obstacle;          /* optional: why the file cannot be read */
    const delete_details *deletes; /* unless it holds data */
    uint32_t partition;            /* the number of its values in the manifest */
    file_content content;
} manifest_entry;

typedef struct manifest {
    shared head;
    arena memory;
    memory_pool *pool;
    size_t charged;
    buffer entries, cells;
    size_t count, column_count;
    text_index partitions; /* keys that are equal across manifests for one spec's same values */
    const value **values;  /* by partition, of each field of the spec */
} manifest;

/* One thread's way to manifests. Set the first four members. */
typedef struct manifest_source {
    const iceberg_snapshot *table;
    const column_set *columns; /* each passes column_has_statistics */
    monitor *watch;
    container file;
} manifest_source;

/* A reference, from the cache if it is there. A manifest of deletes has one column, whatever was
 * asked for: the paths in position delete files. */
lks_status manifest_get(manifest_source *source, const manifest_ref *ref, manifest **result,
                        lks_error *error);

static inline const manifest_entry *manifest_entry_at(const manifest *list, size_t index)
{
    return (const manifest_entry *)list->entries.data + index;
}

static inline const file_bounds *manifest_cells(const manifest *list, size_t index)
{
    return (const file_bounds *)list->cells.data + index * list->column_count;
}

/* The entry's path in the store. Fails if the file cannot be read. */
lks_status manifest_entry_locate(const iceberg_snapshot *table, const manifest_entry *entry,
                                 arena *memory, const char **path, lks_error *error);

#endif
