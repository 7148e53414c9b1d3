#include "index/segment.h"

#include "table/partition.h"

#include <stdlib.h>

#define MAGIC "lakesift index "
#define MAGIC_1 MAGIC "1"

/* The list of files starts with this, and then has its `segment_file`s. */
typedef struct list_header {
    char magic[16];
    digest checksum; /* of all that follows it */
    digest column;
    digest values; /* their object's size and version */
} list_header;

_Static_assert(sizeof(list_header) == SEGMENT_HEADER_SIZE && sizeof(segment_file) == 40,
               "these are stored");

static digest digest_of_object(const lks_object_info *info)
{
    return digest_add_text(digest_add((digest){0}, &info->size, sizeof info->size), info->version);
}

static digest checksum_of(const list_header *header, const segment_file *files, size_t count)
{
    digest sum = digest_add((digest){0}, &header->column, sizeof header->column);
    sum = digest_add(sum, &header->values, sizeof header->values);
    return digest_add(sum, files, count * sizeof *files);
}

static void destroy_segment(shared *head)
{
    segment *part = CONTAINER_OF(head, segment, head);
    buffer_free(&part->bytes);
    arena_free(&part->memory);
    free(part);
}

static lks_status parse_list(segment *part, size_t size, const folder_entry *values,
                             lks_error *error)
{
    const list_header *header = (const list_header *)part->bytes.data;
    if (size >= sizeof header->magic && memcmp(header->magic, MAGIC, strlen(MAGIC)) == 0 &&
        memcmp(header->magic, MAGIC_1, sizeof header->magic) != 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "its format is unknown to this lakesift");
    if (size < sizeof *header || (size - sizeof *header) % sizeof *part->files != 0 ||
        memcmp(header->magic, MAGIC_1, sizeof header->magic) != 0)
        return FAIL(error, LKS_ERROR_CORRUPT, "it is damaged");
    part->column = header->column;
    part->files = (const segment_file *)(header + 1);
    part->file_count = (size - sizeof *header) / sizeof *part->files;
    bool sound =
        digests_equal(header->checksum, checksum_of(header, part->files, part->file_count));
    for (size_t i = 0; sound && i < part->file_count; i++)
        sound = part->files[i].number < part->file_count &&
                !ADD_OVERFLOWS(part->rows, part->files[i].rows, &part->rows);
    if (!sound)
        return FAIL(error, LKS_ERROR_CORRUPT, "it is damaged");
    if (!digests_equal(header->values, digest_of_object(&values->info)))
        return FAIL(error, LKS_ERROR_CORRUPT, "its values are damaged, or were copied here");
    return LKS_OK;
}

static lks_status read_segment(const index_scope *scope, const index_folder *folder,
                               const folder_entry *entry, const folder_entry *values, segment *part,
                               lks_error *error)
{
    const char *path = path_join(folder->path, entry->name, &part->memory);
    part->values = (scan_file){.path = path_join(folder->path, values->name, &part->memory),
                               .size = values->info.size,
                               .version = arena_string(&part->memory, values->info.version),
                               .row_count = COUNT_UNKNOWN};
    if (!path || !part->values.path || !part->values.version)
        return FAIL_MEMORY(error);
    size_t size;
    TRY(store_read_all(folder->store, path, &entry->info, scope->table->source.context->memory,
                       &part->bytes, &size, scope->watch, error));
    return store_blame(folder->store, path, parse_list(part, size, values, error), error);
}

lks_status segment_load(const index_scope *scope, const index_folder *folder,
                        const folder_entry *entry, segment **result, lks_error *error)
{
    const folder_entry *values = index_folder_partner(folder, entry, VALUES_SUFFIX);
    if (!values)
        return FAIL(error, LKS_ERROR_CORRUPT, "%s: its values are missing", entry->name);
    segment_tag own = segment_tag_of(scope);
    const char *tag = strchr(entry->name, '_');
    if (strncmp(tag ? tag : "", own.text, strlen(own.text)) != 0)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "%s: it may be of an earlier table in this place; store the index again",
                    entry->name);
    digest name = digest_add_text(digest_of_object(&entry->info), entry->name);
    name = digest_add_text(name, values->info.version);
    shared *cached = index_item_get(scope, ITEM_SEGMENT, name);
    if (cached) {
        *result = CONTAINER_OF(cached, segment, head);
        return LKS_OK;
    }
    segment *part = calloc(1, sizeof *part);
    TRY_ALLOC(part, error);
    shared_init(&part->head, destroy_segment);
    lks_status status = read_segment(scope, folder, entry, values, part, error);
    if (status != LKS_OK) {
        shared_release(&part->head);
        return status;
    }
    index_item_put(scope, ITEM_SEGMENT, name, &part->head,
                   part->bytes.capacity + part->memory.size);
    *result = part;
    return LKS_OK;
}

static int compare_files(const void *first, const void *second)
{
    digest a = ((const segment_file *)first)->identity,
           b = ((const segment_file *)second)->identity;
    if (a.high != b.high)
        return a.high < b.high ? -1 : 1;
    return (a.low > b.low) - (a.low < b.low);
}

const segment_file *segment_find_file(const segment *part, digest identity)
{
    return bsearch(&(segment_file){.identity = identity}, part->files, part->file_count,
                   sizeof *part->files, compare_files);
}

lks_status segment_publish(lks_store *store, const char *path, const store_access *access,
                           digest column, const lks_object_info *values, segment_file *files,
                           size_t count, lks_error *error)
{
    qsort(files, count, sizeof *files, compare_files);
    list_header header = {.column = column, .values = digest_of_object(values)};
    memcpy(header.magic, MAGIC_1, sizeof header.magic);
    header.checksum = checksum_of(&header, files, count);

    size_t size = sizeof header + count * sizeof *files;
    uint8_t *list = malloc(size);
    TRY_ALLOC(list, error);
    memcpy(list, &header, sizeof header);
    memcpy(list + sizeof header, files, count * sizeof *files);
    lks_status status = store_write_all(store, path, (lks_bytes){list, size}, false, access, error);
    free(list);
    return status;
}

void segment_fields(const field *column, field fields[SEGMENT_COLUMNS])
{
    fields[SEGMENT_VALUE] = (field){"value",
                                    column->type,
                                    true,
                                    .precision = column->precision,
                                    .scale = column->scale,
                                    .byte_width = column->byte_width,
                                    .unit = column->unit,
                                    .timezone = column->timezone};
    fields[SEGMENT_FILE] = (field){.name = "file", .type = TYPE_UINT32};
    fields[SEGMENT_ROW] = (field){.name = "row", .type = TYPE_UINT64};
}

static lks_status add_segment(segment_list *list, const index_scope *scope,
                              const folder_entry *entry, lks_error *error)
{
    segment **items = arena_grow(scope->memory, (void *)list->items, list->count, sizeof(void *));
    TRY_ALLOC(items, error);
    list->items = items;
    lks_error cause;
    lks_status status = segment_load(scope, list->folder, entry, &items[list->count], &cause);
    if (status != LKS_OK)
        return ignore_stored_index(scope, status, &cause, error);
    segment *added = items[list->count];
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(items[i]->values.path, added->values.path) == 0) {
            shared_release(&added->head);
            return LKS_OK;
        }
    }
    list->count++;
    return LKS_OK;
}

lks_status segment_list_add(segment_list *list, const index_scope *scope,
                            const segment_prefix *prefix, lks_error *error)
{
    for (size_t i = 0; i < list->folder->count; i++) {
        if (entry_is_named(&list->folder->entries[i], prefix, FILES_SUFFIX))
            TRY(add_segment(list, scope, &list->folder->entries[i], error));
    }
    return LKS_OK;
}

void segment_list_release(segment_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        shared_release(&list->items[i]->head);
    if (list->folder)
        shared_release(&list->folder->head);
    *list = (segment_list){0};
}
