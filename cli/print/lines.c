/* jsonl, csv and excel. Several threads each take a morsel of the stream and format it into a slot
 * of a ring. Whoever completes the oldest slot writes it out, and any that follow it. */
#include "output.h"
#include "print/escape.h"
#include "print/morsels.h"
#include "print/outsized.h"

#include <pthread.h>

enum {
    MAX_THREADS = 16,
    SLOTS_PER_THREAD = 3,
    MORSELS_ALONE = 2, /* a small result starts no thread */
};

typedef struct slot {
    scratch text;
    size_t size;
    bool is_ready;
    lks_error failure; /* it ends the output in its turn */
} slot;

typedef struct line_pipeline {
    const print_options *options;
    size_t slot_count;
    slot slots[MAX_THREADS * SLOTS_PER_THREAD];

    pthread_mutex_t reading; /* guards the next three, and is taken before `lock` */
    morsel_stream *input;
    size_t taken;
    bool input_ended;

    pthread_mutex_t lock; /* guards the rest, and each slot's `is_ready` */
    pthread_cond_t has_room;
    size_t written;
    bool is_writing;
    lks_error failure;
} line_pipeline;

/* Waits until at most so many slots are in use. Returns false if the output has failed. */
static bool wait_for_slots(line_pipeline *work, size_t most)
{
    pthread_mutex_lock(&work->lock);
    while (work->taken - work->written > most && work->failure.status == LKS_OK)
        pthread_cond_wait(&work->has_room, &work->lock);
    bool is_open = work->failure.status == LKS_OK;
    pthread_mutex_unlock(&work->lock);
    return is_open;
}

/* The slot for the next morsel, or NULL when there is nothing more to do. An outsized row is
 * printed here, after all before it, and no thread fetches another meanwhile. */
static slot *take_morsel(line_pipeline *work, column *tree, morsel *part)
{
    slot *place = NULL;
    pthread_mutex_lock(&work->reading);
    if (!work->input_ended && wait_for_slots(work, work->slot_count - 1)) {
        place = &work->slots[work->taken++ % work->slot_count];
        place->size = 0;
        place->failure.status = morsels_next(work->input, part, &place->failure);
        work->input_ended = part->rows.count == 0;
        if (part->is_outsized && wait_for_slots(work, 1))
            place->failure.status = outsized_print_line(tree, part->rows, &place->failure);
        work->input_ended |= place->failure.status != LKS_OK;
    }
    pthread_mutex_unlock(&work->reading);
    return place;
}

static void write_slot(slot *place)
{
    if (place->size > 0)
        place->failure.status = output_write(place->text.data, place->size, &place->failure);
}

static void complete_slot(line_pipeline *work, slot *place)
{
    pthread_mutex_lock(&work->lock);
    place->is_ready = true;
    while (!work->is_writing && work->failure.status == LKS_OK) {
        slot *oldest = &work->slots[work->written % work->slot_count];
        if (!oldest->is_ready)
            break;
        work->is_writing = true;
        pthread_mutex_unlock(&work->lock);
        write_slot(oldest);
        pthread_mutex_lock(&work->lock);
        if (oldest->failure.status != LKS_OK)
            work->failure = oldest->failure;
        oldest->is_ready = work->is_writing = false;
        work->written++;
        pthread_cond_signal(&work->has_room);
    }
    pthread_mutex_unlock(&work->lock);
}

/* Returns false when there was nothing left to print. */
static bool print_morsel(line_pipeline *work, column *tree)
{
    morsel part;
    slot *place = take_morsel(work, tree, &part);
    if (!place)
        return false;
    bool has_rows = part.rows.count > 0;
    if (has_rows && !part.is_outsized)
        place->failure.status =
            column_format_lines(tree, part.rows, &place->text, &place->size, &place->failure);
    morsel_release(&part);
    complete_slot(work, place);
    return has_rows;
}

/* A helper that cannot start leaves the work to the others. */
static void *help(void *argument)
{
    line_pipeline *work = argument;
    column tree;
    lks_error ignored;
    if (column_open(&tree, &work->input->schema, work->options, &ignored) == LKS_OK) {
        while (print_morsel(work, &tree))
            continue;
    }
    column_free(&tree);
    return NULL;
}

static void run_pipeline(line_pipeline *work, size_t threads)
{
    pthread_t helpers[MAX_THREADS];
    size_t helper_count = 0;
    for (size_t morsels = 1; print_morsel(work, &work->input->shape); morsels++) {
        while (morsels == MORSELS_ALONE && helper_count + 1 < threads &&
               pthread_create(&helpers[helper_count], NULL, help, work) == 0)
            helper_count++;
    }
    while (helper_count > 0)
        pthread_join(helpers[--helper_count], NULL);
}

/* Without a byte order mark, Excel does not take the file for UTF-8. */
static lks_status print_header(const column *root, lks_error *error)
{
    size_t size = ESCAPE_EXTRA;
    for (size_t index = 0; index < root->child_count; index++)
        size += strlen(root->children[index].name) * ESCAPE_GROWTH + ESCAPE_EXTRA;
    scratch line = {0};
    TRY(scratch_reserve(&line, size, error));

    bool is_excel = root->format == FORMAT_EXCEL;
    char *out = is_excel ? PUT_LITERAL(line.data, "\xef\xbb\xbf") : line.data;
    for (size_t index = 0; index < root->child_count; index++) {
        const column *each = &root->children[index];
        out = put_bytes(out, each->label.data, each->label_size);
        out = (is_excel ? escape_excel_text : escape_csv)(out, each->name, strlen(each->name));
    }
    out = is_excel ? PUT_LITERAL(out, "\r\n") : PUT_LITERAL(out, "\n");
    lks_status status = output_write(line.data, (size_t)(out - line.data), error);
    free(line.data);
    return status;
}

lks_status print_lines(morsel_stream *input, const print_options *options, lks_error *error)
{
    if (options->format != FORMAT_JSONL)
        TRY(print_header(&input->shape, error));

    size_t threads = MAX(MIN(options->threads, MAX_THREADS), 1);
    line_pipeline work = {.options = options,
                          .slot_count = threads == 1 ? 1 : threads * SLOTS_PER_THREAD,
                          .reading = PTHREAD_MUTEX_INITIALIZER,
                          .input = input,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_room = PTHREAD_COND_INITIALIZER};
    run_pipeline(&work, threads);
    for (size_t index = 0; index < work.slot_count; index++)
        free(work.slots[index].text.data);
    *error = work.failure;
    return work.failure.status;
}
