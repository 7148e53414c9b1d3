/* The record is text: a heading with its version, then a list for partition_types_parse. It is only
 * ever published whole. */
#include "table/partition.h"

#include "column/names.h"

#define HEADING "lakesift partitions "
#define HEADING_1 HEADING "1"
#define LARGEST_RECORD MIB

static lks_status parse_record(const char *text, arena *memory, const field **columns,
                               lks_error *error)
{
    size_t heading_size = strcspn(text, "\r\n");
    if (strncmp(text, HEADING, strlen(HEADING)) != 0)
        return FAIL(error, LKS_ERROR_CORRUPT, "it is not a record of partition types");
    if (heading_size != strlen(HEADING_1) || strncmp(text, HEADING_1, heading_size) != 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "it was written by a newer lakesift");
    lks_status status = partition_types_parse(text + heading_size, memory, columns, error);
    if (status != LKS_ERROR_ARGUMENT)
        return status;
    if (error)
        error->status = LKS_ERROR_CORRUPT;
    return LKS_ERROR_CORRUPT;
}

lks_status partition_record_read(const lks_context *context, lks_store *store, const char *root,
                                 arena *memory, const field **columns, lks_error *error)
{
    const char *path = path_join(root, PARTITION_RECORD, memory);
    TRY_ALLOC(path, error);
    *columns = NULL;
    buffer bytes = {0};
    size_t size = 0;
    lks_status status =
        store_read_all(store, path, NULL, context->memory, &bytes, &size, NULL, error);
    const char *text =
        status == LKS_OK ? arena_copy(memory, bytes.data, MIN(size, LARGEST_RECORD)) : NULL;
    buffer_free(&bytes);
    if (status != LKS_OK)
        return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
    TRY_ALLOC(text, error);
    return store_blame(store, path, parse_record(text, memory, columns, error), error);
}

static void add_list(text_builder *text, const field *columns, size_t count, const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        text_format(text, "%s\"", i > 0 ? separator : "");
        for (const char *at = columns[i].name; *at; at++)
            text_add(text, *at == '"' ? "\"\"" : at, 1 + (*at == '"'));
        text_add_string(text, "\":");
        field_add_type_name(text, &columns[i]);
    }
}

static lks_status upload_text(lks_store *store, const char *path, const text_builder *text,
                              bool replace, lks_error *cause)
{
    const lks_store_operations *calls = &store->operations;
    void *upload;
    if (text->failed)
        return FAIL_MEMORY(cause);
    TRY(calls->create(store->self, path, &upload, cause));
    lks_status status = calls->append(store->self, upload, text->data, text->size, cause);
    if (status == LKS_OK)
        return calls->publish(store->self, upload, replace, cause);
    calls->discard(store->self, upload);
    return status;
}

static lks_status publish_record(lks_store *store, const char *path, const field *wanted,
                                 bool replace, lks_error *error)
{
    lks_error cause = {0};
    lks_status status;
    if (wanted->child_count == 0) {
        status = store->operations.remove(store->self, path, &cause);
        status = status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
    } else {
        text_builder text = {0};
        text_add_string(&text, HEADING_1 "\n");
        add_list(&text, wanted->children, wanted->child_count, ",\n");
        text_add_string(&text, "\n");
        status = upload_text(store, path, &text, replace, &cause);
        text_free(&text);
    }
    if (status == LKS_OK)
        return LKS_OK;
    return store_blame(store, path, lks_error_set(error, status, cause.message), error);
}

static lks_status check_agreement(const field *recorded, const field *wanted, lks_error *error)
{
    bool agrees = recorded->child_count == wanted->child_count;
    for (size_t i = 0; agrees && i < wanted->child_count; i++) {
        agrees = names_match_any_case(recorded->children[i].name, wanted->children[i].name) &&
                 field_same_type(&recorded->children[i], &wanted->children[i]);
    }
    if (agrees)
        return LKS_OK;
    text_builder text = {0};
    add_list(&text, recorded->children, recorded->child_count, ", ");
    text_add_string(&text,
                    wanted->child_count > 0 ? ", but these rows by " : ", unlike these rows");
    add_list(&text, wanted->children, wanted->child_count, ", ");
    error_format(error, LKS_ERROR_SCHEMA, "the table is partitioned by %s", text_view(&text));
    text_free(&text);
    return LKS_ERROR_SCHEMA;
}

static lks_status write_record(const lks_context *context, lks_store *store, const char *root,
                               const field *wanted, bool replace, arena *memory, lks_error *error)
{
    const char *path = path_join(root, PARTITION_RECORD, memory);
    TRY_ALLOC(path, error);
    if (replace)
        return publish_record(store, path, wanted, true, error);
    const field *recorded;
    TRY(partition_record_read(context, store, root, memory, &recorded, error));
    if (!recorded && wanted->child_count > 0) {
        lks_status status = publish_record(store, path, wanted, false, error);
        if (status != LKS_ERROR_EXISTS)
            return status;
        TRY(partition_record_read(context, store, root, memory, &recorded, error));
    }
    if (!recorded)
        return LKS_OK;
    return store_blame(store, root, check_agreement(recorded, wanted, error), error);
}

lks_status partition_record_write(const lks_context *context, lks_store *store, const char *root,
                                  const field *columns, size_t count, bool replace,
                                  lks_error *error)
{
    if (!store->operations.create)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to");
    field wanted = {.children = (field *)columns, .child_count = count};
    arena memory = {0};
    lks_status status = write_record(context, store, root, &wanted, replace, &memory, error);
    arena_free(&memory);
    return status;
}
