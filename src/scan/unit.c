#include "scan/unit.h"

#include <stdlib.h>

#define MOST_BATCH_ROWS ((size_t)128 * 1024)
enum { CACHED_BATCH_BYTES = 1280 << 10, FEWEST_CACHED_ROWS = 8192 };

/* Row groups share a unit, and so a batch, up to these sizes. */
#define SHARED_ROWS ((uint64_t)64 * 1024)
#define SHARED_SIZE MIB

/* The morsels of a row group when threads would otherwise be idle. */
#define SMALL_MORSEL MIB

/* Adds a file's rows to `count`, if all that is asked is a count that its entry already gives. */
static bool add_listed_rows(const scan_request *request, const scan_file *file, uint64_t *count)
{
    uint64_t deleted = file->deleted ? file->deleted->count : 0;
    if (request->output_count > 0 || !(file->all_match || request->filter->kind == PREDICATE_TRUE))
        return false;
    if (file->only_rows ? file->deleted != NULL
                        : file->row_count < 0 || deleted > (uint64_t)file->row_count)
        return false;
    uint64_t rows = file->only_rows ? row_ranges_count_within(file->only_rows, 0, UINT64_MAX)
                                    : (uint64_t)file->row_count - deleted;
    if (rows > INT64_MAX - *count)
        return false;
    *count += rows;
    return true;
}

unit unit_of_files(const scan_request *request, size_t first, size_t *end)
{
    unit work = {.file_index = first};
    for (*end = first; *end < request->file_count &&
                       add_listed_rows(request, &request->files[*end], &work.listed_rows);)
        ++*end;
    work.is_listed = *end > first;
    *end += !work.is_listed;
    work.work = WORK_PER_FILE * (*end - first);
    return work;
}

void unit_rest(unit *work)
{
    group_reader_free(&work->reader);
    prefetch_clear(&work->fetched);
    work->has_fetched = false;
}

static void release_plan(group_plan *plan)
{
    shared_release(plan ? &plan->head : NULL);
}

void unit_free(unit *work)
{
    unit_rest(work);
    release_plan(work->at.plan);
    shared_release(work->file ? &work->file->head : NULL);
    *work = (unit){0};
}

bool unit_shrink_batches(unit *work)
{
    bool can_shrink = work->batch_rows > 1;
    work->batch_rows = divide_up(work->batch_rows, 8);
    return can_shrink;
}

static uint64_t rows_of(const kept_group *group)
{
    return group->rows.end - group->rows.begin;
}

/* The memory that a step takes to read row groups of that stored size. */
static size_t size_to_read(const file_plan *file, uint64_t stored_size)
{
    return MIN(4 * stored_size, file->setup->batch_size) +
           SIZE_PER_COLUMN * file->layout->part_count;
}

/* Gives `work` the row groups from `first` on that are small enough to go together. */
static void take_groups(unit *work, size_t first)
{
    const file_plan *file = work->file;
    const scan_setup *setup = file->setup;
    uint64_t rows = 0;
    uint64_t size = 0;
    size_t end = first;
    for (; end < file->group_count; end++) {
        const kept_group *group = &file->groups[end];
        bool is_read = setup->request.output_count > 0 || group->filter->kind != PREDICATE_TRUE;
        if (end > first && is_read &&
            (rows + rows_of(group) > SHARED_ROWS || size + group->stored_size > SHARED_SIZE))
            break;
        rows += is_read ? rows_of(group) : 0;
        size += is_read ? group->stored_size : 0;
    }
    work->at.group = first;
    work->group_end = end;
    work->work =
        WORK_PER_FILE * end / file->group_count - WORK_PER_FILE * first / file->group_count;
    /* A large row group's size is known once it is planned, which is then a step of its own. */
    work->expected_size = size_to_read(file, size > SHARED_SIZE ? 0 : size);
}

static lks_status make_followers(unit_step *step, size_t count, lks_error *error)
{
    TRY_ALLOC(step->followers = malloc(count * sizeof *step->followers), error);
    return LKS_OK;
}

static unit *add_follower(const unit *work, unit_step *step)
{
    unit *follower = &step->followers[step->follower_count++];
    shared_retain(&work->file->head);
    *follower = (unit){.file_index = work->file_index, .file = work->file};
    return follower;
}

static lks_status open_file(unit *work, scan_setup *setup, unit_step *step, lks_stats *stats,
                            lks_error *error)
{
    file_plan *file;
    TRY(file_plan_new(setup, work->file_index, stats, &file, error));
    if (file->group_count > 1 && make_followers(step, file->group_count, error) != LKS_OK) {
        shared_release(&file->head);
        return LKS_ERROR_MEMORY;
    }
    work->file = file;

    step->is_done = file->group_count == 0;
    if (step->is_done)
        return LKS_OK;
    take_groups(work, 0);
    for (size_t next = work->group_end; next < file->group_count;) {
        unit *follower = add_follower(work, step);
        take_groups(follower, next);
        next = follower->group_end;
    }
    return LKS_OK;
}

/* One request for all of a few small row groups saves a remote file several round trips. */
static lks_status fetch_small_groups(unit *work, lks_error *error)
{
    const file_plan *file = work->file;
    uint64_t size = 0;
    for (size_t i = work->at.group; i < work->group_end; i++)
        size += file->groups[i].stored_size;
    for (size_t i = work->at.group; i < work->group_end && size <= SHARED_SIZE; i++) {
        if (file->setup->request.output_count == 0 &&
            file->groups[i].filter->kind == PREDICATE_TRUE)
            continue;
        TRY(group_plan_open(work->file, &work->fetched, error));
        TRY(group_want_whole(file, &file->groups[i], &work->fetched, error));
    }
    work->has_fetched = true;
    return prefetch_run(&work->fetched, error);
}

static void expect_size(unit *work)
{
    const group_plan *plan = work->at.plan;
    const scan_setup *setup = work->file->setup;
    lks_amount share = {0};
    group_plan_add_rows(plan, group_plan_count(plan, work->at.rows.begin, work->at.rows.end),
                        &share);
    work->expected_size =
        size_to_read(work->file, share.bytes) + (setup->costs.has_latency ? share.bytes : 0);
}

static lks_status cut_into_morsels(unit *work, unit_step *step, lks_error *error)
{
    group_plan *plan = work->at.plan;
    const scan_setup *setup = work->file->setup;
    size_t threads = setup->request.source.context->thread_count;
    uint64_t *cuts = NULL;
    size_t count = 0;
    bool ends_early =
        plan->filter->kind == PREDICATE_TRUE && step->row_limit < rows_of(plan->group) / 2;
    /* Morsels of a remote row group cost a request each, so they must be needed. */
    bool is_pointless =
        setup->costs.has_latency
            ? !step->wants_morsels && plan->group->stored_size <= 4 * setup->batch_size
            : threads == 1;
    if (is_pointless || ends_early)
        return LKS_OK;
    uint64_t morsel_size = setup->batch_size;
    if (step->wants_morsels && !setup->costs.has_latency)
        morsel_size = MIN(morsel_size, MAX(SMALL_MORSEL, group_plan_effort(plan) / (4 * threads)));
    TRY(group_plan_cut(plan, &work->fetched, morsel_size, &cuts, &count, error));
    if (count == 0)
        return LKS_OK;
    TRY(make_followers(step, count, error));

    uint64_t share = work->work / (count + 1);
    for (size_t i = 0; i < count; i++) {
        unit *morsel = add_follower(work, step);
        shared_retain(&plan->head);
        morsel->at = (unit_position){
            work->at.group, plan, {cuts[i], i + 1 < count ? cuts[i + 1] : work->at.rows.end}};
        morsel->group_end = work->group_end;
        expect_size(morsel);
        morsel->work = share;
    }
    work->at.rows.end = cuts[0];

    work->work -= share * count;
    return LKS_OK;
}

static lks_status plan_group(unit *work, lks_stats *stats, lks_error *error)
{
    const kept_group *group = &work->file->groups[work->at.group];
    if (work->file->setup->costs.has_latency && !work->has_fetched)
        TRY(fetch_small_groups(work, error));
    work->at.rows = (row_range){0, rows_of(group)};
    return group_plan_new(work->file, group, &work->fetched, stats, &work->at.plan, error);
}

static size_t estimate_batch_rows(const group_plan *plan)
{
    const scan_setup *setup = plan->file->setup;
    double row_size = 1 + 8 * (double)setup->request.output_count / 4;
    for (size_t part = 0; plan->chunks && part < plan->file->layout->part_count; part++) {
        if (plan->chunks[part].leaf)
            row_size +=
                (double)chunk_decoded_size(&plan->chunks[part]) / (double)rows_of(plan->group);
    }
    double rows = MIN((double)MOST_BATCH_ROWS, 1 + (double)setup->batch_size / row_size);
    if (setup->is_consumed_at_once)
        rows = MIN(rows, MAX(FEWEST_CACHED_ROWS, CACHED_BATCH_BYTES / row_size));
    return (size_t)rows;
}

static lks_status start_batch(unit *work, const unit_step *step, filling *target, lks_error *error)
{
    const scan_setup *setup = work->file->setup;
    const scan_request *request = &setup->request;
    if (work->batch_rows == 0)
        work->batch_rows = estimate_batch_rows(work->at.plan);
    target->row_limit = step->row_limit;
    target->most_rows =
        request->output_count > 0 ? MIN(work->batch_rows, step->row_limit) : step->row_limit;
    target->window_rows = work->batch_rows;
    target->size_limit = work->batch_rows > 1 ? MAX(4 * setup->batch_size, MIB) : VECTOR_MAX_SIZE;
    target->rows.first_row = work->at.plan->group->rows.begin + work->at.rows.begin;
    if (request->output_count == 0)
        return LKS_OK;
    TRY_ALLOC(target->rows.columns = calloc(request->output_count, sizeof(vector)), error);
    target->rows.column_count = request->output_count;
    /* The rows of several small groups get their room at once. */
    uint64_t expected = 0;
    for (size_t i = work->at.group; i < work->group_end && work->group_end - work->at.group > 1;
         i++)
        expected += work->file->groups[i].filter->kind == PREDICATE_TRUE
                        ? rows_of(&work->file->groups[i])
                        : 0;
    for (size_t i = 0; i < request->output_count; i++) {
        vector *column = &target->rows.columns[i];
        TRY(vector_init(column, slot_field(setup, request->outputs[i].slot),
                        request->source.context, error));
        if (expected > 0 && !work->file->file->only_rows && !setup->allows_codes)
            TRY(vector_reserve(column, MIN(expected, target->most_rows), error));
    }
    return LKS_OK;
}

static void leave_group(unit *work)
{
    group_reader_close(&work->reader);
    if (!work->file->setup->costs.has_latency)
        prefetch_clear(&work->fetched);
    release_plan(work->at.plan);
    work->at = (unit_position){.group = work->at.group + 1};
}

static lks_status read_group(unit *work, filling *target, lks_error *error)
{
    const group_plan *plan = work->at.plan;
    if (plan->span_count == 0) {
        work->at.rows.begin = work->at.rows.end;
        return LKS_OK;
    }
    if (!work->reader.plan) {
        if (plan->chunks)
            TRY(group_plan_open(work->file, &work->fetched, error));
        TRY(group_reader_open(&work->reader, plan, work->at.rows, &work->fetched, error));
    }
    if (plan->chunks && !target->scratch)
        TRY(scan_setup_borrow(work->file->setup, &target->scratch, error));
    TRY(group_reader_fill(&work->reader, target, error));
    work->at.rows = work->reader.left;
    return LKS_OK;
}

static lks_status finish_batch(const scan_setup *setup, batch *rows, lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        size_t first = setup->output_of[setup->request.outputs[i].slot];
        if (first != i)
            TRY(vector_append_range(&rows->columns[i], &rows->columns[first], 0, rows->row_count,
                                    error));
        vector_shrink(&rows->columns[i]);
    }
    const scan_request *request = &setup->request;
    return request->finish && rows->row_count > 0
               ? request->finish(request->finish_argument, rows, error)
               : LKS_OK;
}

static lks_status fill_batch(unit *work, unit_step *step, filling *target, lks_error *error)
{
    const scan_setup *setup = work->file->setup;
    if (!work->at.plan) {
        TRY(plan_group(work, &target->stats, error));
        if (work->at.group + 1 == work->group_end)
            TRY(cut_into_morsels(work, step, error));
        if (step->follower_count > 0 || work->at.plan->group->stored_size > SHARED_SIZE) {
            expect_size(work);
            return LKS_OK;
        }
    }
    step->read_data = true;
    TRY(start_batch(work, step, target, error));
    for (;;) {
        TRY(read_group(work, target, error));
        if (work->at.rows.begin < work->at.rows.end)
            break;
        leave_group(work);
        /* Codes are those of one row group's dictionary. */
        if (work->at.group == work->group_end || target->rows.row_count >= target->most_rows ||
            (setup->allows_codes && target->rows.row_count > 0))
            break;
        TRY(plan_group(work, &target->stats, error));
    }
    return finish_batch(setup, &target->rows, error);
}

/* The progress made since the unit stood at `before`. */
static uint64_t work_done(const unit *work, const unit_position *before)
{
    double done =
        (double)(work->at.group - before->group) / (double)(work->group_end - before->group);
    if (work->at.group == before->group && work->at.plan && work->at.group + 1 == work->group_end)
        done = (double)(work->at.rows.begin - before->rows.begin) /
               (double)(work->at.rows.end - before->rows.begin);
    return (uint64_t)(done * (double)work->work);
}

static lks_status read_step(unit *work, unit_step *step, lks_stats *stats, lks_error *error)
{
    scan_setup *setup = work->file->setup;
    unit_position before = work->at;
    if (before.plan)
        shared_retain(&before.plan->head);
    filling target = {.to_skip = step->to_skip};
    lks_status status = fill_batch(work, step, &target, error);
    if (target.scratch)
        scan_setup_give_back(setup, target.scratch);
    if (status != LKS_OK) {
        batch_free(&target.rows);
        unit_rest(work);
        release_plan(work->at.plan);
        work->at = before;
        return file_plan_blame(work->file, status, error);
    }
    release_plan(before.plan);
    *stats = target.stats;
    stats->work_done = work_done(work, &before);
    step->rows = target.rows;
    step->to_skip = target.to_skip;
    step->is_done = work->at.group == work->group_end;
    return LKS_OK;
}

static void count_listed_rows(const unit *work, const scan_setup *setup, unit_step *step,
                              lks_stats *stats)
{
    uint64_t skipped = MIN(step->to_skip, work->listed_rows);
    step->to_skip -= skipped;
    step->rows.row_count = work->listed_rows - skipped;
    step->is_done = true;
    stats->total.rows = setup->request.totals_are_counted ? 0 : work->listed_rows;
    stats->rows_proved = stats->rows_matched = work->listed_rows;
}

lks_status unit_advance(unit *work, scan_setup *setup, unit_step *step, lks_error *error)
{
    lks_stats stats = {0};
    TRY(monitor_check(setup->request.watch, error));
    if (work->is_listed)
        count_listed_rows(work, setup, step, &stats);
    else
        TRY(work->file ? read_step(work, step, &stats, error)
                       : open_file(work, setup, step, &stats, error));
    stats.work_done = step->is_done ? work->work : stats.work_done;
    work->work -= stats.work_done;
    monitor_add(setup->request.watch, &stats);
    step->rows.file = work->file_index;
    if (step->rows.row_count == 0)
        batch_free(&step->rows);
    if (step->is_done)
        unit_free(work);
    return LKS_OK;
}
