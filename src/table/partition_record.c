/* The record is a list for partition_types_parse, kept in the name of an empty file, since Polars
 * refuses a folder with any other file that is not Parquet. The name is
 * `partitions-1-GENERATION=LIST`, and what does not fit there is the file's content. */
#include "table/partition.h"

#include "column/names.h"

#include <inttypes.h>
#include <stdlib.h>

#define FORMAT_1 PARTITION_RECORD "1-"
#define CLAIM "first-partitions"
#define LARGEST_RECORD MIB
enum { LONGEST_NAME = 200 };

typedef struct marker {
    const char *path;
    uint64_t generation;
    bool is_empty;
} marker;

/* There are several markers only while a record is replaced. */
typedef struct record_folder {
    const lks_context *context;
    lks_store *store;
    const char *root, *path;
    monitor *watch;
    arena *memory;
    marker *markers;
    size_t count;
    const marker *standing; /* that of the highest generation */
    bool has_claim;
} record_folder;

static lks_status note_marker(void *argument, const char *name, const lks_object_info *info,
                              lks_error *error)
{
    record_folder *folder = argument;
    folder->has_claim |= strcmp(name, CLAIM) == 0;
    if (info->is_folder || strncmp(name, PARTITION_RECORD, strlen(PARTITION_RECORD)) != 0)
        return LKS_OK;
    if (strncmp(name, FORMAT_1, strlen(FORMAT_1)) != 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "its record of partition types was written by a newer lakesift");
    marker found = {path_join(folder->path, name, folder->memory),
                    strtoull(name + strlen(FORMAT_1), NULL, 10), info->size == 0};
    TRY_ALLOC(found.path, error);
    TRY_PUSH(folder->memory, folder->markers, folder->count, found, error);
    return LKS_OK;
}

static lks_status list_markers(record_folder *folder, lks_error *error)
{
    TRY_ALLOC(folder->path = path_join(folder->root, LAKESIFT_FOLDER, folder->memory), error);
    folder->count = 0;
    folder->standing = NULL;
    lks_list_request request = {
        .folder = folder->path, .on_entry = note_marker, .argument = folder};
    lks_status status = store_list(folder->store, &request, folder->watch, error);
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    for (size_t i = 0; i < folder->count; i++) {
        if (!folder->standing || folder->markers[i].generation > folder->standing->generation)
            folder->standing = &folder->markers[i];
    }
    return LKS_OK;
}

/* Parses `start` followed by the content of the file at `path`, unless that is known to be empty.
 */
static lks_status parse_list(const record_folder *folder, const char *start, const char *path,
                             bool is_empty, const field **columns, lks_error *error)
{
    buffer rest = {0};
    size_t size = 0;
    lks_status status = is_empty
                            ? LKS_OK
                            : store_read_all(folder->store, path, NULL, folder->context->memory,
                                             &rest, &size, folder->watch, error);
    const char *text = start;
    if (status == LKS_OK && size > 0)
        text = arena_format(folder->memory, "%s%.*s", start, (int)MIN(size, LARGEST_RECORD),
                            (const char *)rest.data);
    buffer_free(&rest);
    TRY(status);
    TRY_ALLOC(text, error);
    lks_error cause;
    status = partition_types_parse(text, folder->memory, columns, &cause);
    if (status == LKS_OK)
        return LKS_OK;
    status = lks_error_set(error, status == LKS_ERROR_ARGUMENT ? LKS_ERROR_CORRUPT : status,
                           cause.message);
    return store_blame(folder->store, path, status, error);
}

static lks_status read_standing(const record_folder *folder, const field **columns,
                                lks_error *error)
{
    const marker *from = folder->standing;
    *columns = NULL;
    if (!from)
        return LKS_OK;
    const char *name = strrchr(from->path, '/') + 1;
    partition_name parts;
    TRY(partition_name_split((lks_str){name, strlen(name)}, folder->memory, &parts, error));
    return parse_list(folder, parts.key && parts.text.data ? parts.text.data : "?", from->path,
                      from->is_empty, columns, error);
}

lks_status partition_record_read(const lks_context *context, lks_store *store, const char *root,
                                 monitor *watch, arena *memory, const field **columns,
                                 lks_error *error)
{
    record_folder folder = {
        .context = context, .store = store, .root = root, .watch = watch, .memory = memory};
    *columns = NULL;
    TRY(list_markers(&folder, error));
    return read_standing(&folder, columns, error);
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

static lks_status upload_text(lks_store *store, const char *path, const char *text,
                              lks_error *cause)
{
    const lks_store_operations *calls = &store->operations;
    void *upload;
    TRY(calls->create(store->self, path, &upload, cause));
    lks_status status =
        *text ? calls->append(store->self, upload, text, strlen(text), cause) : LKS_OK;
    if (status == LKS_OK)
        return calls->publish(store->self, upload, false, cause);
    calls->discard(store->self, upload);
    return status;
}

/* The name of a marker, or NULL. `*rest` is the part of `list` that it has no room for. */
static const char *name_marker(const record_folder *folder, const char *list, const char **rest)
{
    uint64_t generation = folder->standing ? folder->standing->generation + 1 : 0;
    field key = {.name = arena_format(folder->memory, FORMAT_1 "%" PRIu64, generation),
                 .type = TYPE_STRING};
    for (size_t size = MIN(strlen(list), (size_t)LONGEST_NAME); key.name; size--) {
        text_builder name = {0};
        partition_add_folder_name(
            &name, &key, &(value){.kind = VALUE_BYTES, .bytes = {(const uint8_t *)list, size}});
        bool is_settled = name.failed || (name.size <= LONGEST_NAME && (list[size] & 0xc0) != 0x80);
        const char *path =
            is_settled && !name.failed ? path_join(folder->path, name.data, folder->memory) : NULL;
        text_free(&name);
        *rest = list + size;
        if (is_settled)
            return path;
    }
    return NULL;
}

/* Publishes the next generation, or with `claim` the list under that path, unless it is there. */
static lks_status publish_list(const record_folder *folder, const field *wanted, const char *claim,
                               lks_error *error)
{
    text_builder text = {0};
    char *list;
    add_list(&text, wanted->children, wanted->child_count, ",");
    TRY(text_finish(&text, &list, error));
    lks_error cause = {0};
    const char *rest = list;
    const char *path = claim ? claim : name_marker(folder, list, &rest);
    lks_status status = path ? upload_text(folder->store, path, rest, &cause) : FAIL_MEMORY(&cause);
    free(list);
    if (status == LKS_OK || status == LKS_ERROR_EXISTS)
        return LKS_OK;
    return store_blame(folder->store, folder->path, lks_error_set(error, status, cause.message),
                       error);
}

static lks_status remove_if_there(lks_store *store, const char *path, lks_error *error)
{
    lks_error cause = {0};
    lks_status status = store->operations.remove(store->self, path, &cause);
    if (status == LKS_OK || status == LKS_ERROR_NOT_FOUND)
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

/* The standing marker goes last, so that no older one ever comes back. */
static lks_status replace_record(const record_folder *folder, const field *wanted, lks_error *error)
{
    if (wanted->child_count > 0)
        TRY(publish_list(folder, wanted, NULL, error));
    for (size_t i = 0; i < folder->count; i++) {
        if (&folder->markers[i] != folder->standing)
            TRY(remove_if_there(folder->store, folder->markers[i].path, error));
    }
    return folder->standing ? remove_if_there(folder->store, folder->standing->path, error)
                            : LKS_OK;
}

/* Writers that find no record race to publish their list under one name. Whoever reads that claim
 * turns it into the record, unless there is one by then, so a killed winner blocks nobody. */
static lks_status settle_first_record(record_folder *folder, const field *wanted, const char *claim,
                                      lks_error *error)
{
    const field *claimed = NULL;
    TRY(publish_list(folder, wanted, claim, error));
    lks_status status = parse_list(folder, "", claim, false, &claimed, error);
    bool is_gone = status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CHANGED;
    TRY(is_gone ? LKS_OK : status);
    TRY(list_markers(folder, error));
    if (!folder->standing) {
        TRY(is_gone ? status : publish_list(folder, claimed, NULL, error));
        TRY(list_markers(folder, error));
    }
    return remove_if_there(folder->store, claim, error);
}

static lks_status write_record(record_folder *folder, const field *wanted, bool replace,
                               lks_error *error)
{
    TRY(list_markers(folder, error));
    const char *claim = path_join(folder->path, CLAIM, folder->memory);
    TRY_ALLOC(claim, error);
    if (folder->has_claim && (replace || folder->standing))
        TRY(remove_if_there(folder->store, claim, error));
    if (replace)
        return replace_record(folder, wanted, error);
    if (!folder->standing && wanted->child_count > 0)
        TRY(settle_first_record(folder, wanted, claim, error));
    const field *recorded;
    TRY(read_standing(folder, &recorded, error));
    return recorded ? store_blame(folder->store, folder->root,
                                  check_agreement(recorded, wanted, error), error)
                    : LKS_OK;
}

lks_status partition_record_write(const lks_context *context, lks_store *store, const char *root,
                                  const field *columns, size_t count, bool replace,
                                  lks_error *error)
{
    if (!store->operations.create)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to");
    field wanted = {.children = (field *)columns, .child_count = count};
    arena memory = {0};
    record_folder folder = {.context = context, .store = store, .root = root, .memory = &memory};
    lks_status status = write_record(&folder, &wanted, replace, error);
    arena_free(&memory);
    return status;
}
