/* The top of the funnel: manifests by their summaries, then files by their partition values, then
 * by their bounds. Manifests of deletes come first, so that each chosen file can be given its own.
 */
#include "base/arena_cleanup.h"
#include "table/iceberg/deletes.h"
#include "table/listed/path.h"

#define NO_CELL SIZE_MAX

typedef struct chosen_file {
    scan_file file;
    const file_bounds *cells; /* only when the files are described */
} chosen_file;

/* What came of one manifest. */
typedef struct manifest_outcome {
    manifest *deletes; /* a reference */
    chosen_file *files;
    size_t count;
} manifest_outcome;

typedef struct manifest_worker {
    manifest_source source;
    arena kept;    /* goes to the caller */
    arena staging; /* lasts until the files are in order */
    arena scratch; /* lasts for one manifest */
    arena per_file;
    bounds *by_slot;
    lks_stats figures;
} manifest_worker;

typedef struct file_chooser {
    const iceberg_snapshot *table;
    const file_choice *choice;
    bool uses_partitions, uses_statistics, uses_path, describes;
    bool reads_deletes; /* in the present round */
    arena scratch;
    column_set bounded; /* those to describe, then the filter's */
    size_t *cell_of;    /* by place among the filter's slots */
    delete_index *deletes;
    manifest_outcome *outcomes;
    manifest_worker *workers;
    size_t width;
} file_chooser;

/* What a partition's values say, worked out when its first file comes. */
typedef struct partition_facts {
    bounds *by_place; /* among the filter's slots; NULL until then */
    verdict outcome;
    const value *keys; /* these two are made for its first chosen file */
    const field_constants *constants;
} partition_facts;

static void set_slots(const file_chooser *self, const bounds *by_place, bounds *by_slot)
{
    const predicate *filter = self->choice->filter;
    for (size_t place = 0; place < filter->slot_count; place++)
        by_slot[filter->slots[place]] = by_place[place];
}

/* Judges the rows whose partition fields have these bounds, which are optional. */
static lks_status judge_partitions(const file_chooser *self, manifest_worker *own,
                                   const partition_spec *spec, const bounds *by_field,
                                   partition_facts *facts, lks_error *error)
{
    const predicate *filter = self->choice->filter;
    TRY_ALLOC(facts->by_place = ARENA_NEW(&own->scratch, bounds, filter->slot_count), error);
    for (size_t place = 0; place < filter->slot_count; place++) {
        const field *column = column_ref_field(&self->choice->columns->items[filter->slots[place]]);
        facts->by_place[place] = bounds_unknown();
        for (size_t i = 0; self->uses_partitions && by_field && i < spec->count; i++) {
            const partition_field *key = &spec->fields[i];
            if (key->source && column->has_id && column->id == key->source_id)
                TRY(transform_narrow(key, &by_field[i], &own->scratch, &facts->by_place[place],
                                     error));
        }
    }
    set_slots(self, facts->by_place, own->by_slot);
    facts->outcome = predicate_test_bounds(filter, own->by_slot);
    return LKS_OK;
}

static lks_status judge_values(const file_chooser *self, manifest_worker *own,
                               const partition_spec *spec, const value *values,
                               partition_facts *facts, lks_error *error)
{
    bounds *by_field = ARENA_NEW(&own->scratch, bounds, spec->count);
    TRY_ALLOC(by_field, error);
    for (size_t i = 0; i < spec->count; i++)
        by_field[i] = bounds_of_constant(&values[i]);
    return judge_partitions(self, own, spec, by_field, facts, error);
}

/* An identity partition's value is its column's, which a file from a Hive table does not store. */
static lks_status keep_values(const file_chooser *self, const partition_spec *spec,
                              const value *values, arena *memory, partition_facts *facts,
                              lks_error *error)
{
    value *keys = ARENA_NEW(memory, value, self->table->keys.child_count);
    field_constants *constants = field_constants_new(spec->count, memory);
    if (!keys || !constants)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < spec->count; i++) {
        const partition_field *key = &spec->fields[i];
        if (!key->source)
            continue;
        keys[key->key] = values[i];
        TRY(value_keep(&keys[key->key], memory, error));
        if (key->kind == TRANSFORM_IDENTITY)
            constants->items[constants->count++] =
                (struct field_constant){key->source_id, keys[key->key]};
    }
    facts->keys = keys;
    facts->constants = constants;
    return LKS_OK;
}

/* One manifest of data files, on one thread. */
typedef struct manifest_pass {
    const file_chooser *all;
    manifest_worker *own;
    const manifest_ref *ref;
    manifest *list;
    manifest_outcome *outcome;
} manifest_pass;

static lks_status judge_path(const manifest_pass *pass, const manifest_entry *entry,
                             const partition_facts *facts, verdict *outcome, lks_error *error)
{
    const file_chooser *self = pass->all;
    const predicate *filter = self->choice->filter;
    manifest_worker *own = pass->own;
    scan_file file = {0};
    arena_reset(&own->per_file);
    TRY(location_resolve(&self->table->location, entry->path, &own->per_file, &file.path, error));
    TRY(scan_file_bounds(&self->table->state.source, &file, self->choice->columns, &own->per_file,
                         own->by_slot, error));
    for (size_t place = 0; place < filter->slot_count; place++) {
        if (self->choice->columns->items[filter->slots[place]].path[0]->origin == ORIGIN_DATA)
            own->by_slot[filter->slots[place]] = facts->by_place[place];
    }
    *outcome = predicate_test_bounds(filter, own->by_slot);
    return LKS_OK;
}

static verdict judge_bounds(const manifest_pass *pass, size_t index, const partition_facts *facts)
{
    const file_chooser *self = pass->all;
    const predicate *filter = self->choice->filter;
    bounds *by_slot = pass->own->by_slot;
    if (!self->uses_path)
        set_slots(self, facts->by_place, by_slot);
    for (size_t place = 0; place < filter->slot_count; place++) {
        size_t cell = self->cell_of[place];
        if (cell == NO_CELL)
            continue;
        bounds known = file_bounds_expand(&manifest_cells(pass->list, index)[cell],
                                          column_ref_field(&self->bounded.items[cell]),
                                          manifest_entry_at(pass->list, index)->row_count, NULL);
        bounds_narrow(&by_slot[filter->slots[place]], &known);
    }
    return predicate_test_bounds(filter, by_slot);
}

static lks_status keep_file(const manifest_pass *pass, size_t index, partition_facts *facts,
                            bool all_match, lks_error *error)
{
    const file_chooser *self = pass->all;
    const manifest_entry *entry = manifest_entry_at(pass->list, index);
    arena *memory = &pass->own->kept;
    if (!facts->keys)
        TRY(keep_values(self, pass->ref->spec, pass->list->values[entry->partition], memory, facts,
                        error));
    bool gives_count = self->describes || (self->uses_statistics && self->choice->wants_row_counts);
    scan_file file = {.size = entry->size,
                      .row_count = gives_count ? entry->row_count : COUNT_UNKNOWN,
                      .partition_values = facts->keys,
                      .all_match = all_match,
                      .constants = facts->constants};
    TRY(manifest_entry_locate(self->table, entry, memory, &file.path, error));
    if (self->deletes)
        TRY(delete_index_apply(self->deletes, entry, pass->list->partitions.texts[entry->partition],
                               memory, &file, error));
    chosen_file chosen = {file, self->describes ? manifest_cells(pass->list, index) : NULL};
    TRY_PUSH(&pass->own->staging, pass->outcome->files, pass->outcome->count, chosen, error);
    return LKS_OK;
}

static lks_status choose_entries(const manifest_pass *pass, lks_error *error)
{
    const file_chooser *self = pass->all;
    const manifest *list = pass->list;
    lks_stats *figures = &pass->own->figures;
    partition_facts *partitions =
        ARENA_NEW(&pass->own->scratch, partition_facts, list->partitions.count);
    TRY_ALLOC(partitions, error);
    figures->total.files += list->count;
    for (size_t index = 0; index < list->count; index++) {
        const manifest_entry *entry = manifest_entry_at(list, index);
        partition_facts *facts = &partitions[entry->partition];
        if (!facts->by_place)
            TRY(judge_values(self, pass->own, pass->ref->spec, list->values[entry->partition],
                             facts, error));
        verdict outcome = facts->outcome;
        if (outcome == MATCHES_SOME && self->uses_path)
            TRY(judge_path(pass, entry, facts, &outcome, error));
        figures->skipped[LKS_STAGE_PARTITIONS].files += outcome == MATCHES_NONE;
        if (outcome == MATCHES_SOME && self->uses_statistics) {
            outcome = judge_bounds(pass, index, facts);
            figures->skipped[LKS_STAGE_FILE_STATISTICS].files += outcome == MATCHES_NONE;
        }
        if (outcome != MATCHES_NONE)
            TRY(keep_file(pass, index, facts, outcome == MATCHES_ALL, error));
    }
    return LKS_OK;
}

static void release_manifest(void *list)
{
    shared_release(&((manifest *)list)->head);
}

static lks_status visit_manifest(void *argument, size_t index, size_t worker, lks_error *error)
{
    const file_chooser *self = argument;
    manifest_pass pass = {self, &self->workers[worker], &self->table->manifests[index], NULL,
                          &self->outcomes[index]};
    const manifest_ref *ref = pass.ref;
    if (ref->has_deletes != self->reads_deletes || ref->file_count == 0)
        return LKS_OK;
    partition_facts whole = {0};
    arena_reset(&pass.own->scratch);
    TRY(judge_partitions(self, pass.own, ref->spec, ref->summaries, &whole, error));
    if (whole.outcome == MATCHES_NONE) {
        uint64_t files = ref->has_deletes ? 0 : (uint64_t)MAX(ref->file_count, 0);
        pass.own->figures.total.files += files;
        pass.own->figures.skipped[LKS_STAGE_PARTITIONS].files += files;
        return LKS_OK;
    }
    if (ref->has_deletes)
        return manifest_get(&pass.own->source, ref, &pass.outcome->deletes, error);
    TRY(manifest_get(&pass.own->source, ref, &pass.list, error));
    lks_status status = choose_entries(&pass, error);
    bool is_needed = status == LKS_OK && self->describes && pass.outcome->count > 0;
    if (is_needed && arena_add_cleanup(&pass.own->kept, release_manifest, pass.list))
        return LKS_OK;
    release_manifest(pass.list);
    return is_needed ? FAIL_MEMORY(error) : status;
}

static lks_status visit_manifests(file_chooser *self, bool of_deletes, lks_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < self->table->manifest_count; i++)
        count += self->table->manifests[i].has_deletes == of_deletes;
    self->reads_deletes = of_deletes;
    return count == 0 ? LKS_OK
                      : parallel_for(self->table->state.source.context->threads,
                                     self->table->manifest_count, MIN(self->width, count),
                                     visit_manifest, self, self->choice->watch, error);
}

static lks_status index_deletes(file_chooser *self, arena *memory, lks_error *error)
{
    TRY(visit_manifests(self, true, error));
    for (size_t i = 0; i < self->table->manifest_count; i++) {
        if (!self->outcomes[i].deletes)
            continue;
        if (!self->deletes)
            TRY(delete_index_new(self->table, self->choice->disabled_stages, memory, &self->deletes,
                                 error));
        TRY(delete_index_add(self->deletes, self->table->manifests[i].spec,
                             self->outcomes[i].deletes, error));
    }
    if (self->deletes)
        delete_index_finish(self->deletes);
    return LKS_OK;
}

static lks_status choose_columns(file_chooser *self, const column_set *described, lks_error *error)
{
    const predicate *filter = self->choice->filter;
    const iceberg_schema *schema = &self->table->schema;
    for (size_t i = 0; described && i < described->count; i++)
        TRY(column_set_add(&self->bounded, described->items[i], &self->scratch, &(size_t){0},
                           error));
    TRY_ALLOC(self->cell_of = ARENA_NEW(&self->scratch, size_t, filter->slot_count), error);
    for (size_t place = 0; place < filter->slot_count; place++) {
        column_ref column = self->choice->columns->items[filter->slots[place]];
        self->uses_path |= self->uses_partitions && column.path[0]->origin == ORIGIN_FILE_PATH;
        self->cell_of[place] = NO_CELL;
        if (!self->uses_statistics || !iceberg_schema_has_bounds(schema, &column))
            continue;
        /* The filter was bound to a copy of the schema, whose fields are other objects. */
        TRY(iceberg_schema_find(schema, column_ref_field(&column)->id, &self->scratch, &column,
                                error));
        TRY(column_set_add(&self->bounded, column, &self->scratch, &self->cell_of[place], error));
    }
    return LKS_OK;
}

static lks_status start_workers(file_chooser *self, lks_error *error)
{
    const file_source *source = &self->table->state.source;
    size_t width =
        MIN(store_parallelism(source->store, source->context), self->table->manifest_count);
    self->outcomes = ARENA_NEW(&self->scratch, manifest_outcome, self->table->manifest_count);
    self->workers = ARENA_NEW(&self->scratch, manifest_worker, width);
    if (!self->outcomes || !self->workers)
        return FAIL_MEMORY(error);
    for (; self->width < width; self->width++) {
        manifest_worker *own = &self->workers[self->width];
        own->source = (manifest_source){self->table, &self->bounded, self->choice->watch,
                                        container_new(source->context->memory)};
        TRY_ALLOC(own->by_slot = ARENA_NEW(&self->scratch, bounds, self->choice->columns->count),
                  error);
    }
    return LKS_OK;
}

typedef struct manifest_bounds {
    const iceberg_schema *schema;
    const column_set *columns;
    const file_bounds **cells;
} manifest_bounds;

static lks_status gather(file_chooser *self, arena *memory, file_list *files,
                         manifest_bounds *described, lks_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < self->table->manifest_count; i++)
        count += self->outcomes[i].count;
    struct placed {
        const char *path;
        const chosen_file *chosen;
    } *order = ARENA_NEW(&self->scratch, struct placed, count), *next = order;
    *files = (file_list){ARENA_NEW(memory, scan_file, count), 0};
    described->cells = ARENA_NEW(memory, const file_bounds *, self->describes ? count : 0);
    if (!order || !files->items || !described->cells)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < self->table->manifest_count; i++) {
        const manifest_outcome *outcome = &self->outcomes[i];
        for (size_t k = 0; k < outcome->count; k++)
            *next++ = (struct placed){outcome->files[k].file.path, &outcome->files[k]};
    }
    TRY(path_sort(order, count, sizeof *order, error));
    for (; files->count < count; files->count++) {
        files->items[files->count] = order[files->count].chosen->file;
        if (self->describes)
            described->cells[files->count] = order[files->count].chosen->cells;
    }
    return LKS_OK;
}

static lks_status run(file_chooser *self, arena *memory, file_list *files,
                      manifest_bounds *described, lks_error *error)
{
    TRY(choose_columns(self, described->columns, error));
    TRY(start_workers(self, error));
    TRY(index_deletes(self, memory, error));
    TRY(visit_manifests(self, false, error));
    return gather(self, memory, files, described, error);
}

static lks_status choose(snapshot *state, const file_choice *choice, arena *memory,
                         file_list *files, manifest_bounds *described, lks_error *error)
{
    file_chooser self = {
        iceberg_snapshot_of(state), choice,
        .uses_partitions = !(choice->disabled_stages & STAGE_BIT(LKS_STAGE_PARTITIONS)),
        .uses_statistics = !(choice->disabled_stages & STAGE_BIT(LKS_STAGE_FILE_STATISTICS)),
        .describes = described->columns != NULL};
    lks_status status = run(&self, memory, files, described, error);
    for (size_t i = 0; self.outcomes && i < self.table->manifest_count; i++)
        shared_release(self.outcomes[i].deletes ? &self.outcomes[i].deletes->head : NULL);
    for (manifest_worker *own = self.workers; own && own < self.workers + self.width; own++) {
        monitor_add(choice->watch, &own->figures);
        container_free(&own->source.file);
        arena_absorb(memory, &own->kept);
        arena_free(&own->staging);
        arena_free(&own->scratch);
        arena_free(&own->per_file);
    }
    arena_free(&self.scratch);
    return status;
}

lks_status iceberg_choose_files(snapshot *state, const file_choice *choice, arena *memory,
                                file_list *files, lks_error *error)
{
    return choose(state, choice, memory, files, &(manifest_bounds){0}, error);
}

static const file_bounds *described_cell(const void *argument, size_t place, size_t column)
{
    static const file_bounds unknown = {0};
    const manifest_bounds *self = argument;
    return iceberg_schema_has_bounds(self->schema, &self->columns->items[column])
               ? &self->cells[place][column]
               : &unknown;
}

lks_status iceberg_describe_files(snapshot *state, const file_choice *choice,
                                  const column_set *columns, arena *memory, described_files *result,
                                  lks_error *error)
{
    manifest_bounds *described = ARENA_NEW(memory, manifest_bounds, 1);
    TRY_ALLOC(described, error);
    *described = (manifest_bounds){&iceberg_snapshot_of(state)->schema, .columns = columns};
    *result = (described_files){.cell_of = described_cell, .argument = described};
    return choose(state, choice, memory, &result->files, described, error);
}
