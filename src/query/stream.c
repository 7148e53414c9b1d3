/* A run as an Arrow stream. Without blocking, a plain scan is polled; planning, and operators that
 * hold rows back, run as a job that fetches one batch. */
#include "column/arrow/stream.h"
#include "query/pandas_metadata.h"
#include "query/plan.h"
#include "query/string_layout.h"
#include "query/variant_json.h"

#include <stdlib.h>

typedef struct stream_state {
    query_run *run;
    lks_error failure;
    const field *json_schema; /* set if variants leave as JSON */
    bool is_used;

    job fetching;
    bool has_job;  /* it was invited, and has not been finished */
    bool has_rows; /* `rows` is the next batch, or the end */
    batch rows;
    mutex lock; /* guards the next three */
    bool is_fetched;
    void (*on_ready)(void *argument);
    void *argument;
} stream_state;

static thread_pool *threads_of(const stream_state *state)
{
    return state->run->setting.context->threads;
}

/* A failure stays in the run, which reports it again. */
static void fetch(job *work)
{
    stream_state *state = CONTAINER_OF(work, stream_state, fetching);
    if (query_run_plan(state->run, NULL, NULL) == LKS_OK && !query_run_is_plain(state->run))
        state->has_rows = query_run_pull(state->run, &state->rows, NULL) == LKS_OK;
    mutex_lock(&state->lock);
    state->is_fetched = true;
    void (*on_ready)(void *) = state->on_ready;
    void *argument = state->argument;
    mutex_unlock(&state->lock);
    if (on_ready)
        on_ready(argument);
}

static void finish_job(stream_state *state)
{
    if (state->has_job)
        job_finish(threads_of(state), &state->fetching);
    state->has_job = false;
}

/* Returns whether the job has done its work; if not, it will call `on_ready`. */
static bool await_job(stream_state *state, void (*on_ready)(void *), void *argument)
{
    mutex_lock(&state->lock);
    bool is_fetched = state->is_fetched;
    state->on_ready = on_ready;
    state->argument = argument;
    mutex_unlock(&state->lock);
    return is_fetched;
}

static lks_status hand_over(stream_state *state, lks_status status, struct ArrowArray *array)
{
    *array = (struct ArrowArray){0};
    state->has_rows = false;
    state->is_used = true;
    if (status == LKS_OK && state->rows.row_count > 0 && state->json_schema)
        status = variant_json_batch(&state->rows, state->json_schema, state->run->setting.context,
                                    &state->failure);
    if (status == LKS_OK && state->rows.row_count > 0)
        status = export_batch_in_layout(&state->rows, state->run->spec.strings,
                                        state->run->setting.context, array, &state->failure);
    batch_free(&state->rows);
    return state->failure.status = status;
}

static int stream_get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    stream_state *state = stream->private_data;
    finish_job(state);
    lks_status status = state->failure.status;
    if (status == LKS_OK && !state->has_rows)
        status = query_run_next(state->run, &state->rows, &state->failure);
    return arrow_error_code(hand_over(state, status, array));
}

static lks_status export_schema(query_run *run, struct ArrowSchema *schema, lks_error *error)
{
    TRY(query_run_plan(run, NULL, error));
    return export_result_schema(run, schema, error);
}

static int stream_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    stream_state *state = stream->private_data;
    if (state->has_job) {
        finish_job(state);
        if (!state->is_fetched) {
            state->has_job = true;
            fetch(&state->fetching);
        }
    }
    lks_error failure;
    state->is_used = true;
    lks_status status = state->json_schema
                            ? export_schema_in_layout(state->json_schema, state->run->spec.strings,
                                                      schema, &failure)
                            : export_schema(state->run, schema, &failure);
    if (status != LKS_OK)
        state->failure = failure;
    return arrow_error_code(status);
}

static const char *stream_get_last_error(struct ArrowArrayStream *stream)
{
    const stream_state *state = stream->private_data;
    return state->failure.status == LKS_OK ? NULL : state->failure.message;
}

static void stream_release(struct ArrowArrayStream *stream)
{
    stream_state *state = stream->private_data;
    if (state->has_job && !await_job(state, NULL, NULL))
        state->run->setting.watch->stopped = true;
    finish_job(state);
    batch_free(&state->rows);
    query_run_close(state->run);
    mutex_destroy(&state->lock);
    free(state);
    stream->release = NULL;
}

lks_status lks_query_start(lks_query *query, struct ArrowArrayStream *stream, lks_error *error)
{
    TRY_GIVEN(stream, error);
    *stream = (struct ArrowArrayStream){0};
    query_run *run;
    TRY(query_run_new(&run, query, error));
    stream_state *state = calloc(1, sizeof *state);
    if (!state) {
        query_run_close(run);
        return FAIL_MEMORY(error);
    }
    state->run = run;
    run->is_stream = true;
    mutex_init(&state->lock);
    *stream = (struct ArrowArrayStream){stream_get_schema, stream_get_next, stream_get_last_error,
                                        stream_release, state};
    return LKS_OK;
}

lks_status lks_query_arrow(lks_query *query, struct ArrowArrayStream *stream, lks_error *error)
{
    TRY(lks_query_start(query, stream, error));
    lks_status status = query_run_plan(((stream_state *)stream->private_data)->run, NULL, error);
    if (status != LKS_OK)
        stream_release(stream);
    return status;
}

lks_status lks_query_pick(lks_query *query, lks_pick pick, struct ArrowArrayStream *stream,
                          lks_error *error)
{
    TRY_GIVEN(stream, error);
    *stream = (struct ArrowArrayStream){0};
    if (pick < LKS_PICK_FIRST || pick > LKS_PICK_SINGLE_OR_NONE)
        return FAIL(error, LKS_ERROR_ARGUMENT, "there is no pick %d", (int)pick);
    TRY(lks_query_start(query, stream, error));
    stream_state *state = stream->private_data;
    state->run->pick = pick;
    state->has_rows = true;
    lks_status status = query_run_next(state->run, &state->rows, error);
    if (status != LKS_OK)
        stream_release(stream);
    return status;
}

lks_status lks_query_schema(lks_query *query, struct ArrowSchema *schema, lks_error *error)
{
    TRY_GIVEN(schema, error);
    query_run *run;
    TRY(query_run_new_unseen(&run, query, error));
    lks_status status = export_schema(run, schema, error);
    query_run_close(run);
    return status;
}

static lks_status state_of(struct ArrowArrayStream *stream, stream_state **state, lks_error *error)
{
    if (!stream || stream->release != stream_release)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the stream is released, or is not a query's");
    *state = stream->private_data;
    return (*state)->failure.status == LKS_OK ? LKS_OK : error_copy(error, &(*state)->failure);
}

lks_status lks_stream_error(struct ArrowArrayStream *stream, lks_error *error)
{
    const batch_source *other = stream ? arrow_stream_source(stream) : NULL;
    if (other)
        return other->failure.status == LKS_OK ? LKS_OK : error_copy(error, &other->failure);
    stream_state *state;
    return state_of(stream, &state, error);
}

lks_status lks_stream_variants_as_json(struct ArrowArrayStream *stream, lks_error *error)
{
    stream_state *state;
    TRY(state_of(stream, &state, error));
    if (state->is_used || state->has_job)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the stream has been used, so its types are fixed");
    query_run *run = state->run;
    TRY(query_run_plan(run, NULL, error));
    return variant_json_schema(query_run_schema(run), &run->memory, &state->json_schema, error);
}

lks_status lks_stream_pandas_metadata(struct ArrowArrayStream *stream, char **text,
                                      lks_error *error)
{
    TRY_GIVEN(text, error);
    *text = NULL;
    stream_state *state;
    TRY(state_of(stream, &state, error));
    if (state->has_job || state->run->phase != RUN_WAITING)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the stream has already been asked for rows");
    TRY(query_run_plan(state->run, NULL, error));
    return pandas_metadata_of_run(state->run, text, error);
}

static bool needs_job(const stream_state *state)
{
    const query_run *run = state->run;
    if (state->has_rows || run->failure.status != LKS_OK || run->phase == RUN_ENDED)
        return false;
    return !run->is_planned || !query_run_is_plain(run);
}

lks_status lks_stream_try_next(struct ArrowArrayStream *stream, struct ArrowArray *array,
                               bool *ready, void (*on_ready)(void *argument), void *argument,
                               lks_error *error)
{
    TRY_GIVEN(ready, error);
    stream_state *state;
    *ready = false;
    TRY_GIVEN(array, error);
    TRY(state_of(stream, &state, error));
    if (!on_ready)
        return FAIL(error, LKS_ERROR_ARGUMENT, "lks_stream_try_next needs a callback");
    if (state->has_job && !await_job(state, on_ready, argument))
        return LKS_OK;
    finish_job(state);
    if (needs_job(state)) {
        state->fetching = (job){.run = fetch, .waits_on_io = true};
        state->is_fetched = false;
        state->has_job = true;
        await_job(state, on_ready, argument);
        job_invite(threads_of(state), &state->fetching, 1);
        return LKS_OK;
    }
    *ready = true;
    lks_status status = LKS_OK;
    if (!state->has_rows) {
        monitor_claim(state->run->setting.watch);
        status = query_run_try_next(state->run, &state->rows, ready, on_ready, argument,
                                    &state->failure);
    }
    if (*ready && hand_over(state, status, array) != LKS_OK)
        return error_copy(error, &state->failure);
    return LKS_OK;
}
