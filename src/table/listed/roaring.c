#include "table/listed/roaring.h"

#include <inttypes.h>

enum {
    MAGIC_PORTABLE = 1681511377, /* bitmaps that each have their 32-bit key */
    MAGIC_NATIVE = 1681511376,   /* bitmaps in turn, as in the protocol's inline example */
    COOKIE_NO_RUNS = 12346,
    COOKIE_RUNS = 12347,
    FIRST_COUNT_WITH_OFFSETS = 4,
    LARGEST_ARRAY = 4096,
    CONTAINER_ROWS = 65536
};

/* It runs twice: to check the bytes and count the ranges, and then to fill them in. */
typedef struct roaring_decoder {
    lks_bytes rest;
    row_range *ranges; /* NULL the first time */
    uint64_t range_count, row_count, end;
} roaring_decoder;

static const uint8_t *take(roaring_decoder *state, size_t size)
{
    if (size > state->rest.size)
        return NULL;
    state->rest.data += size;
    state->rest.size -= size;
    return state->rest.data - size;
}

static bool take_u32(roaring_decoder *state, uint32_t *number)
{
    const uint8_t *bytes = take(state, 4);
    *number = bytes ? load_u32(bytes) : 0;
    return bytes != NULL;
}

static size_t u16_at(const uint8_t *bytes, size_t index)
{
    return bytes[2 * index] | (size_t)bytes[2 * index + 1] << 8;
}

/* Fails unless the rows come after all those so far. */
static bool add_rows(roaring_decoder *state, uint64_t begin, uint64_t count)
{
    if (begin < state->end)
        return false;
    if (state->range_count == 0 || begin > state->end) {
        if (state->ranges)
            state->ranges[state->range_count].begin = begin;
        state->range_count++;
    }
    state->end = begin + count;
    state->row_count += count;
    if (state->ranges)
        state->ranges[state->range_count - 1].end = state->end;
    return true;
}

static bool read_array(roaring_decoder *state, uint64_t base, size_t count)
{
    const uint8_t *rows = take(state, 2 * count);
    for (size_t i = 0; rows && i < count; i++) {
        if (!add_rows(state, base + u16_at(rows, i), 1))
            return false;
    }
    return rows != NULL;
}

static bool read_runs(roaring_decoder *state, uint64_t base)
{
    const uint8_t *header = take(state, 2);
    size_t count = header ? u16_at(header, 0) : 0;
    const uint8_t *runs = header ? take(state, 4 * count) : NULL;
    for (size_t i = 0; runs && i < count; i++) {
        size_t begin = u16_at(runs, 2 * i), length = u16_at(runs, 2 * i + 1) + 1;
        if (begin + length > CONTAINER_ROWS || !add_rows(state, base + begin, length))
            return false;
    }
    return runs != NULL;
}

static bool read_bitset(roaring_decoder *state, uint64_t base)
{
    const uint8_t *words = take(state, CONTAINER_ROWS / 8);
    for (size_t first = 0; words && first < CONTAINER_ROWS; first += 64) {
        for (uint64_t word = load_u64(words + first / 8); word != 0;) {
            uint64_t carried = word + (word & -word); /* clears the lowest run of ones */
            unsigned begin = (unsigned)__builtin_ctzll(word);
            unsigned end = carried ? (unsigned)__builtin_ctzll(carried) : 64;
            if (!add_rows(state, base + first + begin, end - begin))
                return false;
            word &= carried;
        }
    }
    return words != NULL;
}

static bool read_container(roaring_decoder *state, uint64_t base, size_t count, bool has_runs)
{
    uint64_t before = state->row_count;
    bool is_sound = has_runs                 ? read_runs(state, base)
                    : count <= LARGEST_ARRAY ? read_array(state, base, count)
                                             : read_bitset(state, base);
    return is_sound && state->row_count - before == count;
}

static bool read_bitmap(roaring_decoder *state, uint32_t key)
{
    uint32_t cookie = 0, count = 0;
    const uint8_t *run_flags = NULL;
    if (key > INT32_MAX || !take_u32(state, &cookie))
        return false;
    if ((cookie & 0xffff) == COOKIE_RUNS) {
        count = (cookie >> 16) + 1;
        run_flags = take(state, divide_up(count, 8));
        if (!run_flags)
            return false;
    } else if (cookie != COOKIE_NO_RUNS || !take_u32(state, &count)) {
        return false;
    }
    const uint8_t *headers = take(state, 4 * (size_t)count);
    bool has_offsets = !run_flags || count >= FIRST_COUNT_WITH_OFFSETS;
    if (!headers || (has_offsets && !take(state, 4 * (size_t)count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t base = (uint64_t)key << 32 | u16_at(headers, 2 * i) << 16;
        bool has_runs = run_flags && (run_flags[i / 8] >> i % 8 & 1);
        if (!read_container(state, base, u16_at(headers, 2 * i + 1) + 1, has_runs))
            return false;
    }
    return true;
}

static bool read_bitmaps(roaring_decoder *state)
{
    uint32_t magic = 0, count = 0, count_high = 0;
    if (!take_u32(state, &magic) || !take_u32(state, &count))
        return false;
    if (magic == __builtin_bswap32(MAGIC_NATIVE)) {
        magic = MAGIC_NATIVE;
        count = __builtin_bswap32(count);
    }
    if (magic != MAGIC_NATIVE &&
        (magic != MAGIC_PORTABLE || !take_u32(state, &count_high) || count_high != 0))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t key_or_size = 0;
        if (!take_u32(state, &key_or_size) ||
            !read_bitmap(state, magic == MAGIC_PORTABLE ? key_or_size : i))
            return false;
    }
    return true;
}

lks_status roaring_decode(lks_bytes bytes, uint64_t cardinality, arena *memory, row_ranges *rows,
                          lks_error *error)
{
    roaring_decoder counter = {.rest = bytes};
    if (!read_bitmaps(&counter))
        return FAIL(error, LKS_ERROR_CORRUPT, "the deletion vector is damaged");
    if (counter.row_count != cardinality)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "the deletion vector has %" PRIu64 " rows, but the log says %" PRIu64,
                    counter.row_count, cardinality);
    roaring_decoder filler = {.rest = bytes,
                              .ranges = ARENA_NEW(memory, row_range, counter.range_count)};
    TRY_ALLOC(filler.ranges, error);
    read_bitmaps(&filler);
    *rows = (row_ranges){filler.ranges, filler.range_count};
    return LKS_OK;
}
