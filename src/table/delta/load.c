#include "table/delta/load.h"

#include "table/delta/checkpoint.h"
#include "table/delta/checksum.h"
#include "table/delta/conversion.h"
#include "table/delta/log_bounds.h"
#include "table/delta/partition_values.h"
#include "table/delta/replay.h"

#include <stdio.h>

static const snapshot_operations OPERATIONS = {.choose_files = listed_choose_files,
                                               .refresh = delta_refresh,
                                               .describe_files = listed_describe_files,
                                               .history = delta_history};

typedef enum {
    FAILED_OTHERWISE,
    FAILED_IN_CHECKPOINT,
    FAILED_IN_COMMITS,
    FAILED_CHECKSUM
} failure_place;

/* One way to a version: from a checkpoint, an earlier snapshot or nothing, through commits. */
typedef struct load_attempt {
    lks_table *table;
    const log_listing *listing;
    const delta_snapshot *earlier;
    log_files checkpoint;
    int64_t version;
    monitor *watch;

    log_route route;
    log_reading reading;
    log_actions of_checkpoint;
    version_checksum checksum;
    replay changes;
    delta_snapshot *result;
    failure_place failure;
} load_attempt;

static lks_status blame_table(const lks_table *table, lks_status status, lks_error *error)
{
    return store_blame(table->source.store, table->path, status, error);
}

/* Task 0 is the checkpoint and the last is the checksum, so they are read while the commits are. */
static lks_status read_task(void *argument, size_t task, size_t worker, lks_error *error)
{
    load_attempt *self = argument;
    if (task > self->route.count) {
        checksum_read(self->table, self->watch, &self->checksum);
        return LKS_OK;
    }
    if (task > 0)
        return log_read_step(&self->reading, task - 1, worker, error);
    if (self->checkpoint.count == 0)
        return LKS_OK;
    lks_status status = checkpoint_read(&self->reading.readers[worker], self->checkpoint,
                                        &self->result->listed.layers[LAYER_BASE].files,
                                        &self->of_checkpoint, error);
    if (status != LKS_OK)
        self->failure = FAILED_IN_CHECKPOINT;
    return status;
}

/* The version that the route starts from, or -1. */
static int64_t first_version(const load_attempt *self)
{
    if (self->earlier)
        return self->earlier->listed.state.version;
    return self->checkpoint.count ? self->checkpoint.items->version : -1;
}

/* That of the newest version on the route that has one, or NULL. */
static const log_file *newest_checksum(const load_attempt *self)
{
    const log_files *checksums = &self->listing->checksums;
    for (size_t step = self->route.count; step-- > 0;) {
        const log_file *file = log_files_find(checksums, self->route.steps[step]->last_version);
        if (file)
            return file;
    }
    return self->earlier ? NULL : log_files_find(checksums, first_version(self));
}

static lks_status read_log(load_attempt *self, bool allow_compactions, lks_error *error)
{
    lks_status status =
        log_find_route(self->listing, first_version(self), self->version, allow_compactions,
                       &self->changes.scratch, &self->route, error);
    TRY(blame_table(self->table, status, error));
    TRY(log_reading_init(&self->reading, self->table, &self->route, self->watch, error));
    self->failure = FAILED_IN_COMMITS;
    self->checksum.file = newest_checksum(self);
    size_t task_count = 1 + self->route.count + (self->checksum.file != NULL);
    TRY(parallel_for(self->table->source.context->threads, task_count, self->reading.width,
                     read_task, self, self->watch, error));
    self->failure = FAILED_OTHERWISE;
    /* A checksum whose reading was stopped would pass for one that says nothing. */
    return monitor_check(self->watch, error);
}

static lks_status define_table(load_attempt *self, table_definition *definition, lks_error *error)
{
    const json *protocol = self->earlier ? self->earlier->protocol : self->of_checkpoint.protocol;
    const json *metadata = self->earlier ? self->earlier->metadata : self->of_checkpoint.metadata;
    for (size_t step = 0; step < self->route.count; step++) {
        const log_actions *actions = &self->reading.actions[step];
        protocol = actions->protocol ? actions->protocol : protocol;
        metadata = actions->metadata ? actions->metadata : metadata;
    }
    listed_snapshot *listed = &self->result->listed;
    lks_status status = definition_read(protocol, metadata, DEFINED_FOR_READING, &listed->memory,
                                        definition, error);
    TRY(blame_table(self->table, status, error));
    if (self->table->options.int96_nanoseconds)
        definition_use_nanoseconds(definition);
    listed->state.schema = definition->schema;
    listed->state.schema_is_complete = true;
    listed->state.source.matching = definition->matching;
    listed->partition_count = definition->partition_count;
    lks_str id = json_get_string(metadata, "id");
    TRY_ALLOC(listed->state.table_id = arena_copy(&listed->memory, id.data, id.size), error);
    TRY(json_keep(protocol, &listed->memory, &self->result->protocol, error));
    return json_keep(metadata, &listed->memory, &self->result->metadata, error);
}

static void mark_files(const log_actions *actions, time_window written)
{
    for (file_action *action = actions->first; action; action = action->next) {
        action->file.is_adopted = actions->adopts_files;
        action->file.is_in_window = window_holds(written, action->modified_millis);
    }
}

/* Notes what the log says of where its files came from. See conversion.h. */
static lks_status trace_origin(load_attempt *self, lks_error *error)
{
    const json *metadata = self->result->metadata;
    file_set *base = self->result->listed.layers[LAYER_BASE].files;
    file_set *recent = self->result->listed.layers[LAYER_RECENT].files;
    if (self->earlier)
        shared_retain(recent->origin = self->earlier->listed.layers[LAYER_RECENT].files->origin);
    else
        TRY(file_set_add_origin(recent, self->table, self->listing, error));
    if (self->checkpoint.count > 0) {
        shared_retain(base->origin = recent->origin);
        base->written = written_window(metadata, self->checkpoint.items);
        mark_files(&self->of_checkpoint, base->written);
    }
    for (size_t step = 0; step < self->route.count; step++) {
        const log_actions *actions = &self->reading.actions[step];
        mark_files(actions, written_window(metadata, self->route.steps[step]));
        if (self->route.steps[step]->last_version == 0)
            TRY(table_origin_learn(file_set_origin(recent), actions, error));
    }
    return LKS_OK;
}

/* The warning is left out when there is no memory for it. */
static void warn(delta_snapshot *state, const char *what, const lks_error *cause)
{
    state->listed.warning = arena_format(&state->listed.memory, "%s: %s", what, cause->message);
}

static lks_status verify(load_attempt *self, const file_layer *layers, lks_error *error)
{
    lks_error cause;
    if (checksum_verify(&self->checksum, layers, &cause) == LKS_OK)
        return LKS_OK;
    /* With no file on either side, there are no rows to lose. */
    if (!layers[LAYER_BASE].files && layers[LAYER_RECENT].files->count == 0 &&
        checksum_files_are_gone(&self->checksum, &self->reading.readers[0])) {
        warn(self->result, "the table is empty, and the files that its checksum lists are gone",
             &cause);
        return LKS_OK;
    }
    TRY(monitor_check(self->watch, error));
    self->failure = FAILED_CHECKSUM;
    return error_copy(error, &cause);
}

/* Makes `layers` what the actions so far leave. The recent one starts empty. */
static lks_status settle(load_attempt *self, file_layer *layers, arena *memory, lks_error *error)
{
    if (layers[LAYER_BASE].files)
        TRY(replay_mark_removed(&self->changes, &layers[LAYER_BASE], memory, error));
    return replay_collect(&self->changes, layers[LAYER_RECENT].files, error);
}

/* The newest checksum may be of a version on the way, as not every writer makes them. */
static lks_status verify_on_the_way(load_attempt *self, int64_t version, lks_error *error)
{
    if (!self->checksum.file || self->checksum.file->version != version || version == self->version)
        return LKS_OK;
    file_layer layers[LAYER_COUNT] = {[LAYER_BASE] = self->result->listed.layers[LAYER_BASE]};
    TRY(file_set_new(&layers[LAYER_RECENT].files, &self->table->source, error));
    lks_status status = settle(self, layers, &self->changes.scratch, error);
    if (status == LKS_OK)
        status = verify(self, layers, error);
    file_set_release(layers[LAYER_RECENT].files);
    return status;
}

static lks_status apply_actions(load_attempt *self, lks_error *error)
{
    listed_snapshot *listed = &self->result->listed;
    file_layer *base = &listed->layers[LAYER_BASE];
    TRY(file_set_new(&listed->layers[LAYER_RECENT].files, &self->table->source, error));
    file_set *recent = listed->layers[LAYER_RECENT].files;
    recent->read_statistics = log_bounds_parse_all;
    TRY(trace_origin(self, error));
    if (self->earlier) {
        *base = self->earlier->listed.layers[LAYER_BASE];
        if (base->files)
            shared_retain(&base->files->head);
        TRY(replay_add_files(&self->changes, self->earlier->listed.layers[LAYER_RECENT].files,
                             &recent->memory, error));
    }
    TRY(replay_add(&self->changes, &self->of_checkpoint, error));
    TRY(verify_on_the_way(self, first_version(self), error));
    for (size_t step = 0; step < self->route.count; step++) {
        TRY(replay_add(&self->changes, &self->reading.actions[step], error));
        TRY(verify_on_the_way(self, self->route.steps[step]->last_version, error));
    }
    TRY(settle(self, listed->layers, &listed->memory, error));
    for (size_t worker = 0; worker < self->reading.width; worker++)
        arena_absorb(&recent->memory, &self->reading.readers[worker].added);
    TRY(file_set_charge(recent, error));
    bool has_checksum = self->checksum.file && self->checksum.file->version == self->version;
    return has_checksum ? verify(self, listed->layers, error) : LKS_OK;
}

static lks_status build(load_attempt *self, bool allow_compactions, lks_error *error)
{
    listed_snapshot *listed = listed_snapshot_new(sizeof(delta_snapshot), &OPERATIONS,
                                                  &self->table->source, self->table->path);
    TRY_ALLOC(listed, error);
    self->result = CONTAINER_OF(listed, delta_snapshot, listed);
    self->result->table = self->table;
    listed->state.has_version = true;
    listed->state.version = self->version;
    listed->state.prunes_by_bounds = listed->state.files_are_immutable = true;
    (void)snprintf(self->result->anchor, sizeof self->result->anchor, "%s",
                   delta_anchor(self->listing, self->version));

    self->result->checkpoint_version =
        self->earlier ? self->earlier->checkpoint_version : first_version(self);
    const char *checkpoint = self->earlier            ? self->earlier->checkpoint_path
                             : self->checkpoint.count ? self->checkpoint.items->path
                                                      : "";
    TRY_ALLOC(self->result->checkpoint_path = arena_string(&listed->memory, checkpoint), error);

    table_definition definition;
    TRY(read_log(self, allow_compactions, error));
    TRY(define_table(self, &definition, error));
    TRY(apply_actions(self, error));
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        if (listed->layers[i].files)
            TRY(partition_values_parse(&listed->layers[i], &definition, self->table->zone,
                                       &listed->memory, error));
    }
    return LKS_OK;
}

/* `plan` comes back with the result, or with where it failed. */
static lks_status try_route(load_attempt *plan, bool allow_compactions, lks_error *error)
{
    load_attempt self = {.table = plan->table,
                         .listing = plan->listing,
                         .earlier = plan->earlier,
                         .checkpoint = plan->checkpoint,
                         .version = plan->version,
                         .watch = plan->watch};
    lks_status status = build(&self, allow_compactions, error);
    log_reading_free(&self.reading);
    replay_free(&self.changes);
    if (status != LKS_OK && self.result)
        shared_release(&self.result->listed.state.head);
    plan->result = status == LKS_OK ? self.result : NULL;
    plan->failure = self.failure;
    plan->route.has_compactions = self.route.has_compactions;
    return status;
}

static lks_status try_start(load_attempt *plan, lks_error *error)
{
    lks_status status = try_route(plan, true, error);
    bool blames_compaction = plan->route.has_compactions && (plan->failure == FAILED_IN_COMMITS ||
                                                             plan->failure == FAILED_CHECKSUM);
    if (blames_compaction && delta_may_go_around(status) && try_route(plan, false, NULL) == LKS_OK)
        return LKS_OK;
    return status;
}

lks_status delta_load(lks_table *table, const log_listing *listing, const delta_snapshot *earlier,
                      int64_t version, monitor *watch, delta_snapshot **result, lks_error *error)
{
    load_attempt plan = {
        .table = table, .listing = listing, .earlier = earlier, .version = version, .watch = watch};
    size_t position = earlier ? 0 : listing->checkpoints.count;
    plan.checkpoint = log_previous_checkpoint(listing, version, &position);
    lks_error first;
    lks_status status = try_start(&plan, &first);
    first.status = status;

    /* A wrong total may be the checkpoint's doing. If an older one gives it too, it is not. */
    if (plan.failure == FAILED_CHECKSUM && plan.checkpoint.count > 0)
        plan.failure = FAILED_IN_CHECKPOINT;
    while (plan.failure == FAILED_IN_CHECKPOINT && delta_may_go_around(status)) {
        plan.checkpoint = log_previous_checkpoint(listing, version, &position);
        status = try_start(&plan, NULL);
    }
    *result = plan.result;
    if (status != LKS_OK)
        TRY(monitor_check(watch, error));
    if (status != LKS_OK) /* the newest checkpoint's failure is the one to report */
        return error_copy(error, &first);
    if (first.status != LKS_OK && !plan.result->listed.warning)
        warn(plan.result, "a checkpoint was passed over", &first);
    return LKS_OK;
}

delta_snapshot *delta_snapshot_of(snapshot *state)
{
    return state->operations == &OPERATIONS ? CONTAINER_OF(state, delta_snapshot, listed.state)
                                            : NULL;
}

const char *delta_anchor(const log_listing *listing, int64_t version)
{
    const log_file *file = log_files_find(&listing->commits, version);
    if (!file)
        file = log_files_find(&listing->checkpoints, version);
    return file ? file->info.version : "";
}

bool delta_may_go_around(lks_status status)
{
    return status == LKS_ERROR_CORRUPT || status == LKS_ERROR_NOT_FOUND ||
           status == LKS_ERROR_CHANGED || status == LKS_ERROR_SCHEMA;
}
