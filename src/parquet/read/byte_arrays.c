/* PLAIN, DELTA_LENGTH_BYTE_ARRAY and DELTA_BYTE_ARRAY values. */
#include "parquet/read/decoder.h"

#include "kernel/short_copy.h"

/* The bytes of a vector being written, kept in registers. */
typedef struct byte_writer {
    uint8_t *bytes;
    size_t used, room;
} byte_writer;

ALWAYS_INLINE lks_status make_room(byte_writer *writer, vector *out, size_t size, lks_error *error)
{
    if (LIKELY(writer->used + size < writer->room))
        return LKS_OK;
    TRY(vector_grow_bytes(out, writer->used, size, error));
    writer->bytes = out->bytes.data;
    writer->room = MIN(out->bytes.capacity, VECTOR_MAX_SIZE);
    return LKS_OK;
}

ALWAYS_INLINE lks_status add_value(byte_writer *writer, vector *out, const uint8_t *from,
                                   size_t size, size_t step, int32_t *end, lks_error *error)
{
    TRY(make_room(writer, out, size, error));
    short_copy(writer->bytes + writer->used, from, size, step);
    writer->used += size;
    *end = (int32_t)writer->used;
    return LKS_OK;
}

/* Each value's place follows from the one before, so a load's latency is the cost, and the CPU's
 * own prefetching does not run far enough ahead to hide it. */
ALWAYS_INLINE size_t plain_size_at(const uint8_t *at)
{
    __builtin_prefetch(at + 2 * KIB);
    return load_u32(at);
}

/* When lengths repeat, as those of ids do, a predicted branch takes the load's place. */
ALWAYS_INLINE const uint8_t *skip_plain(const uint8_t *at, const uint8_t *end, size_t count)
{
    size_t usual = load_u32(at);
    size_t stride = usual + 4;
    for (; count > 0 && stride <= (size_t)(end - at) && load_u32(at) == usual; count--)
        at += stride;
    for (; count > 0; count--) {
        stride = plain_size_at(at) + 4;
        if (UNLIKELY(stride > (size_t)(end - at)))
            return NULL;
        at += stride;
    }
    return at;
}

typedef enum {
    TAKE_ALL,
    TAKE_MANY, /* copies every value, and keeps the wanted ones: no branch to mispredict */
    TAKE_FEW
} plain_method;

ALWAYS_INLINE lks_status read_plain_by(decoder *values, const selection *wanted,
                                       plain_method method, size_t step, byte_writer writer,
                                       vector *out, lks_error *error)
{
    const uint8_t *at = values->bytes.data;
    const uint8_t *end = at + values->bytes.size;
    const uint32_t *picks = wanted->picks;
    int32_t *ends = vector_offsets(out) + out->length + 1;
    size_t position = 0;
    for (size_t i = 0, count = wanted->count; i < count; position++) {
        if (method == TAKE_FEW) {
            at = skip_plain(at, end, picks[i] - position);
            position = picks[i];
            if (!at)
                return decoder_fail(values, error);
        }
        size_t size = plain_size_at(at);
        if (UNLIKELY(size + 4 > (size_t)(end - at)))
            return decoder_fail(values, error);
        size_t is_wanted = method != TAKE_MANY || picks[i] == position;
        TRY(add_value(&writer, out, at + 4, size & (0 - is_wanted), step, &ends[i], error));
        at += size + 4;
        i += is_wanted;
    }
    at = skip_plain(at, end, wanted->span - position);
    if (!at)
        return decoder_fail(values, error);
    values->bytes = (lks_bytes){at, (size_t)(end - at)};
    return LKS_OK;
}

static lks_status read_plain(decoder *values, const selection *wanted, byte_writer writer,
                             vector *out, lks_error *error)
{
    enum { MOST_SKIPPED_PER_TAKEN = 16 };
    if (wanted->count * MOST_SKIPPED_PER_TAKEN < wanted->span)
        return read_plain_by(values, wanted, TAKE_FEW, 64, writer, out, error);
    bool are_long = values->average_size > 48;
    if (wanted->picks)
        return are_long ? read_plain_by(values, wanted, TAKE_MANY, 128, writer, out, error)
                        : read_plain_by(values, wanted, TAKE_MANY, 64, writer, out, error);
    if (are_long)
        return read_plain_by(values, wanted, TAKE_ALL, 128, writer, out, error);
    if (values->average_size <= 14)
        return read_plain_by(values, wanted, TAKE_ALL, 16, writer, out, error);
    return read_plain_by(values, wanted, TAKE_ALL, 64, writer, out, error);
}

/* Decodes a span's lengths, and takes the bytes that they add up to. */
static bool take_lengths(decoder *values, size_t span, workspace *scratch, lks_bytes *taken)
{
    uint32_t *lengths = scratch->codes;
    if (!delta_read(&values->numbers, scratch->kernels, sizeof *lengths, span, lengths))
        return false;
    uint64_t size = 0;
    for (size_t i = 0; i < span; i++)
        size += lengths[i];
    if (size > values->bytes.size)
        return false;
    *taken = (lks_bytes){values->bytes.data, size};
    values->bytes = (lks_bytes){taken->data + size, values->bytes.size - size};
    return true;
}

static lks_status read_after_lengths(lks_bytes taken, const uint32_t *lengths,
                                     const selection *wanted, byte_writer writer, vector *out,
                                     lks_error *error)
{
    int32_t *ends = vector_offsets(out) + out->length + 1;
    if (wanted->count == wanted->span) {
        TRY(make_room(&writer, out, taken.size, error));
        memcpy(writer.bytes + writer.used, taken.data, taken.size);
        for (size_t i = 0; i < wanted->span; i++) {
            writer.used += lengths[i];
            ends[i] = (int32_t)writer.used;
        }
        return LKS_OK;
    }
    for (size_t i = 0, position = 0; i < wanted->count; i++) {
        for (; position < wanted->picks[i]; position++)
            taken.data += lengths[position];
        TRY(add_value(&writer, out, taken.data, lengths[position], 64, &ends[i], error));
    }
    return LKS_OK;
}

/* Builds every value of the span in `previous`, and copies out the wanted ones. */
static lks_status read_picks_after_prefixes(decoder *values, const uint8_t *suffixes,
                                            const workspace *scratch, const selection *wanted,
                                            byte_writer writer, vector *out, lks_error *error)
{
    int32_t *ends = vector_offsets(out) + out->length + 1;
    uint8_t *current = values->previous.data;
    for (size_t position = 0, i = 0; position < wanted->span; position++) {
        size_t prefix = scratch->prefixes[position];
        size_t suffix = scratch->codes[position];
        short_copy(current + prefix, suffixes, suffix, 32);
        suffixes += suffix;
        if (i < wanted->count && selected(wanted, i) == position)
            TRY(add_value(&writer, out, current, prefix + suffix, 64, &ends[i++], error));
    }
    return LKS_OK;
}

static lks_status read_after_prefixes(decoder *values, lks_bytes suffixes, workspace *scratch,
                                      const selection *wanted, byte_writer writer, vector *out,
                                      lks_error *error)
{
    const uint32_t *prefixes = scratch->prefixes;
    const uint32_t *lengths = scratch->codes;
    size_t span = wanted->span;
    if (!delta_read(&values->prefixes, scratch->kernels, sizeof *prefixes, span, scratch->prefixes))
        return decoder_fail(values, error);
    bool is_damaged = prefixes[0] > values->previous_size ||
                      scratch->kernels->largest(prefixes, span) > INT32_MAX;
    for (size_t i = 1; i < span; i++)
        is_damaged |= prefixes[i] > prefixes[i - 1] + lengths[i - 1];
    if (is_damaged)
        return decoder_fail(values, error);
    size_t longest = (size_t)scratch->kernels->largest(prefixes, span) +
                     scratch->kernels->largest(lengths, span);
    TRY(buffer_reserve(&values->previous, scratch->context->memory, longest, values->previous_size,
                       error));
    values->previous_size = prefixes[span - 1] + lengths[span - 1];
    return read_picks_after_prefixes(values, suffixes.data, scratch, wanted, writer, out, error);
}

lks_status decoder_read_byte_arrays(decoder *values, const selection *wanted, workspace *scratch,
                                    vector *out, lks_error *error)
{
    byte_writer writer = {.used = (size_t)vector_offsets(out)[out->length]};
    if (wanted->count > 0)
        TRY(make_room(&writer, out, MIN(values->average_size, 256) * wanted->count, error));
    if (values->encoding == ENCODING_PLAIN)
        return read_plain(values, wanted, writer, out, error);
    lks_bytes taken;
    if (!take_lengths(values, wanted->span, scratch, &taken))
        return decoder_fail(values, error);
    if (values->encoding == ENCODING_DELTA_BYTE_ARRAY)
        return read_after_prefixes(values, taken, scratch, wanted, writer, out, error);
    return read_after_lengths(taken, scratch->codes, wanted, writer, out, error);
}
