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

lks_status checksum_verify(const version_checksum *checksum, const listed_snapshot *state,
                           lks_error *error)
{
    if (!checksum->file)
        return LKS_OK;
    uint64_t found[TOTAL_COUNT] = {0};
    for (size_t i = 0; i < LAYER_COUNT; i++)
        add_layer(&state->layers[i], found);
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        if (checksum->totals[i] >= 0 && (uint64_t)checksum->totals[i] != found[i])
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "%s%s: it counts %" PRId64 " %s, but the log has %" PRIu64
                        "; a file of the log was cut short or edited",
                        state->state.source.store->label, checksum->file->path, checksum->totals[i],
                        UNITS[i], found[i]);
    }
    return LKS_OK;
}
