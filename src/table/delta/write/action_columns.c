#include "table/delta/write/action_columns.h"

#define LEAF(label, kind)                                 \
    {                                                     \
        .name = (label), .type = (kind), .nullable = true \
    }
#define TEXT(label) LEAF(label, TYPE_STRING)
#define LONG_NUMBER(label) LEAF(label, TYPE_INT64)
#define SOME(label, kind, members, count)                                                  \
    {                                                                                      \
        .name = (label), .type = (kind), .nullable = true, .children = (field *)(members), \
        .child_count = (count)                                                             \
    }
#define GROUP(label, members) SOME(label, TYPE_STRUCT, members, COUNT_OF(members))
#define TEXT_MAP(label) SOME(label, TYPE_MAP, &ENTRY, 1)
#define TEXT_LIST(label) SOME(label, TYPE_LIST, &ELEMENT, 1)

static const field PAIR[] = {{.name = "key", .type = TYPE_STRING}, TEXT("value")};
static const field ENTRY = {
    .name = "key_value", .type = TYPE_STRUCT, .children = (field *)PAIR, .child_count = 2};
static const field ELEMENT = TEXT("element");
static const field DESCRIPTOR[] = {TEXT("storageType"), TEXT("pathOrInlineDv"),
                                   LEAF("offset", TYPE_INT32), LEAF("sizeInBytes", TYPE_INT32),
                                   LONG_NUMBER("cardinality")};
static const field ADD[] = {TEXT("path"),
                            TEXT_MAP("partitionValues"),
                            LONG_NUMBER("size"),
                            LONG_NUMBER("modificationTime"),
                            LEAF("dataChange", TYPE_BOOL),
                            TEXT_MAP("tags"),
                            GROUP("deletionVector", DESCRIPTOR),
                            LONG_NUMBER("baseRowId"),
                            LONG_NUMBER("defaultRowCommitVersion"),
                            TEXT("clusteringProvider"),
                            TEXT("stats")};
static const field REMOVE[] = {TEXT("path"),
                               LONG_NUMBER("deletionTimestamp"),
                               LEAF("dataChange", TYPE_BOOL),
                               LEAF("extendedFileMetadata", TYPE_BOOL),
                               TEXT_MAP("partitionValues"),
                               LONG_NUMBER("size"),
                               GROUP("deletionVector", DESCRIPTOR),
                               LONG_NUMBER("baseRowId"),
                               LONG_NUMBER("defaultRowCommitVersion")};
static const field FORMAT[] = {TEXT("provider"), TEXT_MAP("options")};
static const field METADATA[] = {TEXT("id"),
                                 TEXT("name"),
                                 TEXT("description"),
                                 GROUP("format", FORMAT),
                                 TEXT("schemaString"),
                                 TEXT_LIST("partitionColumns"),
                                 LONG_NUMBER("createdTime"),
                                 TEXT_MAP("configuration")};
static const field PROTOCOL[] = {LEAF("minReaderVersion", TYPE_INT32),
                                 LEAF("minWriterVersion", TYPE_INT32), TEXT_LIST("readerFeatures"),
                                 TEXT_LIST("writerFeatures")};
static const field TRANSACTION[] = {TEXT("appId"), LONG_NUMBER("version"),
                                    LONG_NUMBER("lastUpdated")};
static const field DOMAIN_METADATA[] = {TEXT("domain"), TEXT("configuration"),
                                        LEAF("removed", TYPE_BOOL)};
static const field CHECKPOINT[] = {LONG_NUMBER("version"), TEXT_MAP("tags")};
static const field SIDECAR[] = {TEXT("path"), LONG_NUMBER("sizeInBytes"),
                                LONG_NUMBER("modificationTime"), TEXT_MAP("tags")};

const field ACTION_COLUMNS[ACTION_KIND_COUNT] = {GROUP("add", ADD),
                                                 GROUP("remove", REMOVE),
                                                 GROUP("metaData", METADATA),
                                                 GROUP("protocol", PROTOCOL),
                                                 GROUP("txn", TRANSACTION),
                                                 GROUP("domainMetadata", DOMAIN_METADATA),
                                                 GROUP("checkpointMetadata", CHECKPOINT),
                                                 GROUP("sidecar", SIDECAR)};

const field ADD_WITHOUT_STATISTICS = SOME("add", TYPE_STRUCT, ADD, COUNT_OF(ADD) - 1);

action_kind action_kind_of(lks_str name)
{
    action_kind kind = 0;
    while (kind < ACTION_KIND_COUNT && !str_is(name, ACTION_COLUMNS[kind].name))
        kind++;
    return kind;
}

bool type_has_logged_bounds(type_id type)
{
    return type_is_signed(type) || type_is_float(type) || type == TYPE_DECIMAL128 ||
           type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_STRING;
}

typedef enum { MIRROR_BOUNDS, MIRROR_COUNTS, MIRROR_PARTITIONS } mirror_kind;

/* Adds to `into` a struct in the shape of `parent`, by stored names, unless it would be empty. */
static lks_status add_mirror(field *into, const char *name, const field *parent, mirror_kind kind,
                             arena *memory, lks_error *error)
{
    field mirror = LEAF(name, TYPE_STRUCT);
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *column = &parent->children[i];
        field leaf = {field_stored_name(column),      column->type,           .nullable = true,
                      .precision = column->precision, .scale = column->scale, .unit = column->unit,
                      .timezone = column->timezone};
        if ((column->origin == ORIGIN_PARTITION) != (kind == MIRROR_PARTITIONS))
            continue;
        if (column->type == TYPE_STRUCT && !column->is_variant)
            TRY(add_mirror(&mirror, leaf.name, column, kind, memory, error));
        else if (kind == MIRROR_COUNTS)
            TRY_PUSH(memory, mirror.children, mirror.child_count, (field)LONG_NUMBER(leaf.name),
                     error);
        else if (kind == MIRROR_PARTITIONS || type_has_logged_bounds(column->type))
            TRY_PUSH(memory, mirror.children, mirror.child_count, leaf, error);
    }
    if (mirror.child_count > 0)
        TRY_PUSH(memory, into->children, into->child_count, mirror, error);
    return LKS_OK;
}

lks_status action_column_of_typed_add(const table_definition *definition, bool has_json,
                                      arena *memory, field *add, lks_error *error)
{
    *add = (field)LEAF("add", TYPE_STRUCT);
    for (size_t i = 0; i < COUNT_OF(ADD) - !has_json; i++)
        TRY_PUSH(memory, add->children, add->child_count, ADD[i], error);
    field typed = LEAF("stats_parsed", TYPE_STRUCT);
    TRY_PUSH(memory, typed.children, typed.child_count, (field)LONG_NUMBER("numRecords"), error);
    if (definition) {
        const field *schema = definition->schema;
        TRY(add_mirror(&typed, "minValues", schema, MIRROR_BOUNDS, memory, error));
        TRY(add_mirror(&typed, "maxValues", schema, MIRROR_BOUNDS, memory, error));
        TRY(add_mirror(&typed, "nullCount", schema, MIRROR_COUNTS, memory, error));
        TRY_PUSH(memory, typed.children, typed.child_count, (field)LEAF("tightBounds", TYPE_BOOL),
                 error);
        TRY(add_mirror(add, "partitionValues_parsed", schema, MIRROR_PARTITIONS, memory, error));
    }
    TRY_PUSH(memory, add->children, add->child_count, typed, error);
    return LKS_OK;
}
