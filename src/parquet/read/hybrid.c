#include "parquet/read/hybrid.h"

#include "parquet/thrift.h"

#include <assert.h>

hybrid hybrid_over(lks_bytes bytes, unsigned width)
{
    return (hybrid){.at = bytes.data, .end = bytes.data + bytes.size, .width = width};
}

hybrid hybrid_over_bit_packed(const uint8_t *bytes, unsigned width, size_t count)
{
    return (hybrid){.at = bytes,
                    .end = bytes,
                    .width = width,
                    .left = count,
                    .packed = bytes,
                    .high_bit_first = true};
}

ALWAYS_INLINE bool start_run(hybrid *runs)
{
    if (UNLIKELY(runs->at >= runs->end))
        return false;
    uint64_t header = *runs->at;
    if (LIKELY(header < 128)) {
        runs->at++;
    } else {
        thrift in = {runs->at, runs->end, false};
        header = thrift_varint(&in);
        runs->at = in.at;
        if (in.failed || header > UINT32_MAX)
            return false;
    }
    size_t available = (size_t)(runs->end - runs->at);
    size_t size = header & 1 ? (header >> 1) * runs->width : (runs->width + 7) / 8;
    runs->index = 0;
    runs->left = header & 1 ? (header >> 1) * 8 : header >> 1;
    runs->packed = header & 1 ? runs->at : NULL;
    runs->repeated =
        load_u32(runs->at) & (uint32_t)(((uint64_t)1 << ((runs->width + 7) & ~7U)) - 1);
    if (UNLIKELY(size > available)) { /* some writers leave out the last run's padding */
        runs->left = runs->packed ? available * 8 / runs->width : 0;
        size = available;
    }
    runs->at += size;
    return true;
}

ALWAYS_INLINE bool ensure_run(hybrid *runs)
{
    while (runs->left == 0) {
        if (!start_run(runs))
            return false;
    }
    return true;
}

ALWAYS_INLINE void advance(hybrid *runs, size_t count)
{
    runs->left -= count;
    runs->index += count;
}

/* Afterwards the run has the value that follows the skipped ones. */
ALWAYS_INLINE bool skip_to_value(hybrid *runs, size_t count)
{
    while (count >= runs->left) {
        count -= runs->left;
        if (!start_run(runs))
            return false;
    }
    advance(runs, count);
    return true;
}

bool hybrid_skip(hybrid *runs, size_t count)
{
    if (count == 0)
        return true;
    if (!skip_to_value(runs, count - 1))
        return false;
    advance(runs, 1);
    return true;
}

bool hybrid_skip_run_of(hybrid *runs, uint32_t level, size_t count)
{
    if (!ensure_run(runs) || runs->packed || runs->repeated != level || runs->left < count)
        return false;
    advance(runs, count);
    return true;
}

ALWAYS_INLINE uint32_t packed_value(const hybrid *runs, size_t index)
{
    size_t bit = index * runs->width;
    return (uint32_t)(load_u64(runs->packed + bit / 8) >> bit % 8 &
                      (((uint64_t)1 << runs->width) - 1));
}

static bool read_all_codes(hybrid *state, const kernels *tier, size_t count, uint32_t *out)
{
    hybrid runs = *state;
    while (count > 0) {
        if (!ensure_run(&runs))
            return false;
        size_t taken = MIN(count, runs.left);
        if (runs.packed) {
            size_t head = MIN(taken, (0 - runs.index) % 8);
            for (size_t i = 0; i < head; i++)
                out[i] = packed_value(&runs, runs.index + i);
            tier->unpack(out + head, runs.packed + (runs.index + head) / 8 * runs.width, runs.width,
                         taken - head);
        } else {
            for (size_t i = 0; i < taken; i += 16) {
                for (size_t j = 0; j < 16; j++)
                    out[i + j] = runs.repeated;
            }
        }
        advance(&runs, taken);
        out += taken;
        count -= taken;
    }
    *state = runs;
    return true;
}

static bool read_few_codes(hybrid *state, const selection *wanted, uint32_t *out)
{
    hybrid runs = *state;
    size_t position = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        if (!skip_to_value(&runs, wanted->picks[i] - position))
            return false;
        position = wanted->picks[i];
        out[i] = runs.packed ? packed_value(&runs, runs.index) : runs.repeated;
    }
    *state = runs;
    return hybrid_skip(state, wanted->span - position);
}

bool hybrid_read_codes(hybrid *runs, const kernels *tier, const selection *wanted, uint32_t *out)
{
    enum { SPARSE = 16 };
    if (wanted->count * SPARSE < wanted->span)
        return read_few_codes(runs, wanted, out);
    if (!read_all_codes(runs, tier, wanted->span, out))
        return false;
    if (wanted->picks) /* in place, since no pick is before its own position */
        tier->gather(out, out, sizeof *out, wanted->picks, wanted->count);
    return true;
}

/* Eight values of `width` bits as eight bytes. */
ALWAYS_INLINE uint64_t widen_to_bytes(uint64_t bits, unsigned width)
{
    if (width == 1)
        return bits_to_bytes((uint8_t)bits);
    uint64_t fours = low_bits((size_t)4 * width);
    uint64_t twos = low_bits((size_t)2 * width) * 0x0000000100000001U;
    uint64_t ones = low_bits(width) * 0x0001000100010001U;
    bits = (bits & fours) | (bits >> 4 * width & fours) << 32;
    bits = (bits & twos) | (bits >> 2 * width & twos) << 16;
    return (bits & ones) | (bits >> width & ones) << 8;
}

ALWAYS_INLINE bool read_levels_of_width(hybrid *state, const kernels *tier, unsigned width,
                                        size_t count, uint8_t *out)
{
    hybrid runs = *state;
    runs.width = width;
    while (count > 0) {
        if (runs.left == 0 && tier->expand_runs && width > 0) {
            const uint8_t *at = runs.at;
            size_t made = tier->expand_runs(out, count, &at, runs.end, width);
            runs.at = at;
            out += made;
            count -= made;
            if (count == 0)
                break;
        }
        if (!ensure_run(&runs))
            return false;
        size_t taken = MIN(count, runs.left);
        if (runs.packed) {
            const uint8_t *packed = runs.packed + runs.index * width / 8;
            size_t shift = runs.index * width % 8; /* 0 at a width of 8, so the word suffices */
            for (size_t i = 0; i < taken; i += 32, packed += (size_t)4 * width) {
                for (size_t j = 0; j < 4; j++)
                    store_u64(out + i + 8 * j,
                              widen_to_bytes(load_u64(packed + j * width) >> shift, width));
            }
        } else {
            for (size_t i = 0; i < taken; i += 64)
                memset(out + i, (uint8_t)runs.repeated, 64);
        }
        advance(&runs, taken);
        out += taken;
        count -= taken;
    }
    *state = runs;
    return true;
}

static bool read_bit_packed_levels(hybrid *runs, size_t count, uint8_t *out)
{
    if (count > runs->left)
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t bit = (runs->index + i) * runs->width;
        out[i] = (uint8_t)(__builtin_bswap64(load_u64(runs->packed + bit / 8)) << bit % 8 >>
                           (64 - runs->width));
    }
    advance(runs, count);
    return true;
}

bool hybrid_read_levels(hybrid *runs, const kernels *tier, size_t count, uint8_t *out)
{
    assert(runs->width <= 8);
    if (runs->high_bit_first)
        return read_bit_packed_levels(runs, count, out);
    if (runs->width == 1)
        return read_levels_of_width(runs, tier, 1, count, out);
    if (runs->width == 2)
        return read_levels_of_width(runs, tier, 2, count, out);
    return read_levels_of_width(runs, tier, runs->width, count, out);
}
