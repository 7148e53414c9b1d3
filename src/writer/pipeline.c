#include "writer/pipeline.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_SUBMISSIONS = 32, IO_THREADS = 16, WAIT_MILLIS = 50 };
#define WORTH_A_THREAD (128 * KIB)

struct output_file {
    pipeline *owner;
    output_file *next, **link;
    file_writer layout;
    sink metadata;
    void *upload;
    store_access access;
    size_t number;
    leaf_summary *summaries; /* by leaf, if the destination wants them */
    bool is_uploading;
    bool has_writer; /* a thread is writing it; guarded by the owner's lock */
    size_t submitted, written;
    char path[];
};

typedef enum { STEP_ENCODING, STEP_ENCODED, STEP_WRITTEN } step;

typedef struct submission {
    struct submission *next;
    output_file *file;
    size_t turn; /* among the file's submissions */
    bool ends_file;
    step step;
    output_group group;
    /* A task for each column, in the file's order, then one that checks the order of the rows. */
    size_t task_count, tasks_begun, tasks_done;
} submission;

struct pipeline {
    pipeline_settings settings;
    lks_store *store;
    thread_pool *threads;
    compressor_pool compressors;
    job encoding, writing;
    monitor watch; /* stops the codecs, and a remote store's uploads */
    atomic_bool is_abandoned;
    atomic_bool is_caller_working; /* and so has claimed the watch */
    size_t files_added;            /* since the last drain */
    output_file *files;            /* the caller's thread alone uses this list */
    _Atomic uint64_t bytes_written, files_written, groups_written;

    mutex lock; /* guards the rest, and the submissions' progress */
    condition progressed;
    submission *oldest, **end;
    size_t size_in_flight, tasks_waiting, busy_writers;
    bool uses_threads;
    atomic_bool has_stopped; /* may be read without the lock, and `failure` once it is set */
    lks_error failure;
};

static void free_chunks(const pipeline *self, output_group *group)
{
    for (size_t i = 0; group->chunks && i < self->settings.plan->leaf_count; i++)
        encoded_chunk_free(&group->chunks[i]);
    free(group->chunks);
    group->chunks = NULL;
}

static lks_status append_to_upload(void *argument, lks_bytes bytes, lks_error *error)
{
    output_file *file = argument;
    const lks_store *store = file->owner->store;
    if (!file->is_uploading)
        TRY(store_upload_create(store, file->path, &file->access, &file->upload, error));
    file->is_uploading = true;
    TRY(store->operations.append(store->self, file->upload, bytes.data, bytes.size, error));
    file->owner->bytes_written += bytes.size;
    return LKS_OK;
}

static lks_status write_submission(pipeline *self, submission *item, lks_error *error)
{
    output_file *file = item->file;
    const lks_store *store = self->store;
    if (item->group.row_count > 0) {
        TRY(file_writer_add(&file->layout, &item->group, error));
        for (size_t i = 0; file->summaries && i < self->settings.plan->leaf_count; i++)
            leaf_summary_merge(&file->summaries[i], &self->settings.plan->leaves[i],
                               &item->group.chunks[i].summary);
        free_chunks(self, &item->group);
        self->groups_written++;
    }
    if (!item->ends_file)
        return LKS_OK;
    TRY(file_writer_finish(&file->layout, sink_view(&file->metadata), error));
    file_writer_free(&file->layout);
    file->is_uploading = false;
    TRY(store->operations.publish(store->self, file->upload,
                                  self->settings.destination->replaces_files, error));
    self->files_written++;
    return LKS_OK;
}

static void free_file(output_file *file)
{
    const lks_store *store = file->owner->store;
    if (file->is_uploading)
        store->operations.discard(store->self, file->upload);
    *file->link = file->next;
    if (file->next)
        file->next->link = file->link;
    file_writer_free(&file->layout);
    sink_free(&file->metadata);
    free(file->summaries);
    free(file);
}

static lks_status report_file(const pipeline *self, const output_file *file, lks_error *error)
{
    const write_plan *plan = self->settings.plan;
    committer *place = self->settings.destination;
    written_leaf *leaves = calloc(plan->leaf_count, sizeof *leaves);
    TRY_ALLOC(leaves, error);
    written_file report = {file->path, file->number, file->layout.size, file->layout.row_count,
                           .leaves = leaves};
    for (size_t i = 0; i < plan->leaf_count; i++) {
        const leaf_plan *leaf = &plan->leaves[i];
        if (leaf->max_repetition == 0)
            leaves[report.leaf_count++] = (written_leaf){
                {leaf->path, leaf->depth}, leaf_summary_bounds(&file->summaries[i], leaf)};
    }
    lks_status status = place->operations->note_file(place, &report, error);
    free(leaves);
    return status;
}

/* From here to `is_behind`, each function is called with the lock, and drops it while it works. */

static void note_progress(pipeline *self, lks_status status, const lks_error *error)
{
    if (status != LKS_OK && !self->has_stopped) {
        self->failure = *error;
        self->failure.status = status;
        self->has_stopped = true;
    }
    condition_signal(&self->progressed);
}

static bool is_ready_to_write(const submission *item)
{
    const output_file *file = item->file;
    if (item->step == STEP_WRITTEN || item->turn != file->written || file->has_writer)
        return false;
    return item->step == STEP_ENCODED || file_writer_can_advance(&file->layout, &item->group);
}

static void invite_writers(pipeline *self)
{
    size_t ready = 0;
    for (const submission *item = self->oldest; item; item = item->next)
        ready += is_ready_to_write(item);
    if (self->uses_threads && self->busy_writers < IO_THREADS)
        job_invite(self->threads, &self->writing, MIN(ready, IO_THREADS - self->busy_writers));
}

static bool encode_one(pipeline *self)
{
    if (self->has_stopped || self->tasks_waiting == 0)
        return false;
    submission *item = self->oldest;
    while (item->tasks_begun == item->task_count)
        item = item->next;
    assert(item->step == STEP_ENCODING);
    size_t column = item->tasks_begun++;
    self->tasks_waiting--;

    mutex_unlock(&self->lock);
    lks_error error;
    const write_plan *plan = self->settings.plan;
    lks_status status =
        column < plan->column_count
            ? output_group_encode_column(&item->group, column, &self->compressors, &error)
            : output_group_check_order(&item->group, plan, &error);
    (void)store_blame(self->store, item->file->path, status, &error);
    mutex_lock(&self->lock);

    note_progress(self, status, &error);
    if (++item->tasks_done == item->task_count) {
        item->step = STEP_ENCODED;
        invite_writers(self);
    }
    return true;
}

static bool write_one(pipeline *self)
{
    submission *item = self->oldest;
    while (item && !is_ready_to_write(item))
        item = item->next;
    if (self->has_stopped || !item)
        return false;
    output_file *file = item->file;
    bool is_whole = item->step == STEP_ENCODED;
    file->has_writer = true;
    self->busy_writers++;

    mutex_unlock(&self->lock);
    lks_error error = {0};
    store_lend_watch(self->store, &self->watch);
    lks_status status = is_whole ? write_submission(self, item, &error)
                                 : file_writer_advance(&file->layout, &item->group, &error);
    store_lend_watch(self->store, NULL);
    (void)store_blame(self->store, file->path, status, &error);
    mutex_lock(&self->lock);

    note_progress(self, status, &error);
    assert(file->has_writer && item->turn == file->written);
    file->has_writer = false;
    self->busy_writers--;
    if (is_whole) {
        item->step = STEP_WRITTEN;
        file->written++;
    }
    return true;
}

static void free_submission(pipeline *self, submission *item)
{
    output_group_free_rows(&item->group);
    free_chunks(self, &item->group);
    free(item);
}

/* Takes the submissions that are written off the list, keeping their order. */
static submission *take_written(pipeline *self)
{
    submission *written = NULL;
    submission **end = &written;
    for (self->end = &self->oldest; *self->end;) {
        submission *item = *self->end;
        if (item->step != STEP_WRITTEN) {
            self->end = &item->next;
            continue;
        }
        self->size_in_flight -= item->group.size;
        *self->end = item->next;
        item->next = NULL;
        *end = item;
        end = &item->next;
    }
    return written;
}

/* Releases what is no longer needed. Only the caller's thread does, since an Arrow array's producer
 * may not expect any other. */
static void tidy_up(pipeline *self)
{
    for (submission *item = self->oldest; item; item = item->next) {
        if (item->step != STEP_ENCODING && item->group.leaves) {
            mutex_unlock(&self->lock);
            output_group_free_rows(&item->group);
            mutex_lock(&self->lock);
        }
    }
    submission *item = take_written(self);
    mutex_unlock(&self->lock);
    lks_error error;
    lks_status status = LKS_OK;
    for (submission *next; item; item = next) {
        next = item->next;
        if (item->ends_file && item->file->summaries && !self->has_stopped && status == LKS_OK)
            status = report_file(self, item->file, &error);
        if (item->ends_file)
            free_file(item->file);
        free_submission(self, item);
    }
    mutex_lock(&self->lock);
    if (status != LKS_OK)
        note_progress(self, status, &error);
}

static void work_or_wait(pipeline *self)
{
    if (encode_one(self) || (!self->uses_threads && write_one(self)))
        return;
    thread_pool_lend_core(self->threads);
    bool was_woken = condition_wait_for(&self->progressed, &self->lock, WAIT_MILLIS);
    thread_pool_reclaim_core(self->threads);
    /* The system may have refused to start a thread. */
    if (!was_woken && self->busy_writers == 0)
        write_one(self);
}

/* Leaves the workers a task each to go on with while the caller fetches more rows. */
static bool is_behind(const pipeline *self, bool drains)
{
    size_t count = 0;
    for (const submission *item = self->oldest; item; item = item->next)
        count += item->step != STEP_WRITTEN;
    if (drains || !self->uses_threads)
        return count > 0;
    return self->tasks_waiting >= thread_pool_threads(self->threads) ||
           count > MOST_SUBMISSIONS + thread_pool_threads(self->threads) ||
           (count > 1 && self->size_in_flight > self->settings.most_in_flight);
}

/* The watch's progress callback, so the caller is also asked in the middle of its own task. */
static bool poll_caller(void *argument, const lks_stats *stats)
{
    (void)stats;
    pipeline *self = argument;
    lks_error error;
    bool may_ask = self->is_caller_working && !self->has_stopped;
    lks_status status = may_ask ? self->settings.poll(self->settings.argument, &error) : LKS_OK;
    if (status != LKS_OK) {
        mutex_lock(&self->lock);
        note_progress(self, status, &error);
        mutex_unlock(&self->lock);
    }
    return !self->has_stopped;
}

static lks_status catch_up(pipeline *self, bool drains, lks_error *error)
{
    monitor_claim(&self->watch);
    self->is_caller_working = true;
    mutex_lock(&self->lock);
    while (!self->has_stopped && is_behind(self, drains)) {
        work_or_wait(self);
        tidy_up(self);
        if (!is_behind(self, drains))
            break;
        mutex_unlock(&self->lock);
        poll_caller(self, NULL);
        mutex_lock(&self->lock);
    }
    tidy_up(self);
    mutex_unlock(&self->lock);
    self->is_caller_working = false;
    return pipeline_check(self, error);
}

static void run_encoding(job *work)
{
    pipeline *self = CONTAINER_OF(work, pipeline, encoding);
    mutex_lock(&self->lock);
    while (encode_one(self))
        continue;
    mutex_unlock(&self->lock);
}

static void run_writing(job *work)
{
    pipeline *self = CONTAINER_OF(work, pipeline, writing);
    mutex_lock(&self->lock);
    while (write_one(self))
        continue;
    mutex_unlock(&self->lock);
}

static void note_part(void *argument)
{
    pipeline *self = argument;
    mutex_lock(&self->lock);
    invite_writers(self);
    mutex_unlock(&self->lock);
}

lks_status pipeline_new(pipeline **result, const pipeline_settings *settings, lks_error *error)
{
    pipeline *self = *result = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->settings = *settings;
    self->store = settings->destination->target.store;
    self->threads = settings->plan->context->threads;
    self->encoding = (job){.run = run_encoding};
    self->writing = (job){.run = run_writing, .waits_on_io = true};
    self->end = &self->oldest;
    self->uses_threads = self->store->costs.has_latency;
    monitor_init(&self->watch);
    self->watch.cancelled = &self->is_abandoned;
    self->watch.on_progress = poll_caller;
    self->watch.progress_argument = self;
    compressor_pool_init(&self->compressors, settings->plan, &self->watch);
    mutex_init(&self->lock);
    condition_init(&self->progressed);
    return LKS_OK;
}

void pipeline_free(pipeline *self)
{
    if (!self)
        return;
    mutex_lock(&self->lock);
    self->has_stopped = true;
    mutex_unlock(&self->lock);
    self->is_abandoned = true;
    job_finish(self->threads, &self->encoding);
    job_finish(self->threads, &self->writing);
    for (submission *item = self->oldest, *next; item; item = next) {
        next = item->next;
        free_submission(self, item);
    }
    for (output_file *file = self->files, *next; file; file = next) {
        next = file->next;
        free_file(file);
    }
    compressor_pool_destroy(&self->compressors);
    monitor_destroy(&self->watch);
    condition_destroy(&self->progressed);
    mutex_destroy(&self->lock);
    free(self);
}

lks_status pipeline_add_file(pipeline *self, const new_file *wanted, output_file **file,
                             lks_error *error)
{
    const char *path = wanted->path;
    output_file *added = *file = calloc(1, sizeof *added + strlen(path) + 1);
    TRY_ALLOC(added, error);
    memcpy(added->path, path, strlen(path) + 1);
    added->owner = self;
    added->access = wanted->access;
    added->number = wanted->number;
    added->metadata.memory = self->settings.plan->context->memory;
    file_writer_init(&added->layout, self->settings.plan, append_to_upload, added);
    added->next = self->files;
    added->link = &self->files;
    if (self->files)
        self->files->link = &added->next;
    self->files = added;
    self->files_added++;
    if (self->settings.destination->operations->note_file)
        TRY_ALLOC(added->summaries = calloc(self->settings.plan->leaf_count, sizeof(leaf_summary)),
                  error);
    return LKS_OK;
}

uint64_t pipeline_file_size(const output_file *file)
{
    return file->layout.size;
}

static void enqueue(pipeline *self, submission *item)
{
    mutex_lock(&self->lock);
    *self->end = item;
    self->end = &item->next;
    self->size_in_flight += item->group.size;
    self->tasks_waiting += item->task_count;
    self->uses_threads |= item->group.size >= WORTH_A_THREAD || self->files_added > 1;
    if (self->uses_threads)
        job_invite(self->threads, &self->encoding,
                   MIN(self->tasks_waiting, thread_pool_threads(self->threads) - 1));
    invite_writers(self);
    mutex_unlock(&self->lock);
}

lks_status pipeline_submit(pipeline *self, output_file *file, output_group *group,
                           const lks_bytes *metadata, lks_error *error)
{
    const write_plan *plan = self->settings.plan;
    if (metadata) {
        sink_add(&file->metadata, metadata->data, metadata->size);
        TRY(sink_check(&file->metadata, error));
    }
    TRY(output_group_make_leaves(group, plan, error));
    size_t tasks = group->row_count > 0 ? plan->column_count + (plan->sorted_by_count > 0) : 0;
    submission *item = calloc(1, sizeof *item);
    encoded_chunk *chunks = calloc(plan->leaf_count, sizeof *chunks);
    if (!item || !chunks) {
        free(item);
        free(chunks);
        return FAIL_MEMORY(error);
    }
    *item = (submission){.file = file,
                         .turn = file->submitted++,
                         .ends_file = metadata != NULL,
                         .step = tasks > 0 ? STEP_ENCODING : STEP_ENCODED,
                         .group = *group,
                         .task_count = tasks};
    for (size_t i = 0; i < plan->leaf_count; i++)
        chunks[i] = (encoded_chunk){.on_part = note_part, .argument = self};
    item->group.chunks = chunks;
    *group = (output_group){0};
    enqueue(self, item);
    return catch_up(self, false, error);
}

void pipeline_tidy_up(pipeline *self)
{
    mutex_lock(&self->lock);
    tidy_up(self);
    mutex_unlock(&self->lock);
}

lks_status pipeline_check(const pipeline *self, lks_error *error)
{
    return self->has_stopped ? error_copy(error, &self->failure) : LKS_OK;
}

lks_status pipeline_drain(pipeline *self, lks_error *error)
{
    self->files_added = 0;
    return catch_up(self, true, error);
}

void pipeline_stats(const pipeline *self, lks_write_stats *stats)
{
    stats->bytes = self->bytes_written;
    stats->files = self->files_written;
    stats->row_groups = self->groups_written;
}
