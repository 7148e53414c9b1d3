#include "table/iceberg/avro_records.h"

#include "base/arena_cleanup.h"

#include <avro.h>
#include <avro/consumer.h>
#include <errno.h>
#include <stdio.h>

enum {
    MAX_DEPTH = 32,
    MAX_NODES = 16384,
    STEPS_PER_BYTE = 16 /* only nulls and empty records take no room, and could go on for ever */
};

static const record_field NO_FIELD = {NO_FIELD_ID, NO_FIELD_ID, false};

/* One type of the schema, as Avro C visits it. */
typedef struct type_node {
    avro_consumer_t consumer;
    record_field owner;
    struct type_node **children;
    size_t child_count;
    size_t fixed_size;
    bool has_length; /* strings and bytes */
    /* While the schema is built, later types may refer to this one. */
    lks_str name;
    const json *definition;
    struct type_node *older;
} type_node;

typedef struct decoding {
    record_decoder *decoder;
    avro_reader_t input;
    const record_visitor *visitor;
    size_t size, steps_left, item;
    lks_status status; /* of the visitor */
    lks_error *error;
} decoding;

static type_node *node_of(avro_consumer_t *consumer)
{
    return CONTAINER_OF(consumer, type_node, consumer);
}

static int emit(avro_consumer_t *consumer, decoding *run, const value *scalar)
{
    run->status = run->visitor->on_value(run->visitor->argument, &node_of(consumer)->owner,
                                         run->item, scalar, run->error);
    return run->status == LKS_OK ? 0 : ECANCELED;
}

static int on_long(avro_consumer_t *consumer, int64_t number, void *run)
{
    value scalar;
    scalar.kind = VALUE_INTEGER;
    scalar.integer = number;
    return emit(consumer, run, &scalar);
}

static int on_int(avro_consumer_t *consumer, int32_t number, void *run)
{
    return on_long(consumer, number, run);
}

static int on_boolean(avro_consumer_t *consumer, int truth, void *run)
{
    return on_long(consumer, truth != 0, run);
}

static int on_double(avro_consumer_t *consumer, double real, void *run)
{
    return emit(consumer, run, &(value){.kind = VALUE_REAL, .real = real});
}

static int on_float(avro_consumer_t *consumer, float real, void *run)
{
    return on_double(consumer, real, run);
}

static int on_length(avro_consumer_t *consumer, int64_t length, void *argument)
{
    decoding *run = argument;
    uint8_t *bytes = run->decoder->bytes.data;
    if ((uint64_t)length > run->size || avro_read(run->input, bytes, length) != 0)
        return EILSEQ;
    value scalar;
    scalar.kind = VALUE_BYTES;
    scalar.bytes = (lks_bytes){bytes, (size_t)length};
    return emit(consumer, run, &scalar);
}

static int on_ignored_length(avro_consumer_t *consumer, int64_t length, void *argument)
{
    (void)consumer;
    const decoding *run = argument;
    return (uint64_t)length > run->size || avro_skip(run->input, length) != 0 ? EILSEQ : 0;
}

static int on_fixed(avro_consumer_t *consumer, void *run)
{
    return on_length(consumer, (int64_t)node_of(consumer)->fixed_size, run);
}

static int on_child(avro_consumer_t *consumer, unsigned place, avro_consumer_t **child,
                    void **child_run, void *argument)
{
    decoding *run = *child_run = argument;
    const type_node *node = node_of(consumer);
    if (place >= node->child_count || run->steps_left-- == 0)
        return EILSEQ;
    *child = &node->children[place]->consumer;
    return 0;
}

static int on_element(avro_consumer_t *consumer, unsigned place, avro_consumer_t **child,
                      void **child_run, void *run)
{
    ((decoding *)run)->item = place;
    return on_child(consumer, 0, child, child_run, run);
}

typedef struct schema_builder {
    record_decoder *decoder;
    size_t node_count, depth;
    lks_error *error;
} schema_builder;

static lks_status fail_schema(const schema_builder *builder)
{
    return FAIL(builder->error, LKS_ERROR_CORRUPT, "its Avro schema is damaged");
}

static void release_schema(void *schema)
{
    avro_schema_decref(schema);
}

/* Takes over `schema`. */
static lks_status set_schema(schema_builder *builder, type_node *node, avro_schema_t schema)
{
    TRY_ALLOC(node->consumer.schema = schema, builder->error);
    if (arena_add_cleanup(&builder->decoder->memory, release_schema, schema))
        return LKS_OK;
    release_schema(schema);
    return FAIL_MEMORY(builder->error);
}

static lks_status build_type(schema_builder *builder, const json *type, record_field owner,
                             type_node *node);

static lks_status new_node(schema_builder *builder, const json *type, record_field owner,
                           type_node **result)
{
    record_decoder *decoder = builder->decoder;
    if (++builder->node_count > MAX_NODES)
        return FAIL(builder->error, LKS_ERROR_LIMIT, "its Avro schema has more than %d types",
                    MAX_NODES);
    type_node *node = *result = ARENA_NEW(&decoder->memory, type_node, 1);
    TRY_ALLOC(node, builder->error);
    node->consumer = (avro_consumer_t){.boolean_value = on_boolean,
                                       .double_value = on_double,
                                       .float_value = on_float,
                                       .int_value = on_int,
                                       .long_value = on_long,
                                       .array_element = on_element,
                                       .record_field = on_child,
                                       .union_branch = on_child};
    node->older = decoder->newest;
    decoder->newest = node;
    return build_type(builder, type, owner, node);
}

static lks_status add_child(schema_builder *builder, const json *type, record_field owner,
                            type_node *parent)
{
    type_node *child = NULL;
    TRY(new_node(builder, type, owner, &child));
    TRY_PUSH(&builder->decoder->memory, parent->children, parent->child_count, child,
             builder->error);
    return LKS_OK;
}

static lks_status add_field(schema_builder *builder, const json *type, record_field owner,
                            type_node *record)
{
    TRY(add_child(builder, type, owner, record));
    char name[24];
    (void)snprintf(name, sizeof name, "f%zu", record->child_count);
    avro_schema_t schema = record->children[record->child_count - 1]->consumer.schema;
    return avro_schema_record_field_append(record->consumer.schema, name, schema) == 0
               ? LKS_OK
               : FAIL_MEMORY(builder->error);
}

static lks_status build_record(schema_builder *builder, const json *type, type_node *node)
{
    TRY(set_schema(builder, node, avro_schema_record("record", NULL)));
    for (const json *member = json_first(json_get(type, "fields")); member; member = member->next) {
        int64_t id = NO_FIELD_ID;
        if (json_to_integer(json_get(member, "field-id"), &id) && (id < 0 || id > INT32_MAX))
            return fail_schema(builder);
        record_field owner = {(int32_t)id, .parent_id = node->owner.id};
        TRY(add_field(builder, json_get(member, "type"), owner, node));
    }
    return LKS_OK;
}

/* A map is encoded as a list of records. No field that we read is one, so its entries get no id. */
static lks_status build_map(schema_builder *builder, const json *type, type_node *node)
{
    static const json EMPTY_RECORD = {JSON_STRING, .text = {"record", sizeof "record" - 1}};
    static const json KEY = {JSON_STRING, .text = {"string", sizeof "string" - 1}};
    TRY(add_child(builder, &EMPTY_RECORD, NO_FIELD, node));
    type_node *entry = node->children[0];
    TRY(add_field(builder, &KEY, NO_FIELD, entry));
    TRY(add_field(builder, json_get(type, "values"), NO_FIELD, entry));
    return set_schema(builder, node, avro_schema_array(entry->consumer.schema));
}

static avro_schema_t primitive_schema(lks_str name)
{
    static const struct {
        const char *name;
        avro_schema_t (*make)(void);
    } PRIMITIVES[] = {{"null", avro_schema_null},   {"boolean", avro_schema_boolean},
                      {"int", avro_schema_int},     {"enum", avro_schema_int},
                      {"long", avro_schema_long},   {"string", avro_schema_long},
                      {"bytes", avro_schema_long},  {"fixed", avro_schema_null},
                      {"float", avro_schema_float}, {"double", avro_schema_double}};
    for (size_t i = 0; i < COUNT_OF(PRIMITIVES); i++) {
        if (str_is(name, PRIMITIVES[i].name))
            return PRIMITIVES[i].make();
    }
    return NULL;
}

static lks_str without_namespace(lks_str name)
{
    size_t start = name.size;
    while (start > 0 && name.data[start - 1] != '.')
        start--;
    return start ? (lks_str){name.data + start, name.size - start} : name;
}

static lks_status build_reference(schema_builder *builder, lks_str name, type_node *node)
{
    name = without_namespace(name);
    for (const type_node *at = builder->decoder->newest; at && name.size > 0; at = at->older) {
        if (str_equal(at->name, name))
            return build_type(builder, at->definition, node->owner, node);
    }
    return fail_schema(builder);
}

static lks_status build_named(schema_builder *builder, const json *type, lks_str kind,
                              type_node *node)
{
    if (str_is(kind, "record"))
        return build_record(builder, type, node);
    if (str_is(kind, "map"))
        return build_map(builder, type, node);
    if (str_is(kind, "array")) {
        TRY(add_child(builder, json_get(type, "items"), node->owner, node));
        return set_schema(builder, node, avro_schema_array(node->children[0]->consumer.schema));
    }
    avro_schema_t primitive = primitive_schema(kind);
    if (!primitive)
        return build_reference(builder, kind, node);
    TRY(set_schema(builder, node, primitive));
    node->owner.is_int32 = str_is(kind, "int");
    node->has_length = str_is(kind, "string") || str_is(kind, "bytes");
    if (node->has_length)
        node->consumer.long_value = on_length;
    if (!str_is(kind, "fixed"))
        return LKS_OK;
    int64_t size = -1;
    json_to_integer(json_get(type, "size"), &size);
    node->consumer.null_value = on_fixed;
    node->fixed_size = (size_t)size;
    return size < 0 ? fail_schema(builder) : LKS_OK;
}

static lks_status build_type(schema_builder *builder, const json *type, record_field owner,
                             type_node *node)
{
    if (!type || ++builder->depth > MAX_DEPTH)
        return fail_schema(builder);
    node->owner = owner;
    const json *kind = type->kind == JSON_OBJECT ? json_get(type, "type") : type;
    if (kind && kind->kind == JSON_STRING) {
        TRY(build_named(builder, type, kind->text, node));
    } else if (type->kind == JSON_ARRAY) {
        TRY(set_schema(builder, node, avro_schema_union()));
        for (const json *branch = type->first; branch; branch = branch->next)
            TRY(add_child(builder, branch, owner, node));
    } else {
        TRY(build_type(builder, kind == type ? NULL : kind, owner, node));
    }
    node->name = without_namespace(json_get_string(type, "name"));
    node->definition = type;
    builder->depth--;
    return LKS_OK;
}

void record_decoder_free(record_decoder *self)
{
    arena_free(&self->memory);
    buffer_free(&self->bytes);
}

lks_status record_decoder_use(record_decoder *self, lks_str schema, lks_error *error)
{
    if (self->root && str_equal(schema, self->schema_text))
        return LKS_OK;
    arena_reset(&self->memory);
    self->root = self->newest = NULL;
    self->schema_text = (lks_str){arena_copy(&self->memory, schema.data, schema.size), schema.size};
    TRY_ALLOC(self->schema_text.data, error);
    json_reader reader = {0};
    const json *type = NULL;
    type_node *root = NULL;
    lks_status status = json_parse(&reader, self->schema_text, NULL, &type, error);
    if (status == LKS_OK)
        status = new_node(&(schema_builder){self, .error = error}, type, NO_FIELD, &root);
    json_reader_free(&reader);
    self->root = status == LKS_OK ? root : NULL;
    return status;
}

bool record_decoder_has_field(const record_decoder *self, int32_t parent_id, int32_t id)
{
    const type_node *at = self->newest;
    while (at && (at->owner.id != id || at->owner.parent_id != parent_id))
        at = at->older;
    return at != NULL;
}

void record_decoder_ignore(record_decoder *self, field_test is_unwanted, const void *argument)
{
    for (type_node *at = self->newest; at; at = at->older) {
        bool ignores = is_unwanted(argument, &at->owner);
        at->consumer.int_value = ignores ? NULL : on_int;
        if (at->has_length)
            at->consumer.long_value = ignores ? on_ignored_length : on_length;
        else
            at->consumer.long_value = ignores ? NULL : on_long;
    }
}

/* Avro C does not say how far it has read, so a mark after the block shows that. */
static lks_status decode_all(decoding *run, size_t count, const char *mark)
{
    const record_visitor *visitor = run->visitor;
    size_t done = 0;
    for (; done < count && run->steps_left-- > 0; done++) {
        if (avro_consume_binary(run->input, &run->decoder->root->consumer, run) != 0)
            break;
        TRY(visitor->on_record_end(visitor->argument, run->error));
    }
    TRY(run->status);
    char next[AVRO_SYNC_SIZE];
    if (done < count || avro_read(run->input, next, sizeof next) != 0 ||
        memcmp(next, mark, sizeof next) != 0)
        return FAIL(run->error, LKS_ERROR_CORRUPT, "its Avro records are damaged");
    return LKS_OK;
}

lks_status record_decoder_run(record_decoder *self, uint8_t *block, size_t size, size_t count,
                              const record_visitor *visitor, lks_error *error)
{
    static const char MARK[AVRO_SYNC_SIZE] = "\xff\xfe end of block\xfd";
    memcpy(block + size, MARK, sizeof MARK);
    TRY(buffer_reserve(&self->bytes, self->pool, size, 0, error));
    avro_reader_t input = avro_reader_memory((const char *)block, (int64_t)(size + sizeof MARK));
    TRY_ALLOC(input, error);
    decoding run = {self, input, visitor, size, STEPS_PER_BYTE * size, .error = error};
    lks_status status = decode_all(&run, count, MARK);
    avro_reader_free(input);
    return status;
}
