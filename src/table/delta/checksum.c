#include "table/delta/checksum.h"

#include <inttypes.h>

static const char *const KEYS[TOTAL_COUNT] = {"numFiles", "tableSizeBytes", "numDeletedRecordsOpt"};
static const char *const UNITS[TOTAL_COUNT] = {"files", "bytes", "deleted rows"};

void checksum_read(const lks_table *table, monitor *watch, version_checksum *checksum)
{
    if (checksum->file)
        log_read_numbers(table, checksum->file->path, &checksum->file->info, KEYS, TOTAL_COUNT,
                         watch, checksum->totals);
}

static void add_layer(const file_layer *layer, uint64_t totals[TOTAL_COUNT])
{
    for (size_t i = 0; layer->files && i < layer->files->count; i++) {
        if (!layer_holds(layer, i))
            continue;
        const listed_file *file = file_set_at(layer->files, i);
        totals[TOTAL_FILES]++;
        totals[TOTAL_BYTES] += file->size;
        totals[TOTAL_DELETED_ROWS] += file->deleted ? file->deleted->count : 0;
    }
}

void checksum_add_up(const file_layer *layers, uint64_t totals[TOTAL_COUNT])
{
    memset(totals, 0, TOTAL_COUNT * sizeof *totals);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        add_layer(&layers[i], totals);
}

lks_status checksum_verify(const version_checksum *checksum, const file_layer *layers,
                           lks_error *error)
{
    uint64_t found[TOTAL_COUNT];
    checksum_add_up(layers, found);
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        if (checksum->totals[i] >= 0 && (uint64_t)checksum->totals[i] != found[i])
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "%s%s: it counts %" PRId64 " %s, but the log has %" PRIu64
                        "; a file of the log was cut short or edited",
                        layers[LAYER_RECENT].files->source.store->label, checksum->file->path,
                        checksum->totals[i], UNITS[i], found[i]);
    }
    return LKS_OK;
}

static bool is_gone(action_reader *reader, const json *add)
{
    listed_file file = {0};
    return listed_file_set_path(&file, reader, json_get_string(add, "path"), &reader->passing,
                                NULL) == LKS_OK &&
           !file.is_foreign &&
           store_stat(reader->table->source.store, file.path, &(lks_object_info){0}, reader->watch,
                      NULL) == LKS_ERROR_NOT_FOUND;
}

bool checksum_files_are_gone(const version_checksum *checksum, action_reader *reader)
{
    const file_source *source = &reader->table->source;
    const json *object = NULL;
    size_t size = 0;
    if (store_read_all(source->store, checksum->file->path, &checksum->file->info,
                       source->context->memory, &reader->bytes, &size, reader->watch,
                       NULL) != LKS_OK ||
        json_parse(&reader->json, (lks_str){(const char *)reader->bytes.data, size}, NULL, &object,
                   NULL) != LKS_OK)
        return false;
    int64_t count = 0;
    for (const json *add = json_first(json_get(object, "allFiles")); add; add = add->next) {
        if (!is_gone(reader, add))
            return false;
        count++;
    }
    return count > 0 && count == checksum->totals[TOTAL_FILES];
}
