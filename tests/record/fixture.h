/* What the tests of structs share. These use an `lks_error error` as tests/support/check.h does. */
#ifndef LKS_TESTS_RECORD_FIXTURE_H
#define LKS_TESTS_RECORD_FIXTURE_H

#include "lakesift/lakesift.h"
#include "support/check.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Writes an array to `name` in the scratch folder `*state`. */
#define WRITE(name, type, array)                                                              \
    CHECK_OK(lks_write_rows(scratch_path(*state, name), LKS_ROWS(type, array), LENGTH(array), \
                            NULL, &error))

#define CHECK_STR(actual, expected) assert_true(lks_str_equals((actual), (expected)))

static inline lks_query *query_with(const char *uri, const lks_table_options *options)
{
    lks_error error;
    lks_table *table;
    CHECK_OK(lks_table_open(&table, uri, options, &error));
    lks_query *query = lks_query_new(table);
    lks_table_close(table);
    return query;
}

static inline lks_query *query_of(void **state, const char *name)
{
    return query_with(scratch_path(*state, name), NULL);
}

/* Reads all the rows, and frees the query before they are looked at. */
static inline lks_status read_all(lks_query *query, void **rows, const lks_c_type *type,
                                  size_t *count, lks_error *error)
{
    lks_status status = lks_query_array(query, rows, type, count, error);
    lks_query_free(query);
    return status;
}

/* The columns' types as `lakesift gen` spells them. Free the text with lks_free. */
static inline char *header_of(void **state, const char *name)
{
    lks_error error;
    lks_table *table;
    char *text;
    CHECK_OK(lks_table_open(&table, scratch_path(*state, name), NULL, &error));
    CHECK_OK(lks_table_generate_header(table, "row", &text, &error));
    lks_table_close(table);
    return text;
}

static inline uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*seed >> 33);
}

#endif
