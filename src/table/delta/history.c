/* A summary of each commit that the log still holds. */
#include "table/history.h"

#include "table/delta/actions.h"
#include "table/delta/commit_time.h"
#include "table/delta/load.h"
#include "table/delta/log_bounds.h"

/* The log is read a few commits at a time, so that only the summaries add up. */
enum { COMMITS_AT_ONCE = 256 };
enum { ADDED, REMOVED };

typedef struct commit_summary {
    int64_t version, file_millis, stamp_millis;
    bool is_stamped;
    const char *operation, *parameters;
    int64_t files[2], rows[2];
} commit_summary;

/* A `remove` seldom says how many rows its file has. The file's `add` does, somewhere. */
typedef struct removed_file {
    commit_summary *commit;
    uint32_t path;
    uint64_t deleted;
} removed_file;

typedef struct history_reader {
    lks_table *table;
    monitor *watch;
    log_listing listing;
    arena memory;
    json_reader json;
    commit_summary *commits; /* oldest first */
    size_t commit_count;
    text_index paths;
    int64_t *row_counts; /* by path */
    removed_file *removals;
    size_t removal_count;
} history_reader;

static void add_rows(int64_t *total, int64_t row_count, uint64_t deleted)
{
    if (*total < 0 || row_count < 0 || deleted > (uint64_t)row_count ||
        ADD_OVERFLOWS(*total, row_count - (int64_t)deleted, total))
        *total = COUNT_UNKNOWN;
}

static lks_status count_action(history_reader *self, const file_action *action,
                               commit_summary *commit, lks_error *error)
{
    const listed_file *file = &action->file;
    size_t known = self->paths.count;
    uint32_t path = 0;
    int64_t rows = COUNT_UNKNOWN;
    TRY(log_row_count(&self->json, file->json, &rows, error));
    TRY(text_index_add(&self->paths, (lks_str){file->path, strlen(file->path)}, &self->memory,
                       &path, error));
    if (path == known)
        TRY_PUSH(&self->memory, self->row_counts, known, rows, error);
    self->row_counts[path] = MAX(self->row_counts[path], rows);

    removed_file gone = {commit, path, file->deleted ? file->deleted->count : 0};
    commit->files[action->is_add ? ADDED : REMOVED]++;
    if (action->is_add)
        add_rows(&commit->rows[ADDED], self->row_counts[path], gone.deleted);
    else
        TRY_PUSH(&self->memory, self->removals, self->removal_count, gone, error);
    return LKS_OK;
}

static lks_status summarize(history_reader *self, const log_actions *actions,
                            commit_summary *commit, lks_error *error)
{
    commit->is_stamped = actions->has_timestamp;
    commit->stamp_millis = actions->timestamp_millis;
    if (actions->operation)
        TRY_ALLOC(commit->operation = arena_string(&self->memory, actions->operation), error);
    if (actions->parameters)
        TRY_ALLOC(commit->parameters = arena_string(&self->memory, actions->parameters), error);
    for (const file_action *action = actions->first; action; action = action->next)
        TRY(count_action(self, action, commit, error));
    return LKS_OK;
}

static lks_status read_some(history_reader *self, const log_file *files, size_t count,
                            commit_summary *commits, lks_error *error)
{
    const log_file *steps[COMMITS_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        steps[i] = &files[i];
    log_route route = {.steps = steps, .count = count};
    log_reading reading;
    lks_status status = log_reading_init(&reading, self->table, &route, self->watch, error);
    if (status == LKS_OK)
        status = parallel_for(self->table->source.context->threads, count, reading.width,
                              log_read_step, &reading, self->watch, error);
    for (size_t i = 0; i < count && status == LKS_OK; i++)
        status = summarize(self, &reading.actions[i], &commits[i], error);
    log_reading_free(&reading);
    return status;
}

static lks_status read_commits(history_reader *self, int64_t version, uint64_t limit,
                               lks_error *error)
{
    TRY(log_list(self->table, 0, self->watch, &self->listing, error));
    const log_files *files = &self->listing.commits;
    size_t end = files->count;
    while (end > 0 && files->items[end - 1].version > version)
        end--;
    size_t count = limit ? MIN(limit, end) : end, first = end - count;
    const int64_t *times = commit_file_times(files, &self->memory);
    self->commits = ARENA_NEW(&self->memory, commit_summary, count);
    if (!times || !self->commits)
        return FAIL_MEMORY(error);
    self->commit_count = count;
    for (size_t i = 0; i < count; i++) {
        self->commits[i].version = files->items[first + i].version;
        self->commits[i].file_millis = times[first + i];
    }
    for (size_t i = 0; i < count; i += COMMITS_AT_ONCE)
        TRY(read_some(self, &files->items[first + i], MIN(count - i, (size_t)COMMITS_AT_ONCE),
                      &self->commits[i], error));
    return LKS_OK;
}

static lks_status learn_row_counts(history_reader *self, file_set *files, lks_error *error)
{
    file_statistics *known = NULL;
    TRY(file_set_statistics(files, &(statistics_request){.watch = self->watch}, &known, error));
    for (size_t i = 0; i < files->count; i++) {
        const char *text = file_set_at(files, i)->path;
        uint32_t path = text_index_find(&self->paths, (lks_str){text, strlen(text)});
        if (path != TEXT_NOT_FOUND)
            self->row_counts[path] = MAX(self->row_counts[path], *statistics_row_count(known, i));
    }
    shared_release(&known->head);
    return LKS_OK;
}

/* Files added before the first of the commits are in the snapshot that precedes it or, if the log
 * no longer has that, in the oldest checkpoint. */
static lks_status look_further_back(history_reader *self, lks_error *error)
{
    const log_listing *listing = &self->listing;
    int64_t before = self->commits->version - 1;
    if (before < 0)
        return LKS_OK;
    if (listing->commits.items->version > 0 && listing->checkpoints.count > 0)
        before = MAX(before, listing->checkpoints.items->version);
    delta_snapshot *state = NULL;
    lks_status status = delta_load(self->table, listing, NULL, before, self->watch, &state, error);
    if (status != LKS_OK)
        return delta_may_go_around(status) || status == LKS_ERROR_UNSUPPORTED ? LKS_OK : status;
    for (size_t i = 0; i < LAYER_COUNT && status == LKS_OK; i++) {
        if (state->listed.layers[i].files)
            status = learn_row_counts(self, state->listed.layers[i].files, error);
    }
    shared_release(&state->listed.state.head);
    return status;
}

static lks_status count_removed_rows(history_reader *self, lks_error *error)
{
    bool lacks_some = false;
    for (size_t i = 0; i < self->removal_count; i++)
        lacks_some |= self->row_counts[self->removals[i].path] == COUNT_UNKNOWN;
    if (lacks_some)
        TRY(look_further_back(self, error));
    for (const removed_file *gone = self->removals;
         gone && gone < self->removals + self->removal_count; gone++)
        add_rows(&gone->commit->rows[REMOVED], self->row_counts[gone->path], gone->deleted);
    return LKS_OK;
}

static lks_str optional_text(const char *text)
{
    return (lks_str){text, text ? strlen(text) : 0};
}

static lks_status read_history(history_reader *self, int64_t version, uint64_t limit, batch *rows,
                               lks_error *error)
{
    TRY(read_commits(self, version, limit, error));
    TRY(count_removed_rows(self, error));
    for (size_t i = self->commit_count; i-- > 0;) {
        const commit_summary *commit = &self->commits[i];
        bool uses_stamp = commit->is_stamped && self->commits[self->commit_count - 1].is_stamped;
        history_row row = {commit->version,
                           uses_stamp ? commit->stamp_millis : commit->file_millis,
                           optional_text(commit->operation),
                           optional_text(commit->parameters),
                           commit->files[ADDED],
                           commit->files[REMOVED],
                           commit->rows[ADDED],
                           commit->rows[REMOVED]};
        TRY(history_add_row(rows, &row, error));
    }
    return LKS_OK;
}

lks_status delta_history(snapshot *state, uint64_t limit, monitor *watch, batch *rows,
                         lks_error *error)
{
    history_reader reader = {.table = CONTAINER_OF(state, delta_snapshot, listed.state)->table,
                             .watch = watch};
    lks_status status = read_history(&reader, state->version, limit, rows, error);
    log_listing_free(&reader.listing);
    json_reader_free(&reader.json);
    text_index_free(&reader.paths);
    arena_free(&reader.memory);
    return status;
}
