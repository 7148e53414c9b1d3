#include "parquet/read/pages.h"

#include "parquet/statistics.h"

#include <inttypes.h>
#include <libdeflate.h>

#define USUAL_HEADER_SIZE ((size_t)256)
#define MAX_HEADER_SIZE (16 * MIB)
#define WORTH_STOPPING (256 * KIB)
#define SMALL_PAGE (8 * KIB)
#define SMALL_PAGES_READ (64 * KIB)

void page_source_free(page_source *source)
{
    buffer_free(&source->window);

    source->in_window = (extent){0};
}

static lks_bytes find_held(const page_source *source, uint64_t offset)
{
    lks_bytes fetched = prefetch_find(source->file, offset);
    uint64_t skipped = offset - source->in_window.offset;
    if (skipped >= source->in_window.size || source->in_window.size - skipped <= fetched.size)
        return fetched;
    return (lks_bytes){source->window.data + skipped, source->in_window.size - skipped};
}

bool page_source_holds(const page_source *source, extent part)
{
    return find_held(source, part.offset).size >= part.size;
}

/* At least `size` bytes at `offset`. A read also takes up to `more` of the chunk's next bytes. */
static lks_status fetch(page_source *source, uint64_t offset, size_t size, size_t more,
                        lks_bytes *bytes, lks_error *error)
{
    *bytes = find_held(source, offset);
    if (bytes->data && bytes->size >= size)
        return LKS_OK;
    const prefetch *file = source->file;
    uint64_t chunk_end = source->chunk->pages.offset + source->chunk->pages.size;
    size_t sequential_size = file->object->store->costs.sequential_size;
    if (sequential_size > 0)
        more = MAX(more, MIN(sequential_size, memory_budget(file->pool) / 256));
    size += offset + size < chunk_end ? MIN(more, chunk_end - offset - size) : 0;

    bool is_in_window =
        (uintptr_t)bytes->data - (uintptr_t)source->window.data < source->in_window.size;
    size_t kept = is_in_window ? bytes->size : 0;
    if (kept > 0)
        memmove(source->window.data, bytes->data, kept);
    source->in_window = (extent){0};
    TRY(buffer_reserve(&source->window, file->pool, size, kept, error));
    lks_range rest = {offset + kept, size - kept, source->window.data + kept};
    TRY(store_object_read(file->object, &rest, 1, file->watch, error));
    source->in_window = (extent){offset, size};
    *bytes = (lks_bytes){source->window.data, size};
    return LKS_OK;
}

lks_status page_read_header(page_source *source, uint64_t offset, uint64_t fetch_end,
                            page_header *header, lks_error *error)
{
    /* Old parquet-mr left the dictionary's header out of a chunk's size, so that is no limit. */
    uint64_t data_end = source->file->footer->data_end;
    size_t available = offset < data_end ? data_end - offset : 0;
    size_t more =
        fetch_end > offset ? fetch_end - offset - 1 : MAX(source->read_ahead, USUAL_HEADER_SIZE);
    for (size_t size = 1; size <= MIN(available, MAX_HEADER_SIZE);) {
        lks_bytes bytes;
        TRY(fetch(source, offset, size, more, &bytes, error));
        if (page_header_parse(bytes, header)) {
            if (header->header_size + header->stored_size > available)
                break;
            bool is_small = page_holds_data(header) && header->stored_size < SMALL_PAGE;
            source->read_ahead = is_small ? SMALL_PAGES_READ : USUAL_HEADER_SIZE;
            return LKS_OK;
        }
        if (bytes.size >= available)
            break;
        size = MIN(MAX(4 * bytes.size, USUAL_HEADER_SIZE), available);
    }
    return FAIL_CORRUPT(error, "the page header at offset %" PRIu64 " is damaged", offset);
}

lks_status page_read_body(page_source *source, uint64_t offset, const page_header *header,
                          page_body *body, lks_error *error)
{
    lks_bytes stored;
    TRY(fetch(source, offset + header->header_size, header->stored_size, source->read_ahead,
              &stored, error));
    if (header->has_crc && libdeflate_crc32(0, stored.data, header->stored_size) != header->crc)
        return FAIL_CORRUPT(error, "the page at offset %" PRIu64 " fails its CRC check", offset);

    size_t levels_size = header->repetitions_size + header->definitions_size;
    body->repetitions = (lks_bytes){stored.data, header->repetitions_size};
    body->definitions =
        (lks_bytes){stored.data + header->repetitions_size, header->definitions_size};
    body->values = (lks_bytes){stored.data + levels_size, header->stored_size - levels_size};
    return LKS_OK;
}

lks_status page_decompress(const page_source *source, const page_header *header, size_t enough,
                           decompressor *states, buffer *room, lks_bytes *values, lks_error *error)
{
    codec kind = source->chunk->codec;
    if (kind == CODEC_UNCOMPRESSED || !header->is_compressed)
        return LKS_OK;
    size_t size = header->uncompressed_size - header->repetitions_size - header->definitions_size;
    TRY(codec_check(kind, values->size, size, error));
    bool stops_early = enough < size / 2 && size > WORTH_STOPPING && codec_makes_prefixes(kind);
    size = stops_early ? enough : size;
    TRY(buffer_reserve(room, source->file->pool, size, 0, error));
    TRY((stops_early ? decompress_prefix : decompress)(states, kind, *values, room->data, size,
                                                       error));
    *values = (lks_bytes){room->data, size};
    return LKS_OK;
}

static lks_status add_bounds(const page_source *source, const page_header *header, arena *memory,
                             bounds **by_page, size_t count, lks_error *error)
{
    raw_statistics raw = statistics_absent();
    thrift in = thrift_over(header->statistics);
    if (header->statistics.data)
        statistics_read(&in, &raw);
    if (in.failed)
        raw = statistics_absent();
    bounds known =
        statistics_bounds(source->file->footer, source->chunk, &raw, header->value_count, memory);
    TRY(value_keep(&known.min, memory, error));
    TRY(value_keep(&known.max, memory, error));
    TRY_PUSH(memory, *by_page, count, known, error);
    return LKS_OK;
}

static lks_status walk(page_source *source, arena *memory, page_table *table, bounds **by_page,
                       lks_error *error)
{
    enum { MOST_PAGES = 65536 };
    page_location *pages = NULL;
    size_t count = 0;
    page_location next = {.bytes.offset = source->chunk->pages.offset};
    for (size_t seen = 0; next.first_row < source->chunk->row_count; seen++) {
        if (seen == MOST_PAGES)
            return LKS_OK;
        page_header header;
        TRY(page_read_header(source, next.bytes.offset, 0, &header, error));
        next.bytes.size = header.header_size + header.stored_size;
        if (page_holds_data(&header) && header.value_count > 0) {
            if (by_page)
                TRY(add_bounds(source, &header, memory, by_page, count, error));
            TRY_PUSH(memory, pages, count, next, error);
            next.first_row += header.value_count;
        }
        next.bytes.offset += next.bytes.size;
    }
    TRY_PUSH(memory, pages, count, next, error);
    if (next.first_row == source->chunk->row_count)
        *table = (page_table){pages, count - 1};
    return LKS_OK;
}

lks_status page_table_walk(const prefetch *file, const column_chunk *chunk, arena *memory,
                           page_table *table, bounds **by_page, lks_error *error)
{
    page_source source = {.file = file, .chunk = chunk};
    *table = (page_table){0};
    lks_status status = walk(&source, memory, table, by_page, error);
    page_source_free(&source);
    return status;
}
