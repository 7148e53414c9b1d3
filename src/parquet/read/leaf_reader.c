#include "parquet/read/leaf_reader.h"

#include "column/cast.h"
#include "parquet/read/assemble.h"

#include <assert.h>

enum { FEW_VALUES = 1024 };

/* A decoded block of a repeated leaf's levels. */
typedef struct repeated_block {
    uint8_t definitions[BLOCK_ROOM], repetitions[BLOCK_ROOM];
    uint32_t row_starts[BLOCK_ROOM]; /* followed by `count` */
    size_t count, row_count;
    size_t next, next_row;
    bool is_all_defined;
} repeated_block;

/* One call's arguments. */
typedef struct leaf_reading {
    leaf_reader *reader;
    const row_request *request;
    read_options options;
    workspace *scratch;
    vector *column, *values;
    size_t rows_done;
    lks_error *error;
} leaf_reading;

void leaf_reader_init(leaf_reader *reader, const leaf_projection *plan, const prefetch *file,
                      const column_chunk *chunk, const page_table *table)
{
    reader->plan = plan;
    reader->stored = chunk->leaf;
    reader->before_cast = (vector){0};
    reader->repeated = (buffer){0};
    page_cursor_init(&reader->pages, file, chunk, table,
                     plan->needs_cast ? chunk->leaf->field : plan->target);
}

void leaf_reader_free(leaf_reader *reader)
{
    page_cursor_free(&reader->pages);
    vector_free(&reader->before_cast);
    buffer_free(&reader->repeated);
}

static lks_status fail_levels(const leaf_reading *call)
{
    return FAIL_CORRUPT(call->error, "a page's levels are damaged or too few");
}

static bool decode_levels(const leaf_reading *call, hybrid *levels, uint8_t max_level, size_t count,
                          uint8_t *out)
{
    if (!hybrid_read_levels(levels, call->scratch->kernels, count, out))
        return false;
    const kernels *tier = call->scratch->kernels;
    uint8_t *is_allowed = call->scratch->bitmaps[0];
    tier->levels_between(is_allowed, out, count, 0, max_level);
    return tier->count_bits(is_allowed, 0, count) == count;
}

/* Decodes the next definitions into `*levels`, which becomes NULL when every entry has a value. */
static lks_status decode_definitions(const leaf_reading *call, size_t count, uint8_t **levels)
{
    hybrid *runs = &call->reader->pages.definitions;
    uint8_t max_level = call->reader->stored->max_definition;
    if (max_level == 0 || hybrid_skip_run_of(runs, max_level, count))
        *levels = NULL;
    else if (!decode_levels(call, runs, max_level, count, *levels))
        return fail_levels(call);
    return LKS_OK;
}

/* The stored values that belong to the wanted level entries. */
static selection values_of(const leaf_reading *call, const uint8_t *definitions,
                           const selection *entries)
{
    if (!definitions)
        return *entries;
    workspace *scratch = call->scratch;
    uint8_t max_level = call->reader->stored->max_definition;
    uint8_t *has_value = scratch->bitmaps[0];
    scratch->kernels->levels_between(has_value, definitions, entries->span, max_level, max_level);
    size_t span = scratch->kernels->count_bits(has_value, 0, entries->span);
    if (!entries->picks)
        return entries->count > 0 ? select_all(span) : select_none(span);
    uint8_t *is_taken = scratch->bitmaps[1];
    bitmap_mark(is_taken, entries->span, entries->picks, entries->count);
    bitmap_and(is_taken, has_value, entries->span);
    uint32_t *picks = scratch->value_picks;
    return select_picks(span, picks,
                        scratch->kernels->ranks(picks, has_value, is_taken, entries->span, 0));
}

/* Makes `out` coded if the page allows, and plain if it does not. */
static lks_status match_coding(const leaf_reading *call, vector *out)
{
    const page_cursor *pages = &call->reader->pages;
    dictionary *codes = encoding_uses_dictionary(pages->values.encoding) ? pages->dictionary : NULL;
    if (codes && codes->entries.length > 0 && out->length == 0 && !out->dictionary &&
        call->options.allow_codes) {
        shared_retain(&codes->head);
        out->dictionary = codes;
    }
    return out->dictionary && out->dictionary != codes ? vector_flatten(out, call->error) : LKS_OK;
}

/* Writers number entries as they first meet them, so a few early rows need only the first few. */
static lks_status load_dictionary(const leaf_reading *call, const selection *wanted)
{
    page_cursor *pages = &call->reader->pages;
    workspace *scratch = call->scratch;
    hybrid ahead = pages->values.runs;
    size_t most_entries = SIZE_MAX;
    bool is_only_use = call->options.is_last && call->rows_done == call->request->rows.count &&
                       call->reader->stored->max_repetition == 0 && wanted->count < FEW_VALUES;
    if (is_only_use && hybrid_read_codes(&ahead, scratch->kernels, wanted, scratch->codes))
        most_entries = (size_t)scratch->kernels->largest(scratch->codes, wanted->count) + 1;
    TRY(page_cursor_load_dictionary(pages, most_entries, scratch, call->error));
    return pages->dictionary
               ? LKS_OK
               : FAIL_CORRUPT(call->error, "a page refers to a dictionary, but there is none");
}

static lks_status append_values(const leaf_reading *call, const selection *wanted, slots added,
                                vector *out)
{
    page_cursor *pages = &call->reader->pages;
    if (wanted->count > 0 && encoding_uses_dictionary(pages->values.encoding) && !pages->dictionary)
        TRY(load_dictionary(call, wanted));
    TRY(match_coding(call, out));
    TRY(vector_reserve(out, added.count, call->error));
    const vector *entries = pages->dictionary ? &pages->dictionary->entries : NULL;
    TRY(decoder_read(&pages->values, wanted, entries, call->scratch, out, call->error));
    return vector_commit_spread(out, added.count, wanted->count, added.validity, call->error);
}

static lks_status append_cast_values(const leaf_reading *call, const selection *wanted, slots added)
{
    vector *stored = &call->reader->before_cast;
    if (!stored->field)
        TRY(vector_init(stored, call->reader->stored->field, call->scratch->context, call->error));
    vector_clear(stored);
    stored->size_limit = call->options.size_limit;
    TRY(append_values(call, wanted, added, stored));
    TRY(vector_flatten(call->values, call->error));
    return vector_append_cast(call->values, stored, call->error);
}

static const uint8_t *pick_levels(const leaf_reading *call, const uint8_t *levels,
                                  const selection *entries, uint8_t *room)
{
    if (!levels || !entries->picks)
        return levels;
    call->scratch->kernels->gather(room, levels, 1, entries->picks, entries->count);
    return room;
}

static bool is_ever_defined(const parquet_node *node, const level_block *levels)
{
    bool is_defined = !levels->definitions;
    for (size_t i = 0; i < levels->count && !is_defined; i++)
        is_defined = levels->definitions[i] >= node->defined_at;
    return is_defined;
}

/* Uses up `entries->span` level entries and their values, and appends the wanted ones. */
static lks_status take_entries(const leaf_reading *call, const uint8_t *definitions,
                               const uint8_t *repetitions, const selection *entries)
{
    const leaf_projection *plan = call->reader->plan;
    workspace *scratch = call->scratch;
    selection wanted = plan->target ? values_of(call, definitions, entries) : select_none(0);
    if (entries->count == 0)
        return plan->target ? decoder_read(&call->reader->pages.values, &wanted, NULL, scratch,
                                           NULL, call->error)
                            : LKS_OK;
    level_block levels = {pick_levels(call, definitions, entries, scratch->picked_definitions),
                          pick_levels(call, repetitions, entries, scratch->picked_repetitions),
                          entries->count};
    if (plan->misfit && is_ever_defined(plan->misfit, &levels))
        return FAIL(call->error, LKS_ERROR_SCHEMA, "%s", plan->misfit_message);
    TRY(assemble_parents(plan, call->reader->stored, &levels, scratch, call->column, call->error));
    if (!plan->target)
        return LKS_OK;
    slots added = assemble_leaf(plan, &levels, scratch);
    return plan->needs_cast ? append_cast_values(call, &wanted, added)
                            : append_values(call, &wanted, added, call->values);
}

/* The wanted rows among `span` from `row` on, as positions from there. */
static selection rows_within(const leaf_reading *call, uint64_t row, size_t span, uint32_t *room)
{
    const row_request *request = call->request;
    size_t first = row - request->first_row;
    if (!request->rows.picks)
        return select_all(span);
    size_t left = request->rows.count - call->rows_done;
    selection rest = {0, MIN(left, span), request->rows.picks + call->rows_done};
    size_t count = selected_before(&rest, first + span);
    for (size_t i = 0; i < count; i++)
        room[i] = rest.picks[i] - (uint32_t)first;
    return select_picks(span, room, count);
}

static uint64_t next_wanted_row(const leaf_reading *call)
{
    return call->request->first_row + selected(&call->request->rows, call->rows_done);
}

static uint64_t end_of_wanted_rows(const leaf_reading *call)
{
    const row_request *request = call->request;
    return request->first_row + selected(&request->rows, request->rows.count - 1) + 1;
}

/* Moves over one block of a leaf that is not repeated, where each level entry is a row. */
static lks_status step_flat(leaf_reading *call)
{
    page_cursor *pages = &call->reader->pages;
    uint64_t row = next_wanted_row(call);
    if (row >= pages->row + pages->left)
        TRY(page_cursor_advance(pages, row, call->request, call->scratch, call->error));
    size_t span = MIN(pages->left, (size_t)KERNEL_BLOCK);
    selection rows = row > pages->row
                         ? select_none(MIN(span, row - pages->row))
                         : rows_within(call, row, MIN(span, end_of_wanted_rows(call) - row),
                                       call->scratch->entry_picks);
    uint8_t *definitions = call->scratch->definitions;
    TRY(decode_definitions(call, rows.span, &definitions));
    pages->row += rows.span;
    pages->left -= rows.span;
    call->rows_done += rows.count;
    return take_entries(call, definitions, NULL, &rows);
}

static lks_status decode_repeated_block(const leaf_reading *call, repeated_block *block)
{
    page_cursor *pages = &call->reader->pages;
    const kernels *tier = call->scratch->kernels;
    size_t count = MIN(pages->left, (size_t)KERNEL_BLOCK);
    uint8_t *definitions = block->definitions;
    TRY(decode_definitions(call, count, &definitions));
    if (!decode_levels(call, &pages->repetitions, call->reader->stored->max_repetition, count,
                       block->repetitions))
        return fail_levels(call);
    pages->left -= count;
    tier->levels_between(call->scratch->bitmaps[0], block->repetitions, count, 0, 0);
    block->row_count = tier->positions(block->row_starts, call->scratch->bitmaps[0], count, 0);
    block->row_starts[block->row_count] = (uint32_t)count;
    block->count = count;
    block->next = block->next_row = 0;
    block->is_all_defined = !definitions;
    return LKS_OK;
}

static lks_status enter_repeated_page(const leaf_reading *call, uint64_t row, repeated_block *block)
{
    page_cursor *pages = &call->reader->pages;
    bool has_table = pages->table->count > 0;
    bool is_used_up = pages->left == 0 && block->next == block->count;
    if (has_table && is_used_up && pages->row != pages->table->pages[pages->next_page].first_row)
        return FAIL_CORRUPT(call->error, "its page index does not match its pages");
    TRY(page_cursor_advance(pages, row, call->request, call->scratch, call->error));
    TRY(decode_repeated_block(call, block));
    return (has_table || pages->row == 0) && block->row_starts[0] != 0 ? fail_levels(call) : LKS_OK;
}

/* Takes the block's entries up to the start of its `rows`th next row. Those before the first
 * continue the last row begun. */
static lks_status take_rows(leaf_reading *call, repeated_block *block, const selection *rows,
                            bool wants_continuation)
{
    const uint32_t *starts = block->row_starts + block->next_row;
    size_t first = block->next;
    size_t span = starts[rows->span] - first;
    selection entries = select_all(span);
    if (rows->count < rows->span || (!wants_continuation && starts[0] > first)) {
        uint32_t *picks = call->scratch->entry_picks;
        size_t count = 0;
        for (; wants_continuation && count < starts[0] - first; count++)
            picks[count] = (uint32_t)count;
        for (size_t i = 0; i < rows->count; i++) {
            const uint32_t *start = starts + selected(rows, i);
            size_t size = start[1] - start[0];
            for (size_t j = 0; j < size; j += 8) {
                for (size_t k = j; k < j + 8; k++)
                    picks[count + k] = (uint32_t)(start[0] - first + k);
            }
            count += size;
        }
        entries = select_picks(span, picks, count);
    }
    block->next += span;
    block->next_row += rows->span;
    call->reader->pages.row += rows->span;
    call->rows_done += rows->count;
    return take_entries(call, block->is_all_defined ? NULL : block->definitions + first,
                        block->repetitions + first, &entries);
}

/* Whether the last row begun is wanted, and may have more entries. */
static bool is_in_wanted_row(const leaf_reading *call, const repeated_block *block)
{
    const page_cursor *pages = &call->reader->pages;
    const row_request *request = call->request;
    if (call->rows_done == 0 ||
        request->first_row + selected(&request->rows, call->rows_done - 1) + 1 != pages->row)
        return false;
    if (block->next < block->count)
        return block->row_starts[block->next_row] > block->next;
    return pages->left > 0 || (pages->table->count == 0 && page_cursor_has_next(pages));
}

static lks_status step_repeated(leaf_reading *call, repeated_block *block)
{
    page_cursor *pages = &call->reader->pages;
    bool continues = is_in_wanted_row(call, block);
    bool has_more = call->rows_done < call->request->rows.count;
    uint64_t row = has_more ? next_wanted_row(call) : pages->row;
    bool is_used_up = block->next == block->count;
    if ((is_used_up && pages->left == 0) || (!continues && page_cursor_ends_before(pages, row)))
        TRY(enter_repeated_page(call, row, block));
    else if (is_used_up)
        TRY(decode_repeated_block(call, block));
    if (pages->row > row)
        return FAIL_CORRUPT(call->error, "its page index does not match its pages");

    size_t available = block->row_count - block->next_row;
    selection rows = select_none(MIN(available, row - pages->row));
    if (has_more && row == pages->row)
        rows = rows_within(call, row, MIN(available, end_of_wanted_rows(call) - row),
                           call->scratch->value_picks);
    return take_rows(call, block, &rows, continues);
}

/* Grows the values once to the size that the rows so far suggest, rather than many times. */
static lks_status reserve_rest(const leaf_reading *call, size_t length_before, size_t bytes_before)
{
    vector *values = call->values;
    if (values->dictionary)
        return LKS_OK;
    double factor =
        1.06 * (double)(call->request->rows.count - call->rows_done) / (double)call->rows_done;
    double most = (double)call->options.size_limit / 4;
    if (call->reader->stored->max_repetition > 0) {
        double items = factor * (double)(values->length - length_before);
        TRY(vector_reserve(values,
                           (size_t)MIN(items, most / (double)MAX(field_width(values->field), 4)),
                           call->error));
    }
    if (!type_is_variable(values->field->type))
        return LKS_OK;
    double bytes = factor * (double)((size_t)vector_offsets(values)[values->length] - bytes_before);
    return vector_reserve_bytes(values, (size_t)MIN(bytes, most), call->error);
}

static lks_status read_rows(leaf_reading *call)
{
    vector *values = call->values;
    repeated_block *block = (repeated_block *)call->reader->repeated.data;
    size_t count = call->request->rows.count;
    size_t length_before = values->length;
    bool has_bytes = type_is_variable(values->field->type) && !values->dictionary;
    size_t bytes_before = has_bytes ? (size_t)vector_offsets(values)[length_before] : 0;
    size_t sample =
        call->reader->plan->target && count > KERNEL_BLOCK ? KERNEL_BLOCK / 2 : SIZE_MAX;
    const leaf_projection *plan = call->reader->plan;
    if (plan->step_count > 0 && !call->options.allow_codes && (!block || plan->steps[0].is_built))
        TRY(vector_reserve(block ? call->column : values, count, call->error));
    while (call->rows_done < count || (block && is_in_wanted_row(call, block))) {
        TRY(block ? step_repeated(call, block) : step_flat(call));
        if (call->rows_done >= sample) {
            TRY(reserve_rest(call, length_before, bytes_before));
            sample = SIZE_MAX;
        }
    }
    const page_cursor *pages = &call->reader->pages;
    if (block && pages->row == pages->source.chunk->row_count &&
        (block->next < block->count || pages->left > 0))
        return FAIL_CORRUPT(call->error, "it has more rows than its row group");
    return LKS_OK;
}

lks_status leaf_read(leaf_reader *reader, const row_request *request, read_options options,
                     workspace *scratch, vector *column, lks_error *error)
{
    assert(request->rows.count <= request->rows.span);
    const leaf_projection *plan = reader->plan;
    if (reader->stored->max_repetition > 0 && !reader->repeated.data) {
        TRY(buffer_reserve(&reader->repeated, column->memory, sizeof(repeated_block), 0, error));
        repeated_block *block = (repeated_block *)reader->repeated.data;
        block->count = block->next = 0;
    }
    options.allow_codes &= plan->step_count == 1 && plan->target && !plan->needs_cast;
    leaf_reading call = {reader, request, options, scratch, column, column, 0, error};
    for (size_t i = 1; i < plan->step_count; i++)
        call.values = &call.values->children[plan->steps[i].child];
    call.values->size_limit = options.size_limit;
    lks_status status = read_rows(&call);
    call.values->size_limit = 0;
    /* A required field has zeros, not nulls, where the struct around it is null. */
    if (plan->target && plan->steps[plan->step_count - 1].valid_at == 0)
        call.values->null_count = 0;
    bool names_column = status == LKS_ERROR_SCHEMA && plan->misfit;
    return status == LKS_OK || names_column
               ? status
               : error_prefix(error, status, "column \"%s\"", reader->stored->path);
}
