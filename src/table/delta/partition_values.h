/* A file's partition values as one text, so that equal ones are stored and parsed once. */
#ifndef LKS_TABLE_DELTA_PARTITION_VALUES_H
#define LKS_TABLE_DELTA_PARTITION_VALUES_H

#include "table/delta/definition.h"
#include "table/listed/listed.h"
#include "text/time_zone.h"

/* Adds one column's value as the log spells it. An empty one is null. */
void partition_text_add(text_builder *text, lks_str key, lks_str spelled);

/* value_parse, for which an instant that names no zone is in `zone`, or with NULL in UTC. */
lks_status parse_logged_value(const field *column, lks_str text, const time_zone *zone,
                              arena *memory, value *result, lks_error *error);

/* Sets the layer's `partition_values`, for the partitions of the files that it holds. */
lks_status partition_values_parse(file_layer *layer, const table_definition *definition,
                                  const time_zone *zone, arena *memory, lks_error *error);

#endif
