#include "table/delta/write/reconcile.h"

#include "column/json_rows.h"
#include "table/delta/actions.h"
#include "table/delta/write/log_lines.h"

typedef struct reconciler {
    const reconcile_request *request;
    lks_table *table;
    action_reader reader;
    log_listing listing;
    log_actions sidecars;
    arena memory, row_memory;
    bool is_in_checkpoint; /* whose actions hide none of each other */

    text_index live; /* the snapshot's paths */
    bool *is_met;    /* by number in that */
    size_t met_count;
    text_index seen; /* the identities of the other actions */
    text_builder identity;
} reconciler;

static lks_status index_live_files(reconciler *self, lks_error *error)
{
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        const file_layer *layer = &self->request->state->listed.layers[i];
        for (size_t index = 0; layer->files && index < layer->files->count; index++) {
            if (layer_holds(layer, index))
                TRY(text_index_add(&self->live, str_of(file_set_at(layer->files, index)->path),
                                   NULL, &(uint32_t){0}, error));
        }
    }
    TRY_ALLOC(self->is_met = ARENA_NEW(&self->memory, bool, self->live.count), error);
    return LKS_OK;
}

static void add_member(text_builder *identity, const json *object, const char *key)
{
    const json *member = json_get(object, key);
    if (member)
        text_add(identity, member->text.data, member->text.size);
    text_add(identity, "", 1);
}

/* An `add` and a `remove` of one file and deletion vector have the same identity. */
static lks_status is_first_of_its_kind(reconciler *self, const reconciled_action *action,
                                       bool *is_first, lks_error *error)
{
    text_builder *identity = &self->identity;
    const json *descriptor = json_get(action->members, "deletionVector");
    identity->size = 0;
    text_add_string(identity, action->path ? "file " : ACTION_COLUMNS[action->kind].name);
    text_add_string(identity, action->path ? action->path : "");
    add_member(identity, action->members, action->kind == ACTION_DOMAIN ? "domain" : "appId");
    add_member(identity, descriptor, "pathOrInlineDv");
    add_member(identity, descriptor, "offset");
    if (identity->failed)
        return FAIL_MEMORY(error);
    lks_str text = {identity->data, identity->size};
    *is_first = text_index_find(&self->seen, text) == TEXT_NOT_FOUND;
    if (!*is_first || (self->is_in_checkpoint && action->path))
        return LKS_OK;
    return text_index_add(&self->seen, text, &self->memory, &(uint32_t){0}, error);
}

static bool meets_live_file(reconciler *self, const char *path)
{
    uint32_t number = text_index_find(&self->live, str_of(path));
    if (number == TEXT_NOT_FOUND || self->is_met[number])
        return false;
    self->met_count++;
    return self->is_met[number] = true;
}

static lks_status offer(reconciler *self, action_kind kind, const json *members, lks_error *error)
{
    const reconcile_request *request = self->request;
    if (kind == ACTION_SIDECAR)
        return actions_add(&self->reader, str_of("sidecar"), members, &self->sidecars, error);
    if (kind >= ACTION_CHECKPOINT || !request->columns[kind])
        return LKS_OK;
    listed_file file = {0};
    if (kind <= ACTION_REMOVE)
        TRY(listed_file_set_path(&file, &self->reader, json_get_string(members, "path"),
                                 &self->row_memory, error));
    reconciled_action action = {kind, members, file.path};
    bool is_current = kind != ACTION_ADD || meets_live_file(self, file.path), is_first = true;
    if (is_current && !(kind == ACTION_ADD && self->is_in_checkpoint))
        TRY(is_first_of_its_kind(self, &action, &is_first, error));
    const json *is_removed = kind == ACTION_DOMAIN ? json_get(members, "removed") : NULL;
    if (!is_current || (!is_first && kind != ACTION_ADD) ||
        (is_removed && str_is(is_removed->text, "true")))
        return LKS_OK;
    return request->visit(request->argument, &action, error);
}

static lks_status offer_line(void *argument, const json *action, lks_error *error)
{
    reconciler *self = argument;
    arena_reset(&self->row_memory);
    return offer(self, action_kind_of(action->key), action, error);
}

/* Some writers fill an absent struct with nulls. */
static bool has_action(const vector *column, size_t row)
{
    for (size_t i = 0; vector_is_valid(column, row) && i < column->child_count; i++) {
        if (!type_is_nested(column->children[i].field->type) &&
            vector_is_valid(&column->children[i], row))
            return true;
    }
    return false;
}

static lks_status offer_batch(void *argument, batch *rows, lks_error *error)
{
    reconciler *self = argument;
    for (size_t i = 0; i < rows->column_count; i++) {
        const vector *column = &rows->columns[i];
        action_kind kind = action_kind_of(str_of(column->field->name));
        for (size_t row = 0; row < rows->row_count && column->null_count < column->length; row++) {
            if (!has_action(column, row))
                continue;
            const json *members;
            arena_reset(&self->row_memory);
            TRY(json_from_row(column, row, &self->row_memory, &members, error));
            TRY(offer(self, kind, members, error));
        }
    }
    return LKS_OK;
}

static lks_status offer_parts(reconciler *self, const scan_file *parts, size_t count,
                              lks_error *error)
{
    const field *paths[ACTION_KIND_COUNT] = {&ACTION_COLUMNS[ACTION_SIDECAR]};
    column_ref references[ACTION_KIND_COUNT];
    scan_output outputs[ACTION_KIND_COUNT];
    size_t width = 1;
    for (action_kind kind = 0; kind < ACTION_CHECKPOINT; kind++) {
        if (self->request->columns[kind])
            paths[width++] = self->request->columns[kind];
    }
    for (size_t i = 0; i < width; i++) {
        references[i] = (column_ref){&paths[i], 1};
        outputs[i] = (scan_output){.slot = i};
    }
    scan_request request = {.source = self->table->source,
                            .files = parts,
                            .file_count = count,
                            .columns = &(column_set){references, .count = width},
                            .outputs = outputs,
                            .output_count = width,
                            .limit = NO_LIMIT,
                            .watch = self->request->watch};
    return scan_in_order(&request, offer_batch, self, error);
}

static lks_status offer_checkpoint(reconciler *self, lks_error *error)
{
    const delta_snapshot *state = self->request->state;
    size_t position = self->listing.checkpoints.count;
    log_files parts;
    do
        parts = log_previous_checkpoint(&self->listing, state->checkpoint_version, &position);
    while (parts.count > 0 && strcmp(parts.items->path, state->checkpoint_path) != 0);
    if (parts.count == 0)
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: the log was cleaned meanwhile",
                    self->table->source.store->label, state->checkpoint_path);
    self->is_in_checkpoint = true;
    for (const log_file *part = parts.items; part < parts.items + parts.count; part++) {
        scan_file file = {part->path, part->info.size, .row_count = COUNT_UNKNOWN};
        TRY(part->is_json ? log_lines_visit(self->table, &part, 1,
                                            &(action_visitor){offer_line, .argument = self}, error)
                          : offer_parts(self, &file, 1, error));
    }
    const field *const *columns = self->request->columns;
    if (self->sidecars.sidecar_count == 0 || (!columns[ACTION_ADD] && !columns[ACTION_REMOVE]))
        return LKS_OK;
    return offer_parts(self, self->sidecars.sidecars, self->sidecars.sidecar_count, error);
}

static lks_status offer_commits(reconciler *self, lks_error *error)
{
    const delta_snapshot *state = self->request->state;
    int64_t from = state->checkpoint_version, to = state->listed.state.version;
    log_route route;
    if (log_find_route(&self->listing, from, to, false, &self->memory, &route, NULL) != LKS_OK)
        TRY(log_find_route(&self->listing, from, to, true, &self->memory, &route, error));
    for (size_t i = 0; i < route.count / 2; i++) {
        const log_file *older = route.steps[i];
        route.steps[i] = route.steps[route.count - 1 - i];
        route.steps[route.count - 1 - i] = older;
    }
    return log_lines_visit(self->table, route.steps, route.count,
                           &(action_visitor){offer_line, .argument = self}, error);
}

static lks_status run(reconciler *self, lks_error *error)
{
    const delta_snapshot *state = self->request->state;
    if (self->request->columns[ACTION_ADD])
        TRY(index_live_files(self, error));
    TRY(log_list(self->table, MAX(state->checkpoint_version, 0), self->request->watch,
                 &self->listing, error));
    TRY(offer_commits(self, error));
    if (state->checkpoint_version >= 0)
        TRY(offer_checkpoint(self, error));
    if (self->met_count < self->live.count)
        return FAIL(error, LKS_ERROR_CHANGED, "%s: its log has changed while it was being read",
                    self->table->uri);
    return LKS_OK;
}

lks_status reconcile_actions(const reconcile_request *request, lks_error *error)
{
    lks_table *table = request->state->table;
    reconciler self = {request, table, .reader = {.table = table}};
    lks_status status = run(&self, error);
    action_reader_free(&self.reader);
    log_listing_free(&self.listing);
    text_index_free(&self.live);
    text_index_free(&self.seen);
    text_free(&self.identity);
    arena_free(&self.memory);
    arena_free(&self.row_memory);
    return status;
}
