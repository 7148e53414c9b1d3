/* A deletion vector in a Puffin file. Its manifest entry says where it is, so the file's footer is
 * not read. */
#include "table/iceberg/delete_files.h"
#include "table/listed/roaring.h"

#include <libdeflate.h>

enum { SIZE_FIELD = 4, CHECKSUM_FIELD = 4 };

static lks_status read_vector(const store_object *file, const manifest_entry *entry,
                              memory_pool *pool, buffer *blob, arena *scratch, monitor *watch,
                              row_ranges *rows, lks_error *error)
{
    uint64_t offset = (uint64_t)entry->deletes->offset, size = (uint64_t)entry->deletes->size;
    if (size < SIZE_FIELD + CHECKSUM_FIELD || offset > file->info.size ||
        size > file->info.size - offset)
        return FAIL(error, LKS_ERROR_CORRUPT, "a deletion vector lies outside it; it is cut short");
    TRY(buffer_reserve(blob, pool, size, 0, error));
    TRY(store_object_read(file, &(lks_range){offset, size, blob->data}, 1, watch, error));
    lks_bytes bitmap = {blob->data + SIZE_FIELD, size - SIZE_FIELD - CHECKSUM_FIELD};
    if (__builtin_bswap32(load_u32(blob->data)) != bitmap.size ||
        __builtin_bswap32(load_u32(bitmap.data + bitmap.size)) !=
            libdeflate_crc32(0, bitmap.data, bitmap.size))
        return FAIL(error, LKS_ERROR_CORRUPT, "a deletion vector in it fails its checksum");
    return roaring_decode(bitmap, (uint64_t)entry->row_count, scratch, rows, error);
}

static lks_status load(const iceberg_snapshot *table, const manifest_entry *entry, arena *scratch,
                       monitor *watch, row_ranges *rows, lks_error *error)
{
    lks_store *store = table->location.store;
    const char *path = NULL;
    store_object file;
    buffer blob = {0};
    TRY(manifest_entry_locate(table, entry, scratch, &path, error));
    TRY(store_object_open(&file, store, path, &(lks_object_info){.size = entry->size}, watch,
                          error));
    lks_status status = read_vector(&file, entry, table->state.source.context->memory, &blob,
                                    scratch, watch, rows, error);
    store_object_close(&file);
    buffer_free(&blob);
    return store_blame(store, path, status, error);
}

lks_status puffin_add_rows(const delete_reader *reader, const manifest_entry *entry, arena *memory,
                           monitor *watch, row_ranges *rows, lks_error *error)
{
    arena scratch = {0};
    row_ranges own = {0};
    lks_status status = load(reader->table, entry, &scratch, watch, &own, error);
    if (status == LKS_OK)
        status = row_ranges_append_all(rows, &own, memory, error);
    arena_free(&scratch);
    return status;
}
