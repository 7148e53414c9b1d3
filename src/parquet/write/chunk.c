#include "parquet/write/chunk.h"

#include "parquet/write/categories.h"
#include "parquet/write/encode.h"
#include "parquet/write/page.h"
#include "parquet/write/probe.h"

#include <libdeflate.h>

#define LARGEST_PAGE MIB /* in the plain encoding, unless one row is larger */
#define PART_SIZE MIB    /* likewise; enough work to hand to another thread */
#define LARGE_PART (64 * KIB)

typedef struct chunk_encoder {
    encoded_chunk *chunk;
    const leaf_data *data;
    const leaf_plan *leaf;
    const write_plan *plan;
    compressor_pool *compressors;
    coded_values coded;
    size_t distinct_count; /* 0 if it is not known */
    search_effort effort;
} chunk_encoder;

void encoded_chunk_free(encoded_chunk *chunk)
{
    for (size_t i = 0; i < chunk->part_count; i++)
        sink_free(&chunk->parts[i].bytes);
    sink_free(&chunk->statistics);
    sink_free(&chunk->column_index);
    sink_free(&chunk->bloom_header);
    sink_free(&chunk->bloom_bitset);
    buffer_free(&chunk->page_memory);
    arena_free(&chunk->memory);
    *chunk = (encoded_chunk){0};
}

static lks_status cut_pages(const chunk_encoder *self, lks_error *error)
{
    encoded_chunk *chunk = self->chunk;
    size_t rows = self->plan->page_rows;
    for (page_plan page = {0}; page.first_row < self->data->row_count;) {
        rows = page_fill(&page, self->data, MIN(rows, self->data->row_count - page.first_row),
                         LARGEST_PAGE);
        size_t size = chunk->page_count * sizeof page;
        TRY(buffer_reserve(&chunk->page_memory, self->plan->context->memory, size + sizeof page,
                           size, error));
        chunk->pages = (page_plan *)chunk->page_memory.data;
        chunk->pages[chunk->page_count++] = page;
        page.first_row += rows;
        page.levels.first += page.levels.count;
        page.values.first += page.values.count;
        rows = MIN(4 * rows, self->plan->page_rows);
    }
    return LKS_OK;
}

static lks_status cut_parts(const chunk_encoder *self, lks_error *error)
{
    encoded_chunk *chunk = self->chunk;
    chunk_part part = {.bytes.memory = self->plan->context->memory};
    if (self->coded.entries.count > 0)
        TRY_PUSH(&chunk->memory, chunk->parts, chunk->part_count, part, error);
    for (size_t i = 0, size = 0; i < chunk->page_count; i++) {
        part.pages.count++;
        size += page_plain_size(&chunk->pages[i], self->data);
        if (size < PART_SIZE && i + 1 < chunk->page_count)
            continue;
        TRY_PUSH(&chunk->memory, chunk->parts, chunk->part_count, part, error);
        part.pages = (span){i + 1, 0};
        size = 0;
    }
    chunk->has_parts = true;
    return LKS_OK;
}

/* Compresses the page in `tools` and adds it, after its header, to `out`. */
static lks_status add_page(const chunk_encoder *self, sink *out, compressor *tools, page_plan *page,
                           lks_error *error)
{
    page_type type = page == &self->chunk->dictionary_page ? PAGE_DICTIONARY : PAGE_DATA;
    lks_bytes body;
    TRY(compressor_run(tools, self->effort, &body, error));
    size_t start = out->size;
    thrift_writer writer = {.out = out};
    put_i32(&writer, 1, type);
    put_i32(&writer, 2, (int64_t)tools->raw.size);
    put_i32(&writer, 3, (int64_t)body.size);
    put_i32(&writer, 4, libdeflate_crc32(0, body.data, body.size));
    put_struct(&writer, type == PAGE_DATA ? 5 : 7);
    put_i32(&writer, 1, (int64_t)page->levels.count);
    put_i32(&writer, 2, type == PAGE_DATA ? self->chunk->encoding : ENCODING_PLAIN);
    if (type == PAGE_DATA) {
        put_i32(&writer, 3, ENCODING_RLE);
        put_i32(&writer, 4, ENCODING_RLE);
    }
    put_end(&writer);
    put_end(&writer);
    page->raw_size = out->size - start + tools->raw.size;
    sink_add(out, body.data, body.size);
    page->stored_size = out->size - start;
    return sink_check(out, error);
}

static lks_status add_dictionary_page(const chunk_encoder *self, sink *out, compressor *tools,
                                      lks_error *error)
{
    page_plan *page = &self->chunk->dictionary_page;
    page->levels = (span){0, self->coded.entries.count};
    TRY(leaf_values_check_text(&self->coded.entries, page->levels, self->plan->kernels, error));
    tools->raw.size = 0;
    TRY(encode_values(&tools->raw, &self->coded.entries, page->levels, ENCODING_PLAIN, error));
    return add_page(self, out, tools, page, error);
}

static lks_status encode_data_page(const chunk_encoder *self, sink *raw, const page_plan *page,
                                   lks_error *error)
{
    if (self->coded.entries.count == 0)
        return page_encode(raw, self->data, page, self->chunk->encoding, error);
    TRY(page_encode_levels(raw, self->data, page, error));
    return encode_codes(raw, (const uint32_t *)self->coded.codes.data + page->values.first,
                        page->values.count, code_width(self->coded.entries.count), error);
}

static lks_status add_data_pages(const chunk_encoder *self, chunk_part *part, compressor *tools,
                                 lks_error *error)
{
    page_plan *pages = self->chunk->pages + part->pages.first;
    for (size_t i = 0; i < part->pages.count; i++) {
        /* Other values got their bounds before now. These do while they are in the cache. */
        if (!leaf_is_numeric(self->leaf) && self->coded.entries.count == 0) {
            const leaf_values *values = &self->data->values;
            TRY(leaf_values_check_text(values, pages[i].values, self->plan->kernels, error));
            pages[i].ends = extremes_of(values, pages[i].values, self->plan->kernels->tier);
        }
        TRY(encode_data_page(self, &tools->raw, &pages[i], error));
        TRY(add_page(self, &part->bytes, tools, &pages[i], error));
        if (i == 0 && part->pages.count > 2)
            (void)sink_reserve(&part->bytes, MIN(part->bytes.size * part->pages.count, PART_SIZE),
                               NULL);
    }
    return LKS_OK;
}

/* About its size before compression. */
static size_t largest_page(const chunk_encoder *self, const chunk_part *part)
{
    const leaf_values *entries = &self->coded.entries;
    if (part->pages.count == 0)
        return leaf_plain_size(entries, (span){0, entries->count});
    size_t largest = 0;
    for (size_t i = 0; i < part->pages.count; i++)
        largest =
            MAX(largest, page_plain_size(&self->chunk->pages[part->pages.first + i], self->data));
    return largest;
}

static lks_status encode_part(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const chunk_encoder *self = argument;
    chunk_part *part = &self->chunk->parts[index];
    compressor *tools;
    TRY(compressor_take(self->compressors, largest_page(self, part), &tools, error));
    lks_status status = part->pages.count == 0
                            ? add_dictionary_page(self, &part->bytes, tools, error)
                            : add_data_pages(self, part, tools, error);
    compressor_give(self->compressors, tools);
    TRY(status);
    bool is_large = part->bytes.size >= LARGE_PART;
    part->is_encoded = true;
    if (is_large && self->chunk->on_part)
        self->chunk->on_part(self->chunk->argument);
    return LKS_OK;
}

/* Compares each entry that a page uses once. */
static lks_status find_coded_bounds(const chunk_encoder *self, lks_error *error)
{
    const leaf_values *entries = &self->coded.entries;
    const uint32_t *codes = (const uint32_t *)self->coded.codes.data;
    buffer marks = {0};
    TRY(buffer_reserve(&marks, self->plan->context->memory, 4 * entries->count, 0, error));
    uint32_t *last_page = memset(marks.data, 0xFF, 4 * entries->count);
    for (uint32_t number = 0; number < self->chunk->page_count; number++) {
        page_plan *page = &self->chunk->pages[number];
        size_t unseen = entries->count;
        for (size_t i = 0; i < page->values.count && unseen > 0; i++) {
            uint32_t code = codes[page->values.first + i];
            if (last_page[code] != number) {
                last_page[code] = number;
                unseen--;
                extremes_add_bytes(&page->ends, self->leaf, leaf_value_at(entries, code));
            }
        }
    }
    buffer_free(&marks);
    return LKS_OK;
}

static extremes chunk_bounds(const chunk_encoder *self)
{
    extremes ends = {0};
    for (size_t i = 0; i < self->chunk->page_count; i++)
        extremes_merge(&ends, self->leaf, &self->chunk->pages[i].ends);
    return ends;
}

static bool pages_ascend(const encoded_chunk *chunk)
{
    bool ascends = chunk->page_count > 1;
    for (size_t i = 1; ascends && i < chunk->page_count; i++)
        ascends = chunk->pages[i - 1].ends.high <= chunk->pages[i].ends.low;
    return ascends;
}

/* Readers filter by a small dictionary, so one is always welcome. A large one must beat the
 * numbers' differences, and never does if they are sorted. */
static size_t most_entries(const chunk_encoder *self)
{
    const leaf_values *values = &self->data->values;
    size_t few = values->count / 16;
    size_t many = values->count / 2;
    if (!leaf_is_numeric(self->leaf) || self->plan->codec == CODEC_UNCOMPRESSED)
        return many;
    if (pages_ascend(self->chunk))
        return few;
    if (self->leaf->rival == self->leaf->fallback || values->bytes.size < WORTH_PROBING)
        return many;
    size_t deltas = estimate_deltas_size(values);
    size_t codes = values->count * code_width(few) / 8;
    return deltas > codes ? MIN(MAX((deltas - codes) / self->leaf->width, few), many) : few;
}

static lks_status choose_encoding(chunk_encoder *self, lks_error *error)
{
    encoded_chunk *chunk = self->chunk;
    const leaf_values *values = &self->data->values;
    for (size_t i = 0; leaf_is_numeric(self->leaf) && i < chunk->page_count; i++)
        chunk->pages[i].ends =
            extremes_of(values, chunk->pages[i].values, self->plan->kernels->tier);
    extremes ends = chunk_bounds(self);
    TRY(dictionary_build(&self->coded, values, &ends, most_entries(self), error));
    self->distinct_count = self->coded.entries.count;
    if (self->leaf->categories)
        TRY(category_list_recode(self->leaf->categories, &self->coded, values->count, error));
    page_recipe recipe = {ENCODING_RLE_DICTIONARY, SEARCH_FULL};
    if (self->coded.entries.count == 0)
        TRY(probe_pages(&recipe, self->data, chunk->pages, chunk->page_count, self->compressors,
                        error));
    else if (!leaf_is_numeric(self->leaf) && self->leaf->order != SORT_UNDEFINED)
        TRY(find_coded_bounds(self, error));
    chunk->encoding = recipe.encoding;
    self->effort = recipe.effort;
    return LKS_OK;
}

static lks_status describe_chunk(const chunk_encoder *self, lks_error *error)
{
    encoded_chunk *chunk = self->chunk;
    const leaf_values *values = &self->data->values;
    extremes ends = chunk_bounds(self);
    chunk->level_count = self->data->level_count;
    chunk->text_size = self->leaf->width == 0 ? values->bytes.size : 0;
    chunk->statistics.memory = chunk->column_index.memory = self->plan->context->memory;
    /* Floats with different bits may be equal. */
    size_t distinct = self->leaf->order == SORT_FLOAT ? 0 : self->distinct_count;
    statistics_encode(&chunk->statistics, self->leaf, &ends, chunk->level_count - values->count,
                      distinct);
    chunk->summary =
        leaf_summary_of(self->leaf, &ends, values->count, chunk->level_count - values->count);
    column_index_encode(&chunk->column_index, self->leaf, chunk->pages, chunk->page_count);
    TRY(sink_check(&chunk->statistics, error));
    return sink_check(&chunk->column_index, error);
}

static lks_status encode(chunk_encoder *self, lks_error *error)
{
    lks_context *context = self->plan->context;
    TRY(cut_pages(self, error));
    TRY(choose_encoding(self, error));
    const leaf_values *all =
        self->coded.entries.count > 0 ? &self->coded.entries : &self->data->values;
    if (self->leaf->has_bloom)
        TRY(chunk_add_bloom(self->chunk, all, self->plan, error));
    TRY(cut_parts(self, error));
    size_t width = self->chunk->part_count > 2 ? context->thread_count : 1;
    TRY(parallel_for(context->threads, self->chunk->part_count, width, encode_part, self,
                     self->compressors->watch, error));
    return describe_chunk(self, error);
}

lks_status chunk_encode(encoded_chunk *chunk, const leaf_data *data, compressor_pool *compressors,
                        lks_error *error)
{
    chunk_encoder self = {.chunk = chunk,
                          .data = data,
                          .leaf = data->values.leaf,
                          .plan = compressors->plan,
                          .compressors = compressors};
    lks_status status = encode(&self, error);
    coded_values_free(&self.coded);
    return status;
}
