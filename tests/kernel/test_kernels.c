/* Every tier's kernels against the plain meaning of each, on random input of awkward lengths. */
#include "base/memory.h"
#include "kernel/kernels.h"
#include "support/check.h"

#include <utf8proc.h>

enum { ROUNDS = 400, MOST = 700, ROOM = MOST + BUFFER_SLACK, WIDEST = 32 };

typedef struct trial {
    const kernels *tier;
    uint64_t random;
    size_t count;
    uint8_t bitmap[ROOM], bytes[ROOM * WIDEST];
} trial;

static uint64_t below(trial *run, uint64_t limit)
{
    run->random = run->random * 6364136223846793005U + 1442695040888963407U;
    return (run->random >> 33) % limit;
}

static void for_each_tier(void (*check)(trial *))
{
    static trial run;
    cpu_tier best = cpu_tier_choose(false);
    const cpu_tier tiers[] = {TIER_PORTABLE, best == TIER_AVX512 ? TIER_AVX2 : best, best};
    for (size_t round = 0; round < COUNT_OF(tiers) * ROUNDS; round++) {
        run.tier = kernels_for(tiers[round / ROUNDS]);
        run.random = round % ROUNDS;
        run.count = below(&run, round % 4 == 0 ? 20 : MOST);
        uint64_t density = below(&run, 21);
        for (size_t i = 0; i < ROOM; i++)
            bit_set(run.bitmap, i, below(&run, 20) < density);
        for (size_t i = 0; i < sizeof run.bytes; i += 2)
            memcpy(run.bytes + i, &(uint16_t){(uint16_t)below(&run, 65536)}, 2);
        check(&run);
    }
}

static void check_unpack(trial *run)
{
    unsigned width = (unsigned)below(run, 33);
    uint32_t out[ROOM];
    uint32_t largest = 0;
    run->tier->unpack(out, run->bytes, width, run->count);
    for (size_t i = 0; i < run->count; i++) {
        uint32_t expected = 0;
        for (unsigned bit = 0; bit < width; bit++)
            expected |= (uint32_t)bit_get(run->bytes, i * width + bit) << bit;
        assert_int_equal(out[i], expected);
        largest = MAX(largest, expected);
    }
    assert_int_equal(run->tier->largest(out, run->count), largest);
}

static void check_positions(trial *run)
{
    uint32_t places[ROOM];

    size_t first = below(run, run->count + 1);
    size_t found = run->tier->positions(places, run->bitmap, run->count, 0);

    size_t seen = 0;
    size_t seen_from_first = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (!bit_get(run->bitmap, i))
            continue;
        assert_int_equal(places[seen], i);

        seen++;
        seen_from_first += i >= first;
    }
    assert_int_equal(found, seen);
    assert_int_equal(run->tier->count_bits(run->bitmap, first, run->count - first),
                     seen_from_first);
}

static void check_ranks(trial *run)
{
    uint32_t ranks[ROOM];
    size_t found = run->tier->ranks(ranks, run->bytes, run->bitmap, run->count, 5);
    size_t marked = 0;
    size_t before = 5;
    for (size_t i = 0; i < run->count; before += bit_get(run->bytes, i++)) {
        if (bit_get(run->bitmap, i))
            assert_int_equal(ranks[marked++], before);
    }
    assert_int_equal(found, marked);
}

static void check_spread_offsets(trial *run)
{
    int32_t offsets[ROOM];
    size_t present = run->tier->count_bits(run->bitmap, 0, run->count);
    for (size_t i = 0; i < ROOM; i++)
        offsets[i] = i <= present ? 7 + 3 * (int32_t)i : -1;
    run->tier->spread_offsets(offsets, present, run->bitmap, run->count);
    assert_int_equal(offsets[0], 7);
    for (size_t i = 0; i < run->count; i++)
        assert_int_equal(offsets[i + 1] - offsets[i], 3 * bit_get(run->bitmap, i));
}

/* Writes a run of either kind, with the levels that it holds, and returns how many those are. */
static size_t write_run(trial *run, unsigned width, uint8_t **at, uint8_t *levels)
{
    bool is_packed = below(run, 2);
    size_t length = below(run, below(run, 4) ? 10 : 150);
    size_t header = 2 * length + is_packed;
    *(*at)++ = (uint8_t)(header | (header > 127) << 7);
    if (header > 127)
        *(*at)++ = (uint8_t)(header >> 7);
    if (!is_packed) {
        **at = (uint8_t)below(run, 1U << width);
        memset(levels, *(*at)++, length);
        return length;
    }
    memset(levels, 0, 8 * length);
    for (size_t bit = 0; bit < 8 * length * width; bit++)
        levels[bit / width] |= (uint8_t)(bit_get(*at, bit) << bit % width);
    *at += length * width;
    return 8 * length;
}

static void check_expand_runs(trial *run)
{
    static uint8_t levels[sizeof run->bytes];
    unsigned width = 1 + (unsigned)below(run, 8);
    const uint8_t *end = run->bytes + below(run, 200);
    uint8_t *whole_end = run->bytes;
    size_t expected = 0;
    for (uint8_t *at = run->bytes;;) {
        size_t count = write_run(run, width, &at, levels + expected);
        if (at > end || expected + count > run->count)
            break;
        expected += count;
        whole_end = at;
    }
    if (!run->tier->expand_runs || (run->tier->tier == TIER_AVX2 && width > 3))
        return;
    uint8_t out[ROOM];
    const uint8_t *runs = run->bytes;
    assert_int_equal(run->tier->expand_runs(out, run->count, &runs, end, width), expected);
    assert_ptr_equal(runs, whole_end);
    assert_memory_equal(out, levels, expected);
}

static void check_gather_and_spread(trial *run)
{
    static const size_t widths[] = {1, 2, 3, 4, 4, 8, 8, 16, 32};
    static const uint8_t zeros[WIDEST];
    static uint8_t values[ROOM * WIDEST];
    size_t width = widths[below(run, COUNT_OF(widths))];
    uint32_t picks[ROOM];
    size_t present = run->tier->positions(picks, run->bitmap, run->count, 0);
    run->tier->gather(values, run->bytes, width, picks, present);
    run->tier->spread(values, width, present, run->bitmap, run->count);
    for (size_t i = 0; i < run->count; i++)
        assert_memory_equal(values + i * width,
                            bit_get(run->bitmap, i) ? run->bytes + i * width : zeros, width);
}

static void check_look_up(trial *run)
{
    static const size_t sizes[] = {20, 256, 1024, 4096, 5000};
    size_t size = sizes[below(run, COUNT_OF(sizes))] + 1 - below(run, 20);
    uint8_t *table = run->bytes;
    for (size_t i = 0; i < size; i++)
        table[i] &= 1;
    uint32_t codes[ROOM];
    uint8_t out[ROOM];
    for (size_t i = 0; i < ROOM; i++)
        codes[i] = i < run->count ? (uint32_t)below(run, size) : UINT32_MAX;
    run->tier->look_up(out, table, size, codes, run->count);
    for (size_t i = 0; i < run->count; i++)
        assert_int_equal(bit_get(out, i), table[codes[i]]);
}

static void check_levels_between(trial *run)
{
    uint8_t low = (uint8_t)below(run, 256);
    uint8_t high = (uint8_t)(low + below(run, 256 - low));
    uint8_t out[ROOM];
    run->tier->levels_between(out, run->bytes, run->count, low, high);
    for (size_t i = 0; i < run->count; i++)
        assert_int_equal(bit_get(out, i), run->bytes[i] >= low && run->bytes[i] <= high);
}

static void check_interleave(trial *run)
{
    static uint8_t out[ROOM * WIDEST];
    size_t width = 1 + below(run, 9);
    run->tier->interleave(out, run->bytes, MOST, width, run->count);
    for (size_t i = 0; i < run->count * width; i++)
        assert_int_equal(out[i], run->bytes[i % width * MOST + i / width]);
}

static void assert_judges_text(const trial *run, size_t size)
{
    int32_t character = 0;
    bool is_ascii = true;
    for (size_t i = 0; i < size && character >= 0;) {
        i += (size_t)utf8proc_iterate(run->bytes + i, (utf8proc_ssize_t)(size - i), &character);
        is_ascii &= character >= 0 && character < 0x80;
    }
    assert_int_equal(run->tier->is_utf8(run->bytes, size), character >= 0);
    assert_int_equal(run->tier->is_ascii(run->bytes, size), is_ascii);
}

static void check_text(trial *run)
{
    static const int32_t edges[] = {'a',    0x7f,   0x80,   0x7ff,   0x800,
                                    0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff};
    static const uint8_t harmful[] = {0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xc0,
                                      0xc1, 0xe0, 0xed, 0xf0, 0xf4, 0xf5};
    size_t kinds = below(run, 3) ? COUNT_OF(edges) : 2;
    size_t size = 0;
    while (size < run->count)
        size += (size_t)utf8proc_encode_char(edges[below(run, kinds)], run->bytes + size);
    size = below(run, 4) ? size : run->count;
    if (size > 0 && below(run, 2))
        run->bytes[below(run, size)] = harmful[below(run, sizeof harmful)];

    assert_judges_text(run, size);
}

static void check_every_lead(trial *run)
{
    size_t at = below(run, 140);
    for (unsigned lead = 0x80; lead <= 0xff; lead++) {
        memset(run->bytes, 'a', 144);
        run->bytes[at] = (uint8_t)lead;
        run->bytes[at + 1] = (uint8_t)(0x70 + 0x10 * below(run, 6) + 15 * below(run, 2));
        memset(run->bytes + at + 2, 0x80, (lead >= 0xe0) + (lead >= 0xf0));
        assert_judges_text(run, 144);
    }
}

static void check_long_ascii(trial *run)
{
    size_t size = 1 + below(run, sizeof run->bytes);
    memset(run->bytes, 'a', size);
    assert_true(run->tier->is_ascii(run->bytes, size));
    run->bytes[below(run, size)] = 0x80;
    assert_false(run->tier->is_ascii(run->bytes, size));
}

static void check_bitmap_mark(trial *run)
{
    uint32_t picks[ROOM];
    size_t count = run->tier->positions(picks, run->bitmap, run->count, 0);
    bitmap_mark(run->bytes, run->count, picks, count);
    for (size_t i = 0; i < run->count; i++)
        assert_int_equal(bit_get(run->bytes, i), bit_get(run->bitmap, i));
}

static void check_bitmap_moves(trial *run)
{
    size_t at = below(run, 70);
    size_t first = below(run, 70);
    uint8_t copied[ROOM];
    uint8_t gathered[ROOM];
    uint8_t filled[ROOM];
    uint32_t picks[ROOM];
    for (size_t i = 0; i < run->count; i++)
        picks[i] = (uint32_t)below(run, MOST);
    bitmap_copy(memcpy(copied, run->bytes, ROOM), at, run->bitmap, first, run->count);
    bitmap_gather(memcpy(gathered, run->bytes, ROOM), at, run->bitmap, first, picks, run->count);
    bitmap_fill(memcpy(filled, run->bytes, ROOM), at, run->count, first % 2);
    for (size_t i = 0; i < at + run->count; i++) {
        bool old = bit_get(run->bytes, i);
        assert_int_equal(bit_get(copied, i), i < at ? old : bit_get(run->bitmap, first + i - at));
        assert_int_equal(bit_get(gathered, i),
                         i < at ? old : bit_get(run->bitmap, first + picks[i - at]));
        assert_int_equal(bit_get(filled, i), i < at ? old : first % 2);
    }
}

static void run_check(void **state)
{
    for_each_tier(*(void (**)(trial *)) * state);
}

#define ON_EACH_TIER(name, check)                         \
    {                                                     \
        name, run_check, NULL, NULL, &(void (*)(trial *)) \
        {                                                 \
            check                                         \
        }                                                 \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_TIER("unpacks_every_width", check_unpack),
        ON_EACH_TIER("expands_the_runs_that_are_whole_and_fit", check_expand_runs),
        ON_EACH_TIER("finds_and_counts_set_bits", check_positions),
        ON_EACH_TIER("ranks_the_marked_bits", check_ranks),
        ON_EACH_TIER("spread_strings_are_empty_at_the_clear_bits", check_spread_offsets),
        ON_EACH_TIER("spreading_undoes_gathering", check_gather_and_spread),
        ON_EACH_TIER("looks_up_only_the_given_codes", check_look_up),
        ON_EACH_TIER("marks_levels_in_a_range", check_levels_between),
        ON_EACH_TIER("joins_byte_streams", check_interleave),
        ON_EACH_TIER("judges_text_as_utf8proc_does", check_text),
        ON_EACH_TIER("judges_what_follows_every_leading_byte", check_every_lead),
        ON_EACH_TIER("finds_one_high_byte_in_long_text", check_long_ascii),
        ON_EACH_TIER("marking_undoes_finding_positions", check_bitmap_mark),
        ON_EACH_TIER("bitmaps_move_at_any_offset", check_bitmap_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
