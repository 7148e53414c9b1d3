/* Avro records as a stream of values, each known by Iceberg's field id.
 *
 * Avro C decodes them. Its own schema parser drops field ids, and refuses names that Java writes,
 * so its schema is built here from the JSON. Strings and bytes are described to it as their length,
 * and then read into our buffer: otherwise it would allocate whatever size a damaged file claims,
 * and leak that. */
#ifndef LKS_TABLE_ICEBERG_AVRO_RECORDS_H
#define LKS_TABLE_ICEBERG_AVRO_RECORDS_H

#include "column/vector.h"
#include "text/json.h"

enum { NO_FIELD_ID = -1, AVRO_SYNC_SIZE = 16 };

/* The field that a value belongs to. The elements of a list of scalars have the list's. */
typedef struct record_field {
    int32_t id, parent_id;
    bool is_int32;
} record_field;

typedef struct record_visitor {
    /* For each scalar that is not null, in the file's order. `item` is its place in the innermost
     * list. Bytes last for the call. */
    lks_status (*on_value)(void *argument, const record_field *owner, size_t item,
                           const value *scalar, lks_error *error);
    lks_status (*on_record_end)(void *argument, lks_error *error);
    void *argument;
} record_visitor;

/* One thread's working memory. Zero it, then set the pool. */
typedef struct record_decoder {
    memory_pool *pool;
    arena memory;
    lks_str schema_text;
    struct type_node *root, *newest;
    buffer bytes;
} record_decoder;

void record_decoder_free(record_decoder *self);

/* Costs little if the schema is the same as last time. */
lks_status record_decoder_use(record_decoder *self, lks_str schema, lks_error *error);

bool record_decoder_has_field(const record_decoder *self, int32_t parent_id, int32_t id);

typedef bool (*field_test)(const void *argument, const record_field *owner);

/* Until this is called again, the visitor need not be given the values of those fields. */
void record_decoder_ignore(record_decoder *self, field_test is_unwanted, const void *argument);

/* Visits `count` records, which must fill `block` exactly. It has slack, which this writes to. */
lks_status record_decoder_run(record_decoder *self, uint8_t *block, size_t size, size_t count,
                              const record_visitor *visitor, lks_error *error);

#endif
