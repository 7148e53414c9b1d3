/* A listed snapshot's `describe_files`: the chosen files, with the statistics of each layer. */
#include "table/listed/listed.h"

#include "base/arena_cleanup.h"

typedef struct layer_statistics {
    file_statistics *known;
    uint32_t *places; /* in the request, by index in the set */
} layer_statistics;

typedef struct listed_bounds {
    const listed_snapshot *table;
    const column_set *columns;
    picked_files picked;
    layer_statistics layers[LAYER_COUNT];
} listed_bounds;

static void release_statistics(void *argument)
{
    const listed_bounds *self = argument;
    for (size_t i = 0; i < LAYER_COUNT; i++)
        shared_release(self->layers[i].known ? &self->layers[i].known->head : NULL);
}

static lks_status read_layer(listed_bounds *self, size_t layer, monitor *watch, arena *memory,
                             lks_error *error)
{
    file_set *files = self->table->layers[layer].files;
    if (!files)
        return LKS_OK;
    uint32_t *places = self->layers[layer].places = ARENA_NEW(memory, uint32_t, files->count);
    uint32_t *indexes = ARENA_NEW(memory, uint32_t, files->count);
    if (!places || !indexes)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self->picked.count; i++) {
        if (self->picked.items[i].layer == layer)
            places[self->picked.items[i].index] = 1;
    }
    uint32_t count = 0;
    for (uint32_t index = 0; index < files->count; index++) {
        if (places[index]) {
            places[index] = count;
            indexes[count++] = index;
        }
    }
    statistics_request request = {self->columns->items, self->columns->count, indexes, count,
                                  watch};
    return count ? file_set_statistics(files, &request, &self->layers[layer].known, error) : LKS_OK;
}

static size_t entry_of(const listed_bounds *self, const picked_file *file)
{
    const layer_statistics *layer = &self->layers[file->layer];
    return statistics_entry(layer->known, file->index, layer->places[file->index]);
}

static const file_bounds *cell_of(const void *argument, size_t place, size_t column)
{
    const listed_bounds *self = argument;
    const picked_file *file = &self->picked.items[place];
    return statistics_cell(self->layers[file->layer].known, entry_of(self, file), column);
}

lks_status listed_describe_files(snapshot *state, const file_choice *choice,
                                 const column_set *columns, arena *memory, described_files *result,
                                 lks_error *error)
{
    listed_bounds *self = ARENA_NEW(memory, listed_bounds, 1);
    if (!self || !arena_add_cleanup(memory, release_statistics, self))
        return FAIL_MEMORY(error);
    self->table = CONTAINER_OF(state, listed_snapshot, state);
    self->columns = columns;
    TRY(listed_pick_files(self->table, choice, memory, &self->picked, error));
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        TRY(read_layer(self, layer, choice->watch, memory, error));

    scan_file *files = ARENA_NEW(memory, scan_file, self->picked.count);
    TRY_ALLOC(files, error);
    for (size_t i = 0; i < self->picked.count; i++) {
        const picked_file *file = &self->picked.items[i];
        files[i] = listed_scan_file(self->table, file);
        files[i].row_count =
            *statistics_row_count(self->layers[file->layer].known, entry_of(self, file));
    }
    *result = (described_files){{files, self->picked.count}, cell_of, self};
    return LKS_OK;
}
