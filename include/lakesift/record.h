/* Reading a query's rows into structs. Only the mapped columns are read. A value that does not fit
 * its member, a null in a member that is not nullable, and a missing column are LKS_ERROR_SCHEMA.
 */
#ifndef LAKESIFT_RECORD_H
#define LAKESIFT_RECORD_H

#include "lakesift/query.h"
#include "lakesift/registry.h"
#include "lakesift/row_writer.h"
#include "lakesift/typed_filter.h"

typedef struct lks_read_options {
    const lks_registry *registry;
    /* Reads this one column, as an array of the given type, which need not be a struct. */
    const char *column;
    /* Reads only `row_group`, counted across the table's files in path order. One past the last is
     * LKS_ERROR_NOT_FOUND. */
    bool has_row_group;
    size_t row_group;
    /* Goes by the order of the result's columns rather than by their names. A struct's members take
     * the columns from `first_column` on, in the order of its mapping. Any other type, or any
     * with a `column` of "", takes that one column. Columns count from 0. */
    size_t first_column;
    bool by_position;
    void *reserved[2];
} lks_read_options;

/* How many row groups `row_group` can choose from. It reads the footer of every file. */
LKS_API lks_status lks_table_row_group_count(lks_table *table, size_t *count, lks_error *error);

/* A cursor. It serves one thread at a time, and may outlive its query and table, but not its type.
 * The strings, bytes and lists in the rows that it gives are valid until the next call on it. */
typedef struct lks_rows lks_rows;

LKS_API lks_status lks_query_rows(lks_query *query, lks_rows **rows, const lks_mapping *mapping,
                                  lks_error *error);

/* With a NULL `type` the registry chooses one, which lks_rows_type tells. */
LKS_API lks_status lks_query_rows_with(lks_query *query, lks_rows **rows, const lks_c_type *type,
                                       const lks_read_options *options, lks_error *error);

/* A cursor over the values of one column. */
LKS_API lks_status lks_query_column(lks_query *query, lks_rows **rows, const char *column,
                                    const lks_c_type *type, lks_error *error);

/* The same for the column at `position` in the result, from 0. */
LKS_API lks_status lks_query_column_at(lks_query *query, lks_rows **rows, size_t position,
                                       const lks_c_type *type, lks_error *error);

/* The type of the rows. If the registry chose it, it lives as long as the cursor. */
LKS_API const lks_c_type *lks_rows_type(const lks_rows *rows);

/* Fills the mapped members of up to `capacity` rows, and leaves the others alone. `*count` is less
 * only at the end. A failure is final.
 *
 *     lks_rows_read(rows, LKS_ROWS(sale, batch), 1024, &count, &error)
 */
LKS_API lks_status lks_rows_read(lks_rows *rows, void *array, const lks_c_type *type,
                                 size_t capacity, size_t *count, lks_error *error);

/* Lends the next row, whose unmapped members are zero. `size` is that of the rows' type. Returns
 * NULL at the end, or on a failure, which lks_rows_close reports. */
LKS_API const void *lks_rows_next(lks_rows *rows, size_t size);

/* Makes the cursor fail unless its rows are of the C type that is called `name`, which is optional.
 * Of a type that was described at run time, only the size can be checked, as lks_rows_next does. */
LKS_API void lks_rows_expect(lks_rows *rows, const char *name);

/* A loop over lks_rows_next, in which `row` is a `const type *`. Name the type as its mapping does.
 * With any other type the loop has no rows, and lks_rows_close says why. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name */
#define LKS_FOR_EACH(type, row, rows)                                                      \
    for (const type *row = (lks_rows_expect((rows), LKS_NAME_OF_(type)), (const type *)0); \
         ((void)row, row = (const type *)lks_rows_next((rows), sizeof(type)));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Frees the cursor, and reports the failure that ended its rows, if any. Accepts NULL. */
LKS_API lks_status lks_rows_close(lks_rows *rows, lks_error *error);

/* The rest of these calls allocate rows that own their strings, bytes and lists, and outlive the
 * query and the table. Unmapped members are zero. No rows is NULL. */

/* Frees such rows. Accepts NULL. */
LKS_API void lks_array_free(void *array);

/* The type of such rows, which are not NULL, for when the registry chose it. */
LKS_API const lks_c_type *lks_array_type(const void *array);

/* Reads all the rows: lks_query_array(query, LKS_INTO(sale, &sales), &count, &error). */
LKS_API lks_status lks_query_array(lks_query *query, void **array, const lks_c_type *type,
                                   size_t *count, lks_error *error);
LKS_API lks_status lks_query_array_with(lks_query *query, void **array, const lks_c_type *type,
                                        size_t *count, const lks_read_options *options,
                                        lks_error *error);

/* Reads one row, and no more of the table than that takes. */
LKS_API lks_status lks_query_pick_row(lks_query *query, lks_pick pick, void **row,
                                      const lks_c_type *type, const lks_read_options *options,
                                      lks_error *error);

#define LKS_PICKER_(name, pick)                                                       \
    LKS_INLINE_ lks_status name(lks_query *query, void **row, const lks_c_type *type, \
                                lks_error *error)                                     \
    {                                                                                 \
        return lks_query_pick_row(query, pick, row, type, NULL, error);               \
    }

/* As in lks_query_first(query, LKS_INTO(sale, &row), &error). With no row, the plain forms fail
 * with LKS_ERROR_NOT_FOUND, and the others give NULL. `single` fails on a second row. */
LKS_PICKER_(lks_query_first, LKS_PICK_FIRST)
LKS_PICKER_(lks_query_first_or_none, LKS_PICK_FIRST_OR_NONE)
LKS_PICKER_(lks_query_last, LKS_PICK_LAST)
LKS_PICKER_(lks_query_last_or_none, LKS_PICK_LAST_OR_NONE)
LKS_PICKER_(lks_query_single, LKS_PICK_SINGLE)
LKS_PICKER_(lks_query_single_or_none, LKS_PICK_SINGLE_OR_NONE)

#endif
