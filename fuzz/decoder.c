/* The input is a type and a step, then a page's values in the encoding FUZZ_ENCODING. Reading every
 * value, and reading some while skipping the rest, must agree. */
#include "parquet/read/decoder.h"
#include "parquet/page_header.h"

#include "support.h"

enum { ENTRY_COUNT = 300, MOST_STEPS = 20 };

/* The first eight are in the order of the physical types. */
static const struct {
    field column;
    physical_type physical;
    size_t width;
} kinds[] = {
    {{.type = TYPE_BOOL}, PHYSICAL_BOOLEAN, 0},
    {{.type = TYPE_INT32}, PHYSICAL_INT32, 4},
    {{.type = TYPE_INT64}, PHYSICAL_INT64, 8},
    {{.type = TYPE_TIMESTAMP}, PHYSICAL_INT96, 12},
    {{.type = TYPE_FLOAT32}, PHYSICAL_FLOAT, 4},
    {{.type = TYPE_FLOAT64}, PHYSICAL_DOUBLE, 8},
    {{.type = TYPE_STRING}, PHYSICAL_BYTE_ARRAY, 0},
    {{.type = TYPE_FIXED_BINARY, .byte_width = 3}, PHYSICAL_FIXED, 3},
    {{.type = TYPE_INT8}, PHYSICAL_INT32, 4},
    {{.type = TYPE_BINARY}, PHYSICAL_BYTE_ARRAY, 0},
    {{.type = TYPE_DECIMAL128}, PHYSICAL_INT64, 8},
    {{.type = TYPE_DECIMAL128}, PHYSICAL_BYTE_ARRAY, 0},
    {{.type = TYPE_DECIMAL128}, PHYSICAL_FIXED, 9},
    {{.type = TYPE_DECIMAL256}, PHYSICAL_FIXED, 35},
    {{.type = TYPE_INTERVAL}, PHYSICAL_FIXED, 12},
};

typedef struct reader {
    decoder values;
    vector out;
} reader;

static bool read_step(reader *from, selection wanted, const vector *entries, workspace *scratch)
{
    vector_clear(&from->out);
    return vector_reserve(&from->out, wanted.count, NULL) == LKS_OK &&
           decoder_read(&from->values, &wanted, entries, scratch, &from->out, NULL) == LKS_OK &&
           vector_commit(&from->out, wanted.count, NULL, 0, NULL) == LKS_OK;
}

static void compare_readers(reader *all, reader *some, size_t span, const vector *entries,
                            workspace *scratch)
{
    uint32_t picks[256 + BUFFER_SLACK];
    for (size_t step = 0; step < MOST_STEPS && read_step(all, select_all(span), entries, scratch);
         step++) {
        size_t count = 0;
        for (size_t row = step; row < span; row += 1 + step * step)
            picks[count++] = (uint32_t)row;
        REQUIRE(read_step(some, select_picks(span, picks, count), entries, scratch));
        for (size_t i = 0; i < count; i++) {
            value expected = vector_get(&all->out, picks[i]);
            value found = vector_get(&some->out, i);
            REQUIRE(value_compare(&expected, &found) == 0);
        }
    }
}

static void fill_entries(vector *entries)
{
    static const uint8_t letters[64] = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        value entry = {.kind = VALUE_BYTES, .bytes = {letters, i % 50}};
        if (!type_is_variable(entries->field->type))
            entry = value_load(entries->field, letters + i % 16);
        REQUIRE(vector_append_repeated(entries, &entry, 1, NULL) == LKS_OK);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    size_t kind = data[0] % COUNT_OF(kinds);
    parquet_leaf leaf = {
        .field = &kinds[kind].column, .physical = kinds[kind].physical, .width = kinds[kind].width};
    uint8_t *copy = with_slack(data + 2, size - 2);
    lks_context *context = fuzz_context(data[0] >= 128);
    workspace *scratch;
    vector entries;
    reader readers[2] = {0};
    bool has_started = true;
    REQUIRE(workspace_new(&scratch, context, NULL) == LKS_OK);
    REQUIRE(vector_init(&entries, leaf.field, context, NULL) == LKS_OK);
    if (encoding_uses_dictionary(FUZZ_ENCODING))
        fill_entries(&entries);
    for (size_t i = 0; i < 2; i++) {
        REQUIRE(vector_init(&readers[i].out, leaf.field, context, NULL) == LKS_OK);
        has_started &= decoder_start(&readers[i].values, &leaf, FUZZ_ENCODING,
                                     (lks_bytes){copy, size - 2}, 100, NULL) == LKS_OK;
    }
    if (has_started)
        compare_readers(&readers[0], &readers[1], 1 + data[1], &entries, scratch);
    for (size_t i = 0; i < 2; i++) {
        decoder_free(&readers[i].values);
        vector_free(&readers[i].out);
    }
    vector_free(&entries);
    workspace_free(scratch);
    lks_context_close(context);
    free(copy);
    return 0;
}
