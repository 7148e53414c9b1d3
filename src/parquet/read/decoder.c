#include "parquet/read/decoder.h"

#include "parquet/page_header.h"
#include "parquet/stored_value.h"
#include "text/utf8.h"

#include <assert.h>

lks_status decoder_fail(const decoder *values, lks_error *error)
{
    return FAIL_CORRUPT(error, "a page's %s values are damaged or too few",
                        encoding_name(values->encoding));
}

static bool is_valid_for(encoding kind, physical_type physical)
{
    switch (kind) {
    case ENCODING_RLE:
        return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED:
        return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY:
        return physical == PHYSICAL_BYTE_ARRAY || physical == PHYSICAL_FIXED;
    case ENCODING_BYTE_STREAM_SPLIT:
        return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTE_ARRAY;
    default:
        return kind == ENCODING_PLAIN || encoding_uses_dictionary(kind);
    }
}

static bool start_encoding(decoder *values, lks_bytes bytes)
{
    size_t width = values->leaf->width;
    size_t lead = MIN(bytes.size, values->encoding == ENCODING_RLE ? 4U : 1U);
    lks_bytes rest = {bytes.data + lead, bytes.size - lead};
    switch (values->encoding) {
    case ENCODING_PLAIN:
    case ENCODING_BYTE_STREAM_SPLIT:
        values->count = width > 0 ? bytes.size / width : bytes.size * 8;
        return values->encoding == ENCODING_PLAIN || values->count * width == bytes.size;
    case ENCODING_RLE:
        values->runs = hybrid_over(rest, 1);
        return true;
    case ENCODING_DELTA_BINARY_PACKED:
        return delta_start(&values->numbers, bytes);
    case ENCODING_DELTA_BYTE_ARRAY:
        return delta_start(&values->prefixes, bytes) && delta_rest(&values->prefixes, &rest) &&
               delta_start(&values->numbers, rest) && delta_rest(&values->numbers, &values->bytes);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return delta_start(&values->numbers, bytes) && delta_rest(&values->numbers, &values->bytes);
    default:
        values->runs = hybrid_over(rest, lead > 0 ? bytes.data[0] : 0);
        return values->runs.width <= 32;
    }
}

lks_status decoder_start(decoder *values, const parquet_leaf *leaf, encoding kind, lks_bytes bytes,
                         size_t most_values, lks_error *error)
{
    if (!is_valid_for(kind, leaf->physical))
        return FAIL(error,
                    kind > ENCODING_BYTE_STREAM_SPLIT ? LKS_ERROR_UNSUPPORTED : LKS_ERROR_CORRUPT,
                    "the %s encoding is not supported for %s values", encoding_name(kind),
                    physical_type_name(leaf->physical));
    values->leaf = leaf;
    values->encoding = kind;
    values->bytes = bytes;
    values->index = 0;
    values->average_size = bytes.size / MAX(most_values, 1);
    /* `previous` is kept: parquet-mr before 1.8 carried it from one page to the next. */
    return start_encoding(values, bytes) ? LKS_OK : decoder_fail(values, error);
}

void decoder_free(decoder *values)
{
    buffer_free(&values->previous);
    values->previous_size = 0;
}

static lks_status read_codes(decoder *values, const selection *wanted, const vector *entries,
                             workspace *scratch, vector *out, lks_error *error)
{
    if (wanted->count == 0)
        return hybrid_skip(&values->runs, wanted->span) ? LKS_OK : decoder_fail(values, error);
    bool is_direct = out->dictionary && !wanted->picks;
    uint32_t *codes = is_direct ? vector_codes(out) + out->length : scratch->codes;
    if (!hybrid_read_codes(&values->runs, scratch->kernels, wanted, codes))
        return decoder_fail(values, error);
    if (scratch->kernels->largest(codes, wanted->count) >= entries->length)
        return FAIL_CORRUPT(error, "a page refers to a value that its dictionary lacks");
    if (!out->dictionary)
        return vector_write_picks(out, entries, codes, wanted->count, error);
    if (!is_direct)
        memcpy(vector_codes(out) + out->length, codes, wanted->count * sizeof *codes);
    return LKS_OK;
}

/* Steps over values that are found by position, and gives the first one's. */
static bool claim(decoder *values, size_t span, size_t *first)
{
    *first = values->index;
    values->index += span;
    return values->index <= values->count;
}

static bool read_booleans(decoder *values, const selection *wanted, workspace *scratch, vector *out)
{
    const uint8_t *bits = values->bytes.data;
    size_t first = 0;
    if (values->encoding == ENCODING_PLAIN) {
        if (!claim(values, wanted->span, &first))
            return false;
    } else if (wanted->count == 0) {
        return hybrid_skip(&values->runs, wanted->span);
    } else if (hybrid_read_levels(&values->runs, scratch->kernels, wanted->span,
                                  scratch->booleans)) {
        scratch->kernels->levels_between(scratch->boolean_bits, scratch->booleans, wanted->span, 1,
                                         UINT8_MAX);
        bits = scratch->boolean_bits;
    } else {
        return false;
    }
    if (wanted->picks)
        bitmap_gather(out->values.data, out->length, bits, first, wanted->picks, wanted->count);
    else if (wanted->count > 0)
        bitmap_copy(out->values.data, out->length, bits, first, wanted->count);
    return true;
}

static uint8_t *end_of_values(const vector *out)
{
    return out->values.data + out->length * field_width(out->field);
}

/* Moves the wanted ones of a span of stored fixed-width values to `out`. */
static lks_status emit_fixed(const parquet_leaf *leaf, const uint8_t *stored,
                             const selection *wanted, workspace *scratch, vector *out,
                             lks_error *error)
{
    uint8_t *to = end_of_values(out);
    bool is_as_stored = stored_as_is(leaf);
    if (wanted->picks) {
        if (!is_as_stored)
            TRY(buffer_reserve(&scratch->picked, out->memory, wanted->count * leaf->width, 0,
                               error));
        uint8_t *picked = is_as_stored ? to : scratch->picked.data;
        scratch->kernels->gather(picked, stored, leaf->width, wanted->picks, wanted->count);
        stored = picked;
    }
    return stored == to ? LKS_OK
                        : stored_convert(leaf, out->field, to, stored, wanted->count, error);
}

static lks_status read_fixed(decoder *values, const selection *wanted, workspace *scratch,
                             vector *out, lks_error *error)
{
    const parquet_leaf *leaf = values->leaf;
    bool is_delta = values->encoding == ENCODING_DELTA_BINARY_PACKED;
    size_t first = 0;
    if (!is_delta && !claim(values, wanted->span, &first))
        return decoder_fail(values, error);
    if (!is_delta && wanted->count == 0)
        return LKS_OK;
    if (values->encoding == ENCODING_PLAIN)
        return emit_fixed(leaf, values->bytes.data + first * leaf->width, wanted, scratch, out,
                          error);

    bool is_direct = wanted->count == wanted->span && stored_as_is(leaf);
    if (!is_direct)
        TRY(buffer_reserve(&scratch->decoded, scratch->context->memory, wanted->span * leaf->width,
                           0, error));
    uint8_t *decoded = is_direct ? end_of_values(out) : scratch->decoded.data;
    if (!is_delta)
        scratch->kernels->interleave(decoded, values->bytes.data + first, values->count,
                                     leaf->width, wanted->span);
    else if (!delta_read(&values->numbers, scratch->kernels, leaf->width, wanted->span, decoded))
        return decoder_fail(values, error);
    return wanted->count > 0 ? emit_fixed(leaf, decoded, wanted, scratch, out, error) : LKS_OK;
}

/* Decimals in byte arrays, and fixed-length values in an encoding for byte arrays. */
static lks_status read_fixed_from_byte_arrays(decoder *values, const selection *wanted,
                                              workspace *scratch, vector *out, lks_error *error)
{
    const parquet_leaf *leaf = values->leaf;
    vector *arrays = &scratch->byte_arrays;
    TRY(vector_reserve(arrays, wanted->count, error));
    TRY(decoder_read_byte_arrays(values, wanted, scratch, arrays, error));
    size_t width = field_width(leaf->field);
    for (size_t i = 0; i < wanted->count; i++) {
        lks_bytes stored = vector_bytes_at(arrays, i);
        if (leaf->width > 0 && stored.size != leaf->width)
            return decoder_fail(values, error);
        if (leaf->width == 0 && !stored_decimal(end_of_values(out) + i * width, width, stored))
            return stored_fail_too_wide(error);
    }
    if (leaf->width == 0 || wanted->count == 0)
        return LKS_OK;
    selection all = select_all(wanted->count);
    return emit_fixed(leaf, arrays->bytes.data, &all, scratch, out, error);
}

/* Checks the `count` strings written past the end of `out`. */
static lks_status check_text(const vector *out, size_t count, lks_error *error)
{
    const int32_t *offsets = vector_offsets(out) + out->length;
    const uint8_t *bytes = out->bytes.data;
    size_t size = (size_t)(offsets[count] - offsets[0]);
    if (size == 0 || out->kernels->is_ascii(bytes + offsets[0], size))
        return LKS_OK;
    bool splits_character = false;
    for (size_t i = 1; i < count && offsets[i] < offsets[count]; i++)
        splits_character |= utf8_continues(bytes[offsets[i]]);
    if (splits_character || !out->kernels->is_utf8(bytes + offsets[0], size))
        return FAIL_CORRUPT(error, "a string is not valid UTF-8; to read its bytes, open the table "
                                   "with a schema that declares the column binary");
    return LKS_OK;
}

lks_status decoder_read(decoder *values, const selection *wanted, const vector *entries,
                        workspace *scratch, vector *out, lks_error *error)
{
    assert(wanted->count <= wanted->span && (out || wanted->count == 0));
    const parquet_leaf *leaf = values->leaf;
    if (wanted->span == 0)
        return LKS_OK;
    if (encoding_uses_dictionary(values->encoding))
        return read_codes(values, wanted, entries, scratch, out, error);
    if (leaf->physical == PHYSICAL_BOOLEAN)
        return read_booleans(values, wanted, scratch, out) ? LKS_OK : decoder_fail(values, error);
    if (leaf->physical != PHYSICAL_BYTE_ARRAY && values->encoding != ENCODING_DELTA_BYTE_ARRAY &&
        values->encoding != ENCODING_DELTA_LENGTH_BYTE_ARRAY)
        return read_fixed(values, wanted, scratch, out, error);
    if (wanted->count == 0 || !type_is_variable(leaf->field->type))
        return read_fixed_from_byte_arrays(values, wanted, scratch, out, error);
    TRY(decoder_read_byte_arrays(values, wanted, scratch, out, error));
    return out->field->type == TYPE_STRING ? check_text(out, wanted->count, error) : LKS_OK;
}
