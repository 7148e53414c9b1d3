#include "parquet/write/probe.h"

#include "parquet/write/page.h"

#define LARGEST_SAMPLE (64 * KIB)
#define SIZE_PER_SAMPLE (2 * MIB)
/* A codec finds too few repeats in the samples of a smaller chunk for its search to be judged. */
#define WORTH_HURRYING (512 * KIB)

enum { MOST_SAMPLES = 4 };

typedef struct sample {
    page_plan page;
    size_t size; /* under the best recipe so far, with a full search */
} sample;

typedef struct prober {
    const leaf_data *data;
    compressor *tools;
    sample samples[MOST_SAMPLES];
    size_t sample_count;
} prober;

/* The first rows of pages from all over the chunk. */
static void take_samples(prober *self, const page_plan *pages, size_t page_count)
{
    size_t size = self->data->values.bytes.size;
    self->sample_count = MIN(size / SIZE_PER_SAMPLE + 1, MOST_SAMPLES);
    for (size_t i = 0; i < self->sample_count; i++) {
        size_t index = (2 * i + 1) * page_count / (2 * self->sample_count);
        size_t end = index + 1 < page_count ? pages[index + 1].first_row : self->data->row_count;
        self->samples[i] = (sample){.page = pages[index]};
        page_fill(&self->samples[i].page, self->data, end - pages[index].first_row,
                  MIN(size / 8, LARGEST_SAMPLE));
    }
}

static lks_status measure(const prober *self, const sample *some, page_recipe recipe, size_t *size,
                          lks_error *error)
{
    TRY(page_encode(&self->tools->raw, self->data, &some->page, recipe.encoding, error));
    /* One row can be much larger than a sample should be. */
    self->tools->raw.size = MIN(self->tools->raw.size, 2 * LARGEST_SAMPLE);
    lks_bytes compressed;
    TRY(compressor_run(self->tools, recipe.effort, &compressed, error));
    *size = compressed.size;
    return LKS_OK;
}

/* No search is several times quicker, which is worth some bytes. A sparse one is not. */
static size_t size_allowed(const prober *self, const sample *some, search_effort effort)
{
    size_t share = self->tools->plan->codec == CODEC_ZSTD ? 20 : 8;
    return some->size + (effort == SEARCH_NONE ? some->size / share : 0);
}

/* Takes `quicker` if it does well enough on every sample. */
static lks_status try_recipe(prober *self, page_recipe quicker, page_recipe *recipe,
                             lks_error *error)
{
    for (sample *some = self->samples; some < self->samples + self->sample_count; some++) {
        size_t size;
        if (some->size == 0)
            TRY(measure(self, some, *recipe, &some->size, error));
        TRY(measure(self, some, quicker, &size, error));
        if (size > size_allowed(self, some, quicker.effort))
            return LKS_OK;
    }
    *recipe = quicker;
    return LKS_OK;
}

/* Differences that pack well leave the codec little to do, which is worth some bytes too. */
static lks_status try_deltas(prober *self, page_recipe *recipe, lks_error *error)
{
    page_recipe deltas = {ENCODING_DELTA_BINARY_PACKED, SEARCH_FULL};
    size_t sizes[MOST_SAMPLES];
    size_t plain = 0, packed = 0, plain_stored = 0, packed_stored = 0;
    for (size_t i = 0; i < self->sample_count; i++) {
        sample *some = &self->samples[i];
        TRY(measure(self, some, *recipe, &some->size, error));
        plain += self->tools->raw.size;
        plain_stored += some->size;
        TRY(measure(self, some, deltas, &sizes[i], error));
        packed += self->tools->raw.size;
        packed_stored += sizes[i];
    }
    if (packed > plain - plain / 8 || packed_stored > plain_stored + plain_stored / 16)
        return LKS_OK;
    *recipe = deltas;
    for (size_t i = 0; i < self->sample_count; i++)
        self->samples[i].size = sizes[i];
    return LKS_OK;
}

static lks_status choose(prober *self, page_recipe *recipe, lks_error *error)
{
    const write_plan *plan = self->tools->plan;
    encoding rival = self->data->values.leaf->rival;
    if (rival == ENCODING_DELTA_BINARY_PACKED && rival != recipe->encoding)
        TRY(try_deltas(self, recipe, error));
    if (!plan->adapts_effort || self->data->values.bytes.size < WORTH_HURRYING)
        return LKS_OK;
    /* Among ids and hashes, the lengths are all that repeats. */
    if (rival == ENCODING_DELTA_LENGTH_BYTE_ARRAY && rival != recipe->encoding)
        TRY(try_recipe(self, (page_recipe){rival, SEARCH_NONE}, recipe, error));
    if (recipe->effort == SEARCH_FULL)
        TRY(try_recipe(self, (page_recipe){recipe->encoding, SEARCH_NONE}, recipe, error));
    if (recipe->effort == SEARCH_FULL && plan->codec == CODEC_ZSTD)
        TRY(try_recipe(self, (page_recipe){recipe->encoding, SEARCH_SPARSE}, recipe, error));
    /* Level 1's own table forgets too much of a page of text. Numbers come out larger with more. */
    if (recipe->effort == SEARCH_FULL && plan->codec == CODEC_ZSTD &&
        self->data->values.leaf->physical == PHYSICAL_BYTE_ARRAY)
        recipe->effort = SEARCH_FAR;
    return LKS_OK;
}

lks_status probe_pages(page_recipe *recipe, const leaf_data *data, const page_plan *pages,
                       size_t page_count, compressor_pool *compressors, lks_error *error)
{
    *recipe = (page_recipe){data->values.leaf->fallback, SEARCH_FULL};
    if (data->values.bytes.size < WORTH_PROBING)
        return LKS_OK;
    prober self = {.data = data};
    TRY(compressor_take(compressors, MIN(data->values.bytes.size, LARGEST_SAMPLE), &self.tools,
                        error));
    take_samples(&self, pages, page_count);
    lks_status status = choose(&self, recipe, error);
    compressor_give(compressors, self.tools);
    return status;
}
