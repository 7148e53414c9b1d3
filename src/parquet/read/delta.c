#include "parquet/read/delta.h"

enum { GROUP = 256, MAX_BLOCK_SIZE = 1 << 24 };

bool delta_start(delta_numbers *numbers, lks_bytes bytes)
{
    *numbers = (delta_numbers){.in = thrift_over(bytes), .at_first = true};
    if (bytes.size == 0) /* as some writers leave a page of nulls */
        return true;
    uint64_t block_size = thrift_varint(&numbers->in);
    uint64_t miniblocks = thrift_varint(&numbers->in);
    numbers->left = thrift_varint(&numbers->in);
    numbers->last = (uint64_t)thrift_zigzag(&numbers->in);
    if (numbers->in.failed || block_size > MAX_BLOCK_SIZE || miniblocks == 0 ||
        miniblocks > block_size || block_size % (8 * miniblocks) != 0)
        return false;
    numbers->miniblock_count = miniblocks;
    numbers->index = numbers->miniblock_size = block_size / miniblocks;
    return true;
}

static inline bool start_miniblock(delta_numbers *numbers)
{
    thrift *in = &numbers->in;
    if (numbers->widths_left == 0) {
        numbers->least_delta = (uint64_t)thrift_zigzag(in);
        if (in->failed || numbers->miniblock_count > (size_t)(in->end - in->at))
            return false;
        numbers->widths = in->at;
        numbers->widths_left = numbers->miniblock_count;
        in->at += numbers->miniblock_count;
    }
    numbers->width = *numbers->widths++;
    numbers->widths_left--;
    numbers->packed = in->at;
    numbers->index = 0;
    size_t available = (size_t)(in->end - in->at);
    in->at +=
        MIN(numbers->miniblock_size / 8 * numbers->width, available); /* padding may be missing */
    return numbers->width <= 64 &&
           MIN(numbers->left, numbers->miniblock_size) * numbers->width <= 8 * available;
}

bool delta_rest(const delta_numbers *numbers, lks_bytes *rest)
{
    delta_numbers ahead = *numbers;
    for (ahead.left -= ahead.left > 0; ahead.left > 0;
         ahead.left -= MIN(ahead.left, ahead.miniblock_size)) {
        if (!start_miniblock(&ahead))
            return false;
    }
    *rest = (lks_bytes){ahead.in.at, (size_t)(ahead.in.end - ahead.in.at)};
    return true;
}

ALWAYS_INLINE void add_wide_deltas(delta_numbers *numbers, size_t width, size_t count, uint8_t *out)
{
    const uint8_t *packed = numbers->packed;
    size_t bits = numbers->width;
    uint64_t mask = low_bits(bits);
    uint64_t last = numbers->last;
    uint64_t least = numbers->least_delta;
    for (size_t i = 0, bit = numbers->index * bits; i < count; i++, bit += bits) {
        uint64_t delta = load_u64(packed + bit / 8) >> bit % 8;
        if (bits > 57)
            delta |= (uint64_t)packed[bit / 8 + 8] << 1 << (63 - bit % 8);
        last += (delta & mask) + least;
        memcpy(out + i * width, &last, width);
    }
    numbers->last = last;
}

ALWAYS_INLINE void add_deltas(delta_numbers *numbers, const kernels *tier, size_t width,
                              size_t count, uint8_t *out)
{
    uint32_t deltas[GROUP + 16];
    size_t head = numbers->index % 8;
    tier->unpack(deltas, numbers->packed + numbers->index / 8 * numbers->width, numbers->width,
                 head + count);
    uint64_t last = numbers->last;
    uint64_t least = numbers->least_delta;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t delta = deltas[head + i] + least;
        __asm__(""
                : "+r"(delta)); /* keeps that addition off the chain from one number to the next */
        last += delta;
        memcpy(out + i * width, &last, width);
    }
    numbers->last = last;
}

ALWAYS_INLINE bool read_width(delta_numbers *numbers, const kernels *tier, size_t width,
                              size_t count, uint8_t *out)
{
    while (count > 0) {
        size_t taken = 1;
        if (numbers->at_first) {
            memcpy(out, &numbers->last, width);
            numbers->at_first = false;
        } else {
            if (numbers->index == numbers->miniblock_size && !start_miniblock(numbers))
                return false;
            taken = MIN(MIN(count, (size_t)GROUP), numbers->miniblock_size - numbers->index);
            if (numbers->width > 32)
                add_wide_deltas(numbers, width, taken, out);
            else
                add_deltas(numbers, tier, width, taken, out);
            numbers->index += taken;
        }
        numbers->left -= taken;
        count -= taken;
        out += taken * width;
    }
    return true;
}

bool delta_read(delta_numbers *numbers, const kernels *tier, size_t width, size_t count, void *out)
{
    if (count > numbers->left)
        return false;
    return width == 4 ? read_width(numbers, tier, 4, count, out)
                      : read_width(numbers, tier, 8, count, out);
}
