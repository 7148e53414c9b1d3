#include "parquet/read/page_cursor.h"

#include "parquet/read/dictionary_page.h"

#define READ_AHEAD (256 * KIB)
#define DICTIONARY_AND_PAGE (2 * MIB)
#define SMALL_CHUNK (32 * KIB)

void page_cursor_init(page_cursor *cursor, const prefetch *file, const column_chunk *chunk,
                      const page_table *table, const field *entry_field)
{
    *cursor = (page_cursor){.source = {.file = file, .chunk = chunk},
                            .table = table,
                            .entry_field = entry_field,
                            .next_offset = chunk->pages.offset,
                            .values_after = chunk->value_count};
    if (chunk->pages.size <= SMALL_CHUNK)
        cursor->source.read_ahead = SMALL_CHUNK;
    if (table->count > 0)
        cursor->dictionary_page =
            (extent){chunk->pages.offset, table->pages[0].bytes.offset - chunk->pages.offset};
}

void page_cursor_free(page_cursor *cursor)
{
    page_source_free(&cursor->source);
    buffer_free(&cursor->decompressed);
    decoder_free(&cursor->values);
    if (cursor->dictionary)
        shared_release(&cursor->dictionary->head);
    cursor->dictionary = NULL;
}

void page_cursor_retire(page_cursor *cursor, workspace *scratch)
{
    workspace_keep(scratch, SPARE_WINDOW, &cursor->source.window);
    workspace_keep(scratch, SPARE_PAGE, &cursor->decompressed);
    if (cursor->dictionary && cursor->dictionary->head.references == 1) {
        workspace_keep(scratch, SPARE_ENTRIES, &cursor->dictionary->entries.values);
        workspace_keep(scratch, SPARE_ENTRY_BYTES, &cursor->dictionary->entries.bytes);
    }
    page_cursor_free(cursor);
}

static void reuse_buffers(page_cursor *cursor, workspace *scratch)
{
    if (!cursor->source.window.data)
        workspace_reuse(scratch, SPARE_WINDOW, &cursor->source.window);
    if (!cursor->decompressed.data)
        workspace_reuse(scratch, SPARE_PAGE, &cursor->decompressed);
}

lks_status page_cursor_load_dictionary(page_cursor *cursor, size_t most_entries, workspace *scratch,
                                       lks_error *error)
{
    page_source *source = &cursor->source;
    if (!cursor->dictionary && cursor->shared_pages)
        cursor->dictionary = shared_page_cache_find_dictionary(cursor->shared_pages, source->chunk);
    if (cursor->dictionary)
        return LKS_OK;
    /* An open page may lie in the cursor's own window, which a read would overwrite. */
    page_source apart = {.file = source->file, .chunk = source->chunk};
    bool has_page = cursor->values.leaf != NULL;
    if (has_page && !page_source_holds(source, cursor->dictionary_page))
        source = &apart;
    reuse_buffers(cursor, scratch);
    extent page = cursor->dictionary_page.size > 0 ? cursor->dictionary_page
                                                   : (extent){source->chunk->pages.offset, 0};
    lks_status status = LKS_OK;
    if (page.size > 0 || !has_page)
        status = dictionary_page_read(source, page, cursor->entry_field, most_entries, scratch,
                                      &cursor->dictionary, error);
    page_source_free(&apart);
    if (cursor->dictionary && cursor->shared_pages && most_entries == SIZE_MAX)
        shared_page_cache_put_dictionary(cursor->shared_pages, cursor->source.chunk,
                                         cursor->dictionary);
    return status;
}

/* Takes a version 1 page's levels from the front of `bytes`. */
static bool take_levels(lks_bytes *bytes, encoding kind, uint8_t max_level, size_t count,
                        hybrid *levels)
{
    unsigned width = bits_needed(max_level);
    if (max_level == 0)
        return true;
    size_t size =
        kind == ENCODING_RLE ? 4 + (size_t)load_u32(bytes->data) : divide_up(count * width, 8);
    if (size > bytes->size || (kind != ENCODING_RLE && kind != ENCODING_BIT_PACKED))
        return false;
    *levels = kind == ENCODING_RLE ? hybrid_over((lks_bytes){bytes->data + 4, size - 4}, width)
                                   : hybrid_over_bit_packed(bytes->data, width, count);
    *bytes = (lks_bytes){bytes->data + size, bytes->size - size};
    return true;
}

/* Whether the next morsel, or the one before, has rows in the page being opened. */
static bool is_page_shared(const page_cursor *cursor)
{
    if (!cursor->shared_pages || cursor->table->count == 0)
        return false;
    const page_location *after = &cursor->table->pages[cursor->next_page];
    return after[-1].first_row < cursor->morsel.begin || after->first_row > cursor->morsel.end;
}

static lks_status decompress_values(page_cursor *cursor, uint64_t offset, const page_header *header,
                                    workspace *scratch, lks_bytes *values, lks_error *error)
{
    const page_source *source = &cursor->source;
    bool is_shared = is_page_shared(cursor);
    if (is_shared && shared_page_cache_take_page(cursor->shared_pages, source->chunk, offset,
                                                 &cursor->decompressed, values))
        return LKS_OK;
    const uint8_t *stored = values->data;
    TRY(page_decompress(source, header, SIZE_MAX, &scratch->codecs, &cursor->decompressed, values,
                        error));
    scratch->pages_read++;
    if (is_shared && values->data != stored)
        shared_page_cache_put_page(cursor->shared_pages, source->chunk, offset, *values,
                                   source->file->pool);
    return LKS_OK;
}

static lks_status open_page(page_cursor *cursor, uint64_t offset, const page_header *header,
                            workspace *scratch, lks_error *error)
{
    const parquet_leaf *leaf = cursor->source.chunk->leaf;
    size_t count = header->value_count;

    page_body body;
    if (cursor->table->count > 0)
        cursor->source.read_ahead = 0;
    TRY(page_read_body(&cursor->source, offset, header, &body, error));
    TRY(decompress_values(cursor, offset, header, scratch, &body.values, error));
    cursor->repetitions = hybrid_over(body.repetitions, bits_needed(leaf->max_repetition));
    cursor->definitions = hybrid_over(body.definitions, bits_needed(leaf->max_definition));
    if (header->type == PAGE_DATA &&
        !(take_levels(&body.values, header->repetitions, leaf->max_repetition, count,
                      &cursor->repetitions) &&
          take_levels(&body.values, header->definitions, leaf->max_definition, count,
                      &cursor->definitions)))
        return FAIL_CORRUPT(error, "a page's levels are damaged");
    cursor->left = count;
    if (!cursor->entry_field)
        return LKS_OK;
    return decoder_start(&cursor->values, leaf, header->values, body.values, count, error);
}

static bool wants_page(const row_request *request, const page_location *page)
{
    uint64_t first = request->first_row;
    return page[1].first_row > first &&
           selected_before(&request->rows, page[1].first_row - first) >
               selected_before(&request->rows, page->first_row - MIN(page->first_row, first));
}

/* The end of the run of wanted pages that starts at `page`, up to what one read should take. */
static uint64_t read_ahead_end(const page_table *table, size_t page, const row_request *request)
{
    const page_location *pages = table->pages;
    uint64_t start = pages[page].bytes.offset;
    while (page + 1 < table->count &&
           (pages[page + 1].first_row < request->followed_to ||
            wants_page(request, &pages[page + 1])) &&
           pages[page + 1].bytes.offset + pages[page + 1].bytes.size - start <= READ_AHEAD)
        page++;
    return pages[page].bytes.offset + pages[page].bytes.size;
}

static lks_status advance_by_table(page_cursor *cursor, uint64_t row, const row_request *request,
                                   workspace *scratch, lks_error *error)
{
    size_t index = MAX(page_table_find(cursor->table, row), cursor->next_page);
    const page_location *page = &cursor->table->pages[index];
    bool is_held = page_source_holds(&cursor->source, page->bytes);
    page_header header;
    TRY(page_read_header(&cursor->source, page->bytes.offset,
                         is_held ? 0 : read_ahead_end(cursor->table, index, request), &header,
                         error));
    uint64_t rows = page[1].first_row - page->first_row;
    bool is_repeated = cursor->source.chunk->leaf->max_repetition > 0;
    if (!page_holds_data(&header) || header.value_count < rows ||
        (!is_repeated && header.value_count > rows))
        return FAIL_CORRUPT(error, "its page index does not match its pages");
    cursor->next_page = index + 1;
    cursor->row = page->first_row;
    return open_page(cursor, page->bytes.offset, &header, scratch, error);
}

/* parquet-mr before 1.8 started a DELTA_BYTE_ARRAY page from the last value of the one before. A
 * reader that skipped that one finds a prefix with nothing before it, and says so. */
static void forget_previous_value(page_cursor *cursor)
{
    cursor->values.previous_size = 0;
}

static lks_status advance_by_headers(page_cursor *cursor, uint64_t row, workspace *scratch,
                                     lks_error *error)
{
    bool is_flat = cursor->source.chunk->leaf->max_repetition == 0;
    cursor->row += is_flat ? cursor->left : 0;
    while (cursor->values_after > 0) {
        uint64_t offset = cursor->next_offset;
        page_header header;
        TRY(page_read_header(&cursor->source, offset, 0, &header, error));
        cursor->next_offset += header.header_size + header.stored_size;
        if (header.type == PAGE_DICTIONARY && cursor->dictionary_page.size > 0)
            return FAIL_CORRUPT(error, "it has two dictionaries");
        if (header.type == PAGE_DICTIONARY)
            cursor->dictionary_page = (extent){offset, cursor->next_offset - offset};
        if (!page_holds_data(&header) || header.value_count == 0)
            continue;
        if (header.value_count > cursor->values_after)
            break;
        cursor->values_after -= header.value_count;
        if (!is_flat || row < cursor->row + header.value_count)
            return open_page(cursor, offset, &header, scratch, error);
        cursor->row += header.value_count;
        forget_previous_value(cursor);
    }
    return FAIL_CORRUPT(error, "its pages do not add up to its count of values");
}

bool page_cursor_has_next(const page_cursor *cursor)
{
    return cursor->table->count > 0 ? cursor->next_page < cursor->table->count
                                    : cursor->values_after > 0;
}

bool page_cursor_ends_before(const page_cursor *cursor, uint64_t row)
{
    if (cursor->table->count > 0)
        return row >= cursor->table->pages[cursor->next_page].first_row;
    return cursor->source.chunk->leaf->max_repetition == 0 && row >= cursor->row + cursor->left;
}

lks_status page_cursor_advance(page_cursor *cursor, uint64_t row, const row_request *request,
                               workspace *scratch, lks_error *error)
{
    if (!page_cursor_has_next(cursor))
        return FAIL_CORRUPT(error, "it has fewer rows than its row group");
    reuse_buffers(cursor, scratch);
    if (cursor->left > 0 || cursor->table->count > 0)
        forget_previous_value(cursor);
    if (cursor->table->count > 0)
        return advance_by_table(cursor, row, request, scratch, error);
    return advance_by_headers(cursor, row, scratch, error);
}

/* The start of a chunk that is likely to hold the rows before `end_row`. */
static extent likely_start(const column_chunk *chunk, uint64_t end_row)
{
    uint64_t share = (uint64_t)((uint128)chunk->pages.size * end_row / chunk->row_count);
    uint64_t size = share + DICTIONARY_AND_PAGE;
    return (extent){chunk->pages.offset, 2 * size < chunk->pages.size ? size : chunk->pages.size};
}

lks_status page_cursor_want(const page_cursor *cursor, prefetch *file, const row_request *request,
                            lks_error *error)
{
    const column_chunk *chunk = cursor->source.chunk;
    const page_table *table = cursor->table;
    uint64_t end_row = request->first_row + request->rows.span;
    if (table->count == 0 && cursor->next_offset > chunk->pages.offset)
        return LKS_OK;
    if (table->count == 0) /* a local file's reader skips pages more cheaply than it fetches them */
        return prefetch_want(file,
                             file->object->store->costs.has_latency ? likely_start(chunk, end_row)
                                                                    : chunk->pages,
                             error);
    size_t first = page_table_find(table, request->first_row + selected(&request->rows, 0));

    if (!cursor->dictionary && first < chunk->dictionary_pages) /* its pages come first */
        TRY(prefetch_want(file, cursor->dictionary_page, error));
    for (size_t i = MAX(first, cursor->next_page);
         i < table->count && table->pages[i].first_row < end_row; i++) {
        if (wants_page(request, &table->pages[i]) &&
            !page_source_holds(&cursor->source, table->pages[i].bytes))
            TRY(prefetch_want(file, table->pages[i].bytes, error));
    }
    return LKS_OK;
}
