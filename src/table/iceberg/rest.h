/* One table of an Iceberg REST catalog: signing in, and loading it. Thread-safe, as a store that
 * renews the table's credentials may ask while a refresh does. */
#ifndef LKS_TABLE_ICEBERG_REST_H
#define LKS_TABLE_ICEBERG_REST_H

#include "table/table.h"
#include "text/json.h"

typedef struct rest_catalog rest_catalog;

/* Asks the catalog for its configuration. `options->catalog` says where it is. */
lks_status rest_catalog_open(const char *name, const lks_table_options *options, monitor *watch,
                             rest_catalog **result, lks_error *error);

/* Both accept NULL. */
rest_catalog *rest_catalog_retain(rest_catalog *self);
void rest_catalog_release(rest_catalog *self);

bool rest_catalog_is_on_this_machine(const rest_catalog *self);

/* Whether what came from the catalog by HTTPS would cross a network to `endpoint` without it. */
bool rest_catalog_is_safer_than(const rest_catalog *self, const char *endpoint);

/* A zeroed one is empty. */
typedef struct loaded_table {
    text_builder text;
    json_reader reader;
    const json *reply; /* a LoadTableResult, which has `metadata` */
} loaded_table;

/* Free the result even when this fails. */
lks_status rest_catalog_load(rest_catalog *self, monitor *watch, loaded_table *result,
                             lks_error *error);
void loaded_table_free(loaded_table *loaded);

/* Loads the table, and makes the snapshot that its options ask for. */
lks_status rest_catalog_snapshot(lks_table *table, rest_catalog *self, monitor *watch,
                                 snapshot **result, lks_error *error);

#endif
