/* The hybrid of run lengths and bit packing, for levels (a byte each) and codes (four). */
#include "parquet/write/encode.h"

enum { GROUP = 8 };

ALWAYS_INLINE uint8_t *pack_group(uint8_t *out, const uint8_t *items, size_t size, unsigned width)
{
    if (size == 1)
        return pack_eight_bytes(out, load_u64(items), width);
    uint64_t pairs[GROUP / 2];
    for (size_t i = 0; i < GROUP / 2; i++)
        pairs[i] = load_u32(items + 8 * i) | (uint64_t)load_u32(items + 8 * i + 4) << width;
    bit_packer packer = {.out = out};
    if (width <= 7) {
        store_u64(out, pairs[0] | pairs[1] << 2 * width |
                           (pairs[2] | pairs[3] << 2 * width) << 4 * width);
    } else if (width <= 14) {
        pack_bits(&packer, pairs[0] | pairs[1] << 2 * width, 4 * width);
        pack_bits(&packer, pairs[2] | pairs[3] << 2 * width, 4 * width);
    } else if (width <= 28) {
        for (size_t i = 0; i < GROUP / 2; i++)
            pack_bits(&packer, pairs[i], 2 * width);
    } else {
        for (size_t i = 0; i < GROUP; i++)
            pack_bits(&packer, load_u32(items + 4 * i), width);
    }
    return out + width;
}

/* A last group that is not full is padded with zeros. */
ALWAYS_INLINE uint8_t *put_packed(uint8_t *out, const uint8_t *items, size_t count, size_t size,
                                  unsigned width)
{
    if (count == 0)
        return out;
    out = put_varint(out, divide_up(count, GROUP) << 1 | 1);
    for (; count >= GROUP; count -= GROUP, items += GROUP * size)
        out = pack_group(out, items, size, width);
    if (count == 0)
        return out;
    uint8_t last[GROUP * sizeof(uint32_t)] = {0};
    memcpy(last, items, count * size);
    return pack_group(out, last, size, width);
}

/* Whether the next `count` items, a whole number of groups, are all `word`'s. */
ALWAYS_INLINE bool all_equal(const uint8_t *items, size_t count, size_t size, uint64_t word)
{
    uint64_t differences = 0;
    for (size_t at = 0; at < count * size; at += 8)
        differences |= load_u64(items + at) ^ word;
    return differences == 0;
}

ALWAYS_INLINE uint8_t *put_hybrid(uint8_t *out, const uint8_t *items, size_t count, size_t size,
                                  unsigned width)
{
    /* Shorter runs save little, and slow down readers. */
    size_t shortest_run = width <= 2 ? 4 * GROUP : width <= 6 ? 2 * GROUP : GROUP;
    size_t probe = size == 1 ? 2 * GROUP : GROUP;
    shortest_run = MAX(shortest_run, probe);
    size_t packed_from = 0;
    for (size_t at = 0; at + shortest_run <= count;) {
        uint64_t item = load_number(items + at * size, size);
        uint64_t word = item * (size == 1 ? 0x0101010101010101 : 0x0000000100000001);
        if (LIKELY(!all_equal(items + at * size, probe, size, word)) ||
            !all_equal(items + at * size, shortest_run, size, word)) {
            at += GROUP;
            continue;
        }
        size_t end = at + shortest_run;
        while (end + probe <= count && all_equal(items + end * size, probe, size, word))
            end += probe;
        while (end < count && load_number(items + end * size, size) == item)
            end++;
        out = put_packed(out, items + packed_from * size, at - packed_from, size, width);
        out = put_varint(out, (end - at) << 1);
        store_u32(out, (uint32_t)item);
        out += divide_up(width, 8);
        packed_from = at = end;
    }
    return put_packed(out, items + packed_from * size, count - packed_from, size, width);
}

static size_t hybrid_bound(size_t count, unsigned width)
{
    return (count / GROUP + 2) * (width + 2) + 2 * (size_t)MAX_VARINT_SIZE;
}

lks_status encode_levels(sink *out, const uint8_t *levels, size_t count, uint8_t largest,
                         lks_error *error)
{
    unsigned width = bits_needed(largest);
    TRY(sink_reserve(out, hybrid_bound(count, width), error));
    uint8_t *start = sink_end(out) + 4;
    uint8_t *end = put_hybrid(start, levels, count, 1, width);
    store_u32(start - 4, (uint32_t)(end - start));
    sink_set_end(out, end);
    return LKS_OK;
}

lks_status encode_level_run(sink *out, size_t count, uint8_t largest, lks_error *error)
{
    TRY(sink_reserve(out, 4 + MAX_VARINT_SIZE + 1, error));
    uint8_t *start = sink_end(out) + 4;
    uint8_t *end = put_varint(start, count << 1);
    *end++ = largest;
    store_u32(start - 4, (uint32_t)(end - start));
    sink_set_end(out, end);
    return LKS_OK;
}

lks_status encode_codes(sink *out, const uint32_t *codes, size_t count, unsigned width,
                        lks_error *error)
{
    TRY(sink_reserve(out, hybrid_bound(count, width), error));
    *sink_end(out) = (uint8_t)width;
    sink_set_end(out, put_hybrid(sink_end(out) + 1, (const uint8_t *)codes, count, 4, width));
    return LKS_OK;
}
