/* The DataSet: a table in memory, for when the schema is known only at run time. It serves one
 * thread at a time, copies what it is given, and is outside every context's memory budget. A call
 * that fails changes nothing. */
#ifndef LAKESIFT_DATASET_H
#define LAKESIFT_DATASET_H

#include "lakesift/record.h"

typedef struct lks_dataset lks_dataset;

/* An empty DataSet. `registry` may be NULL. */
LKS_API lks_status lks_dataset_new(lks_dataset **dataset, const lks_field *fields, size_t count,
                                   const lks_registry *registry, lks_error *error);

/* The result of a query, with the key-value metadata of the first file that it reads. */
LKS_API lks_status lks_dataset_load(lks_dataset **dataset, lks_query *query,
                                    const lks_registry *registry, lks_error *error);

LKS_API void lks_dataset_free(lks_dataset *dataset); /* accepts NULL */

LKS_API size_t lks_dataset_row_count(const lks_dataset *dataset);
LKS_API size_t lks_dataset_column_count(const lks_dataset *dataset);

/* The rows of the table that it was loaded from, whatever the query kept; 0 if it was not loaded. A
 * folder's rows are counted by the first call, until which the DataSet keeps the table open. */
LKS_API lks_status lks_dataset_source_row_count(lks_dataset *dataset, uint64_t *count,
                                                lks_error *error);

/* One field for each column. They live as long as the DataSet. */
LKS_API const lks_field *lks_dataset_fields(const lks_dataset *dataset);

/* The column of this name, in any letter case. */
LKS_API lks_status lks_dataset_find_column(const lks_dataset *dataset, const char *name,
                                           size_t *column, lks_error *error);

/* A row is one value for each column. Each must fit its column exactly, though a float column
 * rounds; text is read as the column's type. A list, a map or a struct is an LKS_VALUE_LIST. */
LKS_API lks_status lks_dataset_add(lks_dataset *dataset, const lks_value *values, size_t count,
                                   lks_error *error);
/* Before `row`, which may be the row count. */
LKS_API lks_status lks_dataset_insert(lks_dataset *dataset, size_t row, const lks_value *values,
                                      size_t count, lks_error *error);
LKS_API lks_status lks_dataset_replace(lks_dataset *dataset, size_t row, const lks_value *values,
                                       size_t count, lks_error *error);
LKS_API lks_status lks_dataset_remove(lks_dataset *dataset, size_t row, lks_error *error);

/* Lends a row's values until the next lks_dataset_get or change, to which they may be passed. A
 * duration is an integer in its column's unit, and a decimal beyond 128 bits is a string. */
LKS_API lks_status lks_dataset_get(lks_dataset *dataset, size_t row, const lks_value **values,
                                   lks_error *error);

/* Adds the rows of `other`, which may be `dataset` itself and must have the same columns. */
LKS_API lks_status lks_dataset_merge(lks_dataset *dataset, const lks_dataset *other,
                                     lks_error *error);

/* Adds structs. Nullable columns that the mapping lacks are null. */
LKS_API lks_status lks_dataset_add_rows(lks_dataset *dataset, const void *rows,
                                        const lks_mapping *mapping, size_t count, lks_error *error);

/* Copies every row into structs or, if `column` is not NULL, that column into an array. With a NULL
 * `type` the registry chooses one. Free the result with lks_array_free. */
LKS_API lks_status lks_dataset_array(const lks_dataset *dataset, const char *column, void **array,
                                     const lks_c_type *type, lks_error *error);

/* Sets an entry of the metadata that is saved with the rows. A NULL value removes it. */
LKS_API lks_status lks_dataset_set_metadata(lks_dataset *dataset, const char *key,
                                            const char *value, lks_error *error);

/* The value of `key`, or NULL; and all the entries. Valid until the metadata changes. */
LKS_API const char *lks_dataset_metadata(const lks_dataset *dataset, const char *key);
LKS_API const lks_key_value *lks_dataset_metadata_entries(const lks_dataset *dataset,
                                                          size_t *count);

LKS_API lks_status lks_dataset_save(const lks_dataset *dataset, const char *uri,
                                    const lks_write_options *options, lks_error *error);

/* One Parquet file, in memory. Free `data` with lks_free. */
LKS_API lks_status lks_dataset_save_memory(const lks_dataset *dataset, void **data, size_t *size,
                                           const lks_write_options *options, lks_error *error);

/* A stream of a copy of the rows, which outlives the DataSet. */
LKS_API lks_status lks_dataset_arrow(const lks_dataset *dataset, struct ArrowArrayStream *stream,
                                     lks_error *error);

#endif
