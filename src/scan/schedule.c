#include "scan/schedule.h"

#include <assert.h>
#include <stdlib.h>

/* The memory that units may fill ahead of the oldest. The whole window is at least the store's
 * `read_ahead_size`, and at most a quarter of the budget. */
#define WINDOW_PER_THREAD (32 * MIB)
enum { TASKS_AHEAD_PER_THREAD = 64, TASKS_TO_KEEP_BUSY = 4 };

static memory_pool *memory_of(const schedule *plan)
{
    return plan->setup->request.source.context->memory;
}

void schedule_init(schedule *plan, scan_setup *setup)
{
    const scan_request *request = &setup->request;
    size_t per_thread = WINDOW_PER_THREAD + SIZE_PER_COLUMN * request->output_count;
    size_t window =
        MAX(per_thread * request->source.context->thread_count, setup->costs.read_ahead_size);
    *plan = (schedule){.setup = setup,
                       .window = MIN(window, memory_budget(request->source.context->memory) / 4),
                       .width = request->limit == NO_LIMIT ? scan_width(&request->source) : 1,
                       .to_skip = request->offset,
                       .rows_wanted = request->limit};
}

static void pop_batch(schedule *plan, scan_task *from, batch *rows)
{
    queued_batch *oldest = from->oldest;
    assert(oldest && plan->held >= oldest->size);
    from->oldest = oldest->next;
    plan->held -= oldest->size;
    plan->rows_queued -= oldest->rows.row_count;
    *rows = oldest->rows;
    free(oldest);
}

static void remove_task(schedule *plan, scan_task *gone)
{
    assert(!gone->oldest && plan->task_count > 0);
    *(gone->previous ? &gone->previous->next : &plan->first) = gone->next;
    *(gone->next ? &gone->next->previous : &plan->last) = gone->previous;
    plan->task_count--;
    unit_free(&gone->work);
    free(gone);
}

void schedule_free(schedule *plan)
{
    for (scan_task *each = plan->first, *next; each; each = next) {
        next = each->next;
        while (each->oldest) {
            batch rows;
            pop_batch(plan, each, &rows);
            batch_free(&rows);
        }
        remove_task(plan, each);
    }
}

static scan_task *insert_task(schedule *plan, scan_task *after, const unit *work)
{
    scan_task *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    *added = (scan_task){.next = after ? after->next : NULL, .previous = after, .work = *work};
    *(after ? &after->next : &plan->first) = added;
    *(added->next ? &added->next->previous : &plan->last) = added;
    plan->task_count++;
    return added;
}

static bool comes_before(const scan_task *early, const scan_task *late)
{
    while (early && early != late)
        early = early->next;
    return early != NULL;
}

void schedule_fail(schedule *plan, scan_task *at, lks_status status, const lks_error *failure)
{
    if (plan->failure.status != LKS_OK && (!plan->failed || !comes_before(at, plan->failed)))
        return;
    plan->failed = at;
    plan->failure = *failure;
    plan->failure.status = status;
}

static void fail_for_memory(schedule *plan, scan_task *at)
{
    lks_error failure;
    schedule_fail(plan, at, FAIL_MEMORY(&failure), &failure);
}

/* Whether work may go on while the oldest task's batch is still to be made or taken. */
static bool may_run_ahead(const schedule *plan, size_t size)
{
    return plan->to_skip == 0 && !plan->is_short_of_memory &&
           plan->rows_queued < plan->rows_wanted &&
           (plan->rows_wanted == NO_LIMIT || plan->width > 1) &&
           plan->held + size <= plan->window &&
           memory_used(memory_of(plan)) + size <= memory_budget(memory_of(plan)) / 8 * 7;
}

static scan_task *start_next_file(schedule *plan)
{
    const scan_request *request = &plan->setup->request;
    if (plan->next_file == request->file_count ||
        (plan->first &&
         (plan->task_count >= TASKS_AHEAD_PER_THREAD * plan->width || !may_run_ahead(plan, 0))))
        return NULL;
    size_t end;
    unit work = unit_of_files(request, plan->next_file, &end);
    scan_task *added = insert_task(plan, plan->last, &work);
    if (added)
        plan->next_file = end;
    else if (!plan->first)
        fail_for_memory(plan, NULL);
    return added;
}

scan_task *schedule_peek(schedule *plan)
{
    if (plan->running >= plan->width || plan->rows_wanted == 0)
        return NULL;
    scan_task *next = plan->first;
    while (next && next != plan->failed && (next->is_running || next->is_done))
        next = next->next;
    if (plan->failure.status != LKS_OK && (!plan->failed || next == plan->failed))
        return NULL;
    if (!next)
        return start_next_file(plan);
    /* The oldest task always runs when nothing of its own is waiting, so a scan cannot stall. */
    bool is_awaited = next == plan->first && !next->oldest;
    return is_awaited || may_run_ahead(plan, next->reserved ? 0 : next->work.expected_size) ? next
                                                                                            : NULL;
}

unit_step schedule_begin(schedule *plan, scan_task *next)
{
    assert(!next->is_running && !next->is_done);
    const scan_request *request = &plan->setup->request;
    next->is_running = true;
    next->ran_alone = plan->is_short_of_memory;
    plan->running++;
    plan->held += next->work.expected_size - next->reserved;
    next->reserved = next->work.expected_size;
    size_t work_left = plan->task_count + (request->file_count - plan->next_file);
    return (unit_step){.to_skip = plan->to_skip,
                       .row_limit = plan->rows_wanted,
                       .wants_morsels =
                           work_left < TASKS_TO_KEEP_BUSY * request->source.context->thread_count};
}

/* Whether a step that failed may succeed with fewer rows, or with the budget to itself. */
static bool can_retry(schedule *plan, scan_task *ran, lks_status status)
{
    if (status == LKS_ERROR_BUDGET && !ran->ran_alone) {
        plan->is_short_of_memory = true;
        plan->width = 1;
        return true;
    }
    return (status == LKS_ERROR_BUDGET || status == LKS_ERROR_LIMIT) &&
           unit_shrink_batches(&ran->work);
}

static bool queue_results(schedule *plan, scan_task *ran, unit_step *step)
{
    bool has_all = true;
    for (size_t i = step->follower_count; i-- > 0;) {
        has_all = has_all && insert_task(plan, ran, &step->followers[i]);
        if (!has_all)
            unit_free(&step->followers[i]);
    }
    free(step->followers);
    queued_batch *made = has_all && step->rows.row_count > 0 ? malloc(sizeof *made) : NULL;
    if (!made) {
        has_all &= step->rows.row_count == 0;
        batch_free(&step->rows);
        return has_all;
    }
    *made = (queued_batch){NULL, step->rows, sizeof *made + batch_memory(&step->rows)};
    *(ran->oldest ? &ran->newest->next : &ran->oldest) = made;
    ran->newest = made;
    plan->held += made->size;
    plan->rows_queued += made->rows.row_count;
    return true;
}

void schedule_end(schedule *plan, scan_task *ran, unit_step *step, lks_status status,
                  const lks_error *failure)
{
    assert(ran->is_running && plan->running > 0);
    ran->is_running = false;
    plan->running--;
    if (status != LKS_OK && !can_retry(plan, ran, status))
        schedule_fail(plan, ran, status, failure);
    for (scan_task *each = plan->first; plan->is_short_of_memory && each; each = each->next) {
        if (each != plan->first && !each->is_running)
            unit_rest(&each->work);
    }
    if (status != LKS_OK)
        return;
    plan->to_skip = MIN(plan->to_skip, step->to_skip);
    if (step->read_data && !plan->is_short_of_memory)
        plan->width = MIN(2 * plan->width, scan_width(&plan->setup->request.source));
    ran->is_done = step->is_done;
    if (!queue_results(plan, ran, step))
        fail_for_memory(plan, ran);
    plan->held -= ran->reserved;
    ran->reserved = ran->work.reader.plan ? ran->work.expected_size : 0;
    plan->held += ran->reserved;
    if (ran->is_done && !ran->oldest && ran != plan->failed)
        remove_task(plan, ran);
}

bool schedule_is_ready(schedule *plan)
{
    const scan_task *first = plan->first;
    if (plan->rows_wanted == 0 || (plan->failure.status != LKS_OK && first == plan->failed))
        return true;
    return first ? first->oldest != NULL : plan->next_file == plan->setup->request.file_count;
}

/* A task that ran ahead did not know how few rows would still be wanted. */
static lks_status truncate_batch(batch *rows, size_t count, lks_context *context, lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        vector kept;
        lks_status status = vector_init(&kept, rows->columns[i].field, context, error);
        if (status == LKS_OK)
            status = vector_append_range(&kept, &rows->columns[i], 0, count, error);
        vector_free(&rows->columns[i]);
        rows->columns[i] = kept;
        TRY(status);
    }
    rows->row_count = count;
    return LKS_OK;
}

lks_status schedule_take(schedule *plan, batch *rows, lks_error *error)
{
    scan_task *first = plan->first;
    if (plan->rows_wanted == 0 || !first || !first->oldest)
        return plan->rows_wanted == 0 || plan->failure.status == LKS_OK
                   ? LKS_OK
                   : error_copy(error, &plan->failure);
    pop_batch(plan, first, rows);
    if (first->is_done && !first->oldest && first != plan->failed)
        remove_task(plan, first);
    lks_status status = LKS_OK;
    if (rows->row_count > plan->rows_wanted)
        status =
            truncate_batch(rows, plan->rows_wanted, plan->setup->request.source.context, error);
    if (plan->rows_wanted != NO_LIMIT)
        plan->rows_wanted -= MIN(rows->row_count, plan->rows_wanted);
    if (status != LKS_OK)
        batch_free(rows);
    return status;
}
