#include "table/listed/listed.h"

#include "table/listed/path.h"

#include <stdlib.h>

static void destroy(shared *head)
{
    listed_snapshot *self = CONTAINER_OF(head, listed_snapshot, state.head);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        file_set_release(self->layers[i].files);
    arena_free(&self->memory);
    free(self);
}

listed_snapshot *listed_snapshot_new(size_t size, const snapshot_operations *operations,
                                     const file_source *source, const char *root)
{
    listed_snapshot *self = calloc(1, size);
    if (!self)
        return NULL;
    shared_init(&self->state.head, destroy);
    self->state.operations = operations;
    self->state.source = *source;
    self->state.root = root;
    return self;
}

listed_snapshot *listed_snapshot_of(snapshot *state)
{
    bool is_listed = state->operations->choose_files == listed_choose_files;
    return is_listed ? CONTAINER_OF(state, listed_snapshot, state) : NULL;
}

/* The filter's columns, by where their bounds come from. */
typedef struct pruner {
    const listed_snapshot *table;
    const file_choice *choice;
    arena scratch, path_text;
    bounds *by_slot;
    bool uses_partitions, uses_path, uses_statistics;
    column_ref *data_columns;
    size_t *data_slots;
    size_t data_count;
    lks_stats figures;
} pruner;

/* One layer's files that are still in the running. */
typedef struct candidate_files {
    uint8_t layer;
    uint32_t *indexes;
    uint8_t *verdicts;
    size_t count, proved_count;
} candidate_files;

static lks_status classify_columns(pruner *self, lks_error *error)
{
    const file_choice *choice = self->choice;
    const predicate *filter = choice->filter;
    self->uses_partitions = !(choice->disabled_stages & STAGE_BIT(LKS_STAGE_PARTITIONS));
    self->uses_statistics = !(choice->disabled_stages & STAGE_BIT(LKS_STAGE_FILE_STATISTICS));
    self->by_slot = ARENA_NEW(&self->scratch, bounds, choice->columns->count);
    self->data_columns = ARENA_NEW(&self->scratch, column_ref, filter->slot_count);
    self->data_slots = ARENA_NEW(&self->scratch, size_t, filter->slot_count);
    if (!self->by_slot || !self->data_columns || !self->data_slots)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < filter->slot_count; i++) {
        const column_ref *column = &choice->columns->items[filter->slots[i]];
        self->uses_path |= self->uses_partitions && column->path[0]->origin == ORIGIN_FILE_PATH;
        if (self->uses_statistics && column_has_statistics(column)) {
            self->data_columns[self->data_count] = *column;
            self->data_slots[self->data_count++] = filter->slots[i];
        }
    }
    return LKS_OK;
}

static const value *partition_values(const listed_snapshot *self, size_t layer, uint32_t partition)
{
    return self->layers[layer].partition_values + partition * self->partition_count;
}

/* Sets the bounds of partition columns and `_file`, and forgets the others. */
static lks_status set_constants(pruner *self, size_t layer, const listed_file *file,
                                lks_error *error)
{
    const column_set *columns = self->choice->columns;
    if (!self->uses_partitions) {
        for (size_t slot = 0; slot < columns->count; slot++)
            self->by_slot[slot] = bounds_unknown();
        return LKS_OK;
    }
    scan_file known = {.path = file->path,
                       .partition_values = partition_values(self->table, layer, file->partition)};
    arena_reset(&self->path_text);
    return scan_file_bounds(&self->table->state.source, &known, columns, &self->path_text,
                            self->by_slot, error);
}

/* Unless the filter reads `_file`, it is tested once for each distinct partition. */
static lks_status prune_by_partition(pruner *self, candidate_files *kept, lks_error *error)
{
    const file_layer *layer = &self->table->layers[kept->layer];
    const file_set *files = layer->files;
    const bool *is_selected = self->table->is_selected[kept->layer];
    uint8_t *verdicts_plus_one = ARENA_NEW(&self->scratch, uint8_t, files->partitions.count);
    kept->indexes = ARENA_NEW(&self->scratch, uint32_t, files->count);
    kept->verdicts = ARENA_NEW(&self->scratch, uint8_t, files->count);
    if (!verdicts_plus_one || !kept->indexes || !kept->verdicts)
        return FAIL_MEMORY(error);
    for (size_t index = 0; index < files->count; index++) {
        const listed_file *file = file_set_at(files, index);
        if (!layer_holds(layer, index) || (is_selected && !is_selected[file->partition]))
            continue;
        uint8_t *known = &verdicts_plus_one[file->partition];
        if (*known == 0 || self->uses_path) {
            TRY(set_constants(self, kept->layer, file, error));
            *known = 1 + predicate_test_bounds(self->choice->filter, self->by_slot);
            if (*known == 1 + MATCHES_NONE)
                file_choice_note_case(self->choice, self->by_slot);
        }
        verdict outcome = *known - 1;
        self->figures.total.files++;
        self->figures.skipped[LKS_STAGE_PARTITIONS].files += outcome == MATCHES_NONE;
        if (outcome == MATCHES_NONE)
            continue;
        kept->indexes[kept->count] = (uint32_t)index;
        kept->verdicts[kept->count++] = (uint8_t)outcome;
        kept->proved_count += outcome == MATCHES_ALL;
    }
    return LKS_OK;
}

static lks_status prune_by_statistics(pruner *self, candidate_files *kept,
                                      const file_statistics *known, lks_error *error)
{
    const file_set *files = self->table->layers[kept->layer].files;
    bool reads_constants = self->data_count < self->choice->filter->slot_count;
    for (size_t place = 0; place < kept->count; place++) {
        if (kept->verdicts[place] != MATCHES_SOME)
            continue;
        const listed_file *file = file_set_at(files, kept->indexes[place]);
        size_t entry = statistics_entry(known, kept->indexes[place], place);
        if (reads_constants)
            TRY(set_constants(self, kept->layer, file, error));
        for (size_t i = 0; i < self->data_count; i++)
            self->by_slot[self->data_slots[i]] = statistics_cell_bounds(
                known, entry, i, column_ref_field(&self->data_columns[i]), file);
        verdict outcome = predicate_test_bounds(self->choice->filter, self->by_slot);
        self->figures.skipped[LKS_STAGE_FILE_STATISTICS].files += outcome == MATCHES_NONE;
        kept->verdicts[place] = (uint8_t)outcome;
    }
    return LKS_OK;
}

static int64_t believable_row_count(const listed_file *file, int64_t count)
{
    return file->deleted && file->deleted->count > (uint64_t)count ? COUNT_UNKNOWN : count;
}

/* `known` is optional. */
static lks_status add_survivors(const pruner *self, const candidate_files *kept,
                                const file_statistics *known, picked_files *picked,
                                lks_error *error)
{
    const file_set *files = self->table->layers[kept->layer].files;
    for (size_t place = 0; place < kept->count; place++) {
        if (kept->verdicts[place] == MATCHES_NONE)
            continue;
        uint32_t index = kept->indexes[place];
        const listed_file *file = file_set_at(files, index);
        if (file->is_foreign)
            return FAIL(error, LKS_ERROR_DENIED,
                        "%s%s: the log names the file %s, which is outside the table's own store",
                        files->source.store->label, self->table->state.root, file->path);
        int64_t rows = known ? *statistics_row_count(known, statistics_entry(known, index, place))
                             : COUNT_UNKNOWN;
        picked->items[picked->count++] =
            (picked_file){file->path, believable_row_count(file, rows), index, kept->layer,
                          kept->verdicts[place] == MATCHES_ALL};
    }
    return LKS_OK;
}

static lks_status pick_from(pruner *self, candidate_files *kept, picked_files *picked,
                            lks_error *error)
{
    bool wants_bounds = self->data_count > 0 && kept->proved_count < kept->count;
    bool wants_counts =
        self->uses_statistics && self->choice->wants_row_counts && kept->proved_count > 0;
    if (!wants_bounds && !wants_counts)
        return add_survivors(self, kept, NULL, picked, error);

    statistics_request request = {self->data_columns, wants_bounds ? self->data_count : 0,
                                  kept->indexes, kept->count, self->choice->watch};
    file_statistics *known = NULL;
    TRY(file_set_statistics(self->table->layers[kept->layer].files, &request, &known, error));
    lks_status status = wants_bounds ? prune_by_statistics(self, kept, known, error) : LKS_OK;
    if (status == LKS_OK)
        status = add_survivors(self, kept, known, picked, error);
    shared_release(&known->head);
    return status;
}

static lks_status pick(pruner *self, arena *memory, picked_files *picked, lks_error *error)
{
    TRY(classify_columns(self, error));
    candidate_files kept[LAYER_COUNT] = {0};
    size_t at_most = 0;
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        kept[layer].layer = (uint8_t)layer;
        if (self->table->layers[layer].files)
            TRY(prune_by_partition(self, &kept[layer], error));
        at_most += kept[layer].count;
    }
    *picked = (picked_files){ARENA_NEW(memory, picked_file, at_most), 0};
    TRY_ALLOC(picked->items, error);
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        TRY(pick_from(self, &kept[layer], picked, error));
    monitor_add(self->choice->watch, &self->figures);
    if (self->table->warning)
        monitor_remark(self->choice->watch, TOPIC_WARNING, "%s", self->table->warning);
    return path_sort(picked->items, picked->count, sizeof *picked->items, error);
}

lks_status listed_pick_files(const listed_snapshot *self, const file_choice *choice, arena *memory,
                             picked_files *picked, lks_error *error)
{
    pruner state = {.table = self, .choice = choice};
    lks_status status = pick(&state, memory, picked, error);
    arena_free(&state.scratch);
    arena_free(&state.path_text);
    return status;
}

scan_file listed_scan_file(const listed_snapshot *self, const picked_file *picked)
{
    const listed_file *file = file_set_at(self->layers[picked->layer].files, picked->index);
    return (scan_file){.path = file->path,
                       .size = file->size,
                       .row_count = picked->row_count,
                       .partition_values = partition_values(self, picked->layer, file->partition),
                       .deleted = file->deleted,
                       .all_match = picked->all_match};
}

static lks_status to_file_list(const listed_snapshot *self, const picked_files *picked,
                               arena *memory, file_list *files, lks_error *error)
{
    files->items = ARENA_NEW(memory, scan_file, picked->count);
    TRY_ALLOC(files->items, error);
    files->count = picked->count;
    for (size_t i = 0; i < picked->count; i++)
        files->items[i] = listed_scan_file(self, &picked->items[i]);
    return LKS_OK;
}

lks_status listed_choose_files(snapshot *state, const file_choice *choice, arena *memory,
                               file_list *files, lks_error *error)
{
    const listed_snapshot *self = CONTAINER_OF(state, listed_snapshot, state);
    arena scratch = {0};
    picked_files picked = {0};
    lks_status status = listed_pick_files(self, choice, &scratch, &picked, error);
    if (status == LKS_OK)
        status = to_file_list(self, &picked, memory, files, error);
    arena_free(&scratch);
    return status;
}
