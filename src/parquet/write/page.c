#include "parquet/write/page.h"

#include "parquet/write/encode.h"

/* How many levels the `rows` rows from level `first` have. */
static size_t levels_of_rows(const leaf_data *data, size_t first, size_t rows)
{
    if (data->values.leaf->max_repetition == 0)
        return rows;
    const uint8_t *repetitions = data->repetitions.bytes.data;
    size_t end = first;
    /* A row has at least one level, so no step goes too far. */
    while (rows > 0) {
        size_t step = rows;
        rows -= count_levels(repetitions + end, step, 0);
        end += step;
    }
    while (end < data->level_count && repetitions[end] != 0)
        end++;
    return end - first;
}

size_t page_plain_size(const page_plan *page, const leaf_data *data)
{
    return leaf_plain_size(&data->values, page->values) + page->levels.count / 8;
}

size_t page_fill(page_plan *page, const leaf_data *data, size_t rows, size_t largest)
{
    const uint8_t *definitions = data->definitions.bytes.data + page->levels.first;
    for (;;) {
        page->levels.count = levels_of_rows(data, page->levels.first, rows);
        page->values.count =
            data->values.count == data->level_count
                ? page->levels.count
                : count_levels(definitions, page->levels.count, data->values.leaf->max_definition);
        size_t size = page_plain_size(page, data);
        if (size <= largest || rows == 1)
            return rows;
        rows = MAX(rows * (largest - largest / 16) / size, 1);
    }
}

lks_status page_encode_levels(sink *raw, const leaf_data *data, const page_plan *page,
                              lks_error *error)
{
    const leaf_plan *leaf = data->values.leaf;
    raw->size = 0;
    if (leaf->max_repetition > 0)
        TRY(encode_levels(raw, data->repetitions.bytes.data + page->levels.first,
                          page->levels.count, leaf->max_repetition, error));
    if (leaf->max_definition > 0 && page->values.count == page->levels.count)
        return encode_level_run(raw, page->levels.count, leaf->max_definition, error);
    if (leaf->max_definition > 0)
        TRY(encode_levels(raw, data->definitions.bytes.data + page->levels.first,
                          page->levels.count, leaf->max_definition, error));
    return LKS_OK;
}

lks_status page_encode(sink *raw, const leaf_data *data, const page_plan *page, encoding kind,
                       lks_error *error)
{
    TRY(page_encode_levels(raw, data, page, error));
    return encode_values(raw, &data->values, page->values, kind, error);
}
