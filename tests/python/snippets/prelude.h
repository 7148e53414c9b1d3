/* What the docs' snippets of C and C++ take for granted. A snippet's statements run in an inner
 * block of `main`, between SNIPPET_START and SNIPPET_END, so they may declare these names again. */
#include <lakesift/lakesift.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static lks_status must(const char *call, lks_status status)
{
    if (status != LKS_OK)
        exit(fprintf(stderr, "%s: %s\n", call, lks_status_name(status)) != 0);
    return status;
}

static int report(const lks_error *error)
{
    return fprintf(stderr, "%s\n", error->message) >= 0;
}

static lks_status sign_in(lks_credentials *credentials, lks_error *error)
{
    lks_status status =
        lks_credentials_set(credentials, "access_key_id", getenv("AWS_ACCESS_KEY_ID"), error);
    return status ? status
                  : lks_credentials_set(credentials, "secret_access_key",
                                        getenv("AWS_SECRET_ACCESS_KEY"), error);
}

static lks_status finish(void *loop)
{
    return LKS_OK;
}

static void consume(struct ArrowArray *rows)
{
    rows->release(rows);
}

#define SNIPPET_START                                                                 \
    lks_error error = {LKS_OK};                                                       \
    lks_table_options options = {0};                                                  \
    lks_table *table;                                                                 \
    lks_registry *registry;                                                           \
    lks_split *given_splits;                                                          \
    struct ArrowArrayStream stream;                                                   \
    size_t count;                                                                     \
    if (lks_table_open(&table, "sales/", NULL, &error) ||                             \
        lks_registry_open(&registry, NULL, &error) ||                                 \
        lks_query_split(lks_query_new(table), NULL, &given_splits, &count, &error) || \
        lks_query_arrow(lks_query_new(table), &stream, &error))                       \
        return report(&error);                                                        \
    lks_query *query = lks_query_new(table);                                          \
    lks_bytes blob = given_splits->blob;                                              \
    lks_rows *rows;                                                                   \
    lks_store *store;                                                                 \
    char *path;                                                                       \
    void *login = NULL;

/* A builder's mistake shows only when its query runs. */
#define SNIPPET_END      \
    uint64_t rows_found; \
    return lks_query_count(query, &rows_found, &error);
