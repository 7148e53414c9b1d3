/* The plain, delta and byte-stream-split encodings. */
#include "kernel/short_copy.h"
#include "parquet/write/encode.h"

enum { DELTA_BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = DELTA_BLOCK / MINIBLOCKS, SHORT_COPY = 48 };

static uint8_t *put_booleans(uint8_t *out, const uint8_t *flags, size_t count)
{
    for (size_t at = 0; at < count; at += 8)
        out = pack_eight_bytes(out, load_u64(flags + at) & low_bits(8 * MIN(count - at, 8)), 1);
    return out;
}

static uint8_t *put_sized_bytes(uint8_t *out, const leaf_values *values, span some)
{
    const uint32_t *offsets = leaf_offsets(values);
    const uint8_t *bytes = values->bytes.bytes.data;
    for (size_t i = some.first; i < some.first + some.count; i++) {
        uint32_t size = offsets[i + 1] - offsets[i];
        const uint8_t *text = bytes + offsets[i];
        store_u32(out, size);
        short_copy(out + 4, text, size, SHORT_COPY);
        out += 4 + (size_t)size;
    }
    return out;
}

static uint8_t *put_plain(uint8_t *out, const leaf_values *values, span some)
{
    lks_bytes bytes = leaf_bytes(values, some);
    if (values->leaf->physical == PHYSICAL_BOOLEAN)
        return put_booleans(out, bytes.data, some.count);
    if (values->leaf->physical == PHYSICAL_BYTE_ARRAY)
        return put_sized_bytes(out, values, some);
    memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

ALWAYS_INLINE void split_streams(uint8_t *restrict out, const uint8_t *in, size_t count,
                                 size_t width)
{
    for (size_t stream = 0; stream < width; stream++) {
        for (size_t i = 0; i < count; i++)
            out[stream * count + i] = (uint8_t)(load_number(in + i * width, width) >> 8 * stream);
    }
}

static uint8_t *put_streams(uint8_t *out, const leaf_values *values, span some)
{
    lks_bytes bytes = leaf_bytes(values, some);
    if (values->leaf->width == 8)
        split_streams(out, bytes.data, some.count, 8);
    else
        split_streams(out, bytes.data, some.count, 4);
    return out + bytes.size;
}

ALWAYS_INLINE int64_t as_signed(uint64_t bits, size_t width)
{
    return width == 8 ? (int64_t)bits : (int32_t)bits;
}

static uint8_t *put_miniblock(uint8_t *out, const uint64_t *excesses, uint8_t *width)
{
    uint64_t any = 0;
    for (size_t i = 0; i < MINIBLOCK; i++)
        any |= excesses[i];
    unsigned bits = bits_needed(any);
    *width = (uint8_t)bits;
    bit_packer packer = {.out = out};
    if (bits <= 28) {
        for (size_t i = 0; bits > 0 && i < MINIBLOCK; i += 2)
            pack_bits(&packer, excesses[i] | excesses[i + 1] << bits, 2 * bits);
    } else if (bits <= 56) {
        for (size_t i = 0; i < MINIBLOCK; i++)
            pack_bits(&packer, excesses[i], bits);
    } else {
        for (size_t i = 0; i < MINIBLOCK; i++) {
            pack_bits(&packer, excesses[i] & UINT32_MAX, 32);
            pack_bits(&packer, excesses[i] >> 32, bits - 32);
        }
    }
    return packer.out;
}

/* `numbers` has the `count` of this block after the one before them. Differences wrap around. */
ALWAYS_INLINE uint8_t *put_delta_block(uint8_t *out, const uint8_t *numbers, size_t count,
                                       size_t width)
{
    uint64_t deltas[DELTA_BLOCK];
    memset(deltas + count, 0, (DELTA_BLOCK - count) * sizeof *deltas);
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *pair = numbers + i * width;
        int64_t delta =
            as_signed(load_number(pair + width, width) - load_number(pair, width), width);
        deltas[i] = (uint64_t)delta;
        least = MIN(least, delta);
    }
    for (size_t i = 0; i < count; i++)
        deltas[i] -= (uint64_t)least;

    uint8_t *widths = put_varint(out, zigzag_encode(least));
    memset(widths, 0, MINIBLOCKS);
    out = widths + MINIBLOCKS;
    for (size_t i = 0; i * MINIBLOCK < count; i++)
        out = put_miniblock(out, deltas + i * MINIBLOCK, &widths[i]);
    return out;
}

static uint8_t *put_deltas(uint8_t *out, const uint8_t *numbers, size_t count, size_t width)
{
    out = put_varint(out, DELTA_BLOCK);
    out = put_varint(out, MINIBLOCKS);
    out = put_varint(out, count);
    out = put_varint(out, count ? zigzag_encode(as_signed(load_number(numbers, width), width)) : 0);
    for (size_t at = 0; at + 1 < count; at += DELTA_BLOCK) {
        size_t some = MIN(count - 1 - at, DELTA_BLOCK);
        out = width == 8 ? put_delta_block(out, numbers + at * 8, some, 8)
                         : put_delta_block(out, numbers + at * 4, some, 4);
    }
    return out;
}

static size_t deltas_bound(size_t count, size_t width)
{
    return (count / DELTA_BLOCK + 2) * (DELTA_BLOCK * width + MAX_VARINT_SIZE + MINIBLOCKS);
}

size_t estimate_deltas_size(const leaf_values *values)
{
    enum { SAMPLES = 4 };
    uint8_t packed[2 * DELTA_BLOCK * sizeof(uint64_t)];
    size_t count = MIN(values->count / SAMPLES, DELTA_BLOCK + 1);
    size_t size = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        const uint8_t *numbers = leaf_value_at(values, i * (values->count / SAMPLES)).data;
        size += (size_t)(put_deltas(packed, numbers, count, values->leaf->width) - packed);
    }
    return size * values->count / MAX(SAMPLES * count, 1);
}

/* `sizes` is room for two numbers a value. */
static uint8_t *put_delta_bytes(uint8_t *out, const leaf_values *values, span some,
                                bool shares_prefixes, uint32_t *sizes)
{
    uint32_t *prefixes = sizes + some.count;
    for (size_t i = 0; i < some.count; i++) {
        lks_bytes text = leaf_value_at(values, some.first + i);
        prefixes[i] = shares_prefixes && i > 0
                          ? shared_prefix(text, leaf_value_at(values, some.first + i - 1))
                          : 0;
        sizes[i] = (uint32_t)text.size - prefixes[i];
    }
    if (shares_prefixes)
        out = put_deltas(out, (const uint8_t *)prefixes, some.count, 4);
    out = put_deltas(out, (const uint8_t *)sizes, some.count, 4);
    if (!shares_prefixes) {
        lks_bytes all = leaf_bytes(values, some);
        return (uint8_t *)memcpy(out, all.data, all.size) + all.size;
    }
    for (size_t i = 0; i < some.count; out += sizes[i++])
        memcpy(out, leaf_value_at(values, some.first + i).data + prefixes[i], sizes[i]);
    return out;
}

static lks_status encode_delta_bytes(sink *out, const leaf_values *values, span some,
                                     bool shares_prefixes, lks_error *error)
{
    TRY(sink_reserve(out, 2 * deltas_bound(some.count, 4) + leaf_bytes(values, some).size, error));
    buffer sizes = {0};
    TRY(buffer_reserve(&sizes, out->memory, 2 * some.count * sizeof(uint32_t), 0, error));
    sink_set_end(
        out, put_delta_bytes(sink_end(out), values, some, shares_prefixes, (uint32_t *)sizes.data));
    buffer_free(&sizes);
    return LKS_OK;
}

lks_status encode_values(sink *out, const leaf_values *values, span some, encoding kind,
                         lks_error *error)
{
    if (kind == ENCODING_DELTA_BYTE_ARRAY || kind == ENCODING_DELTA_LENGTH_BYTE_ARRAY)
        return encode_delta_bytes(out, values, some, kind == ENCODING_DELTA_BYTE_ARRAY, error);
    if (kind == ENCODING_DELTA_BINARY_PACKED) {
        size_t width = values->leaf->width;
        TRY(sink_reserve(out, deltas_bound(some.count, width), error));
        sink_set_end(out,
                     put_deltas(sink_end(out), leaf_bytes(values, some).data, some.count, width));
        return LKS_OK;
    }
    TRY(sink_reserve(out, leaf_plain_size(values, some), error));
    sink_set_end(out, kind == ENCODING_PLAIN ? put_plain(sink_end(out), values, some)
                                             : put_streams(sink_end(out), values, some));
    return LKS_OK;
}
