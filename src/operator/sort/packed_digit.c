#include "operator/sort/packed_digit.h"

enum { WORTH_PACKING = 256, ROWS_PER_THREAD = 1 << 15, MAX_CHUNKS = 32 };

typedef struct digit_range {
    uint64_t low, high;
} digit_range;

typedef struct packing {
    packed_digit *packed;
    const row_order *order;
    const batch *batches;
    sort_entry *entries;
    size_t count, chunk_count;
    const operator_setting *setting;
    digit_place place; /* being measured */
    digit_range ranges[MAX_CHUNKS];
} packing;

static row_range chunk_of(const packing *work, size_t chunk)
{
    return (row_range){work->count * chunk / work->chunk_count,
                       work->count * (chunk + 1) / work->chunk_count};
}

static lks_status measure_chunk(void *argument, size_t chunk, size_t worker, lks_error *error)
{
    (void)worker;
    (void)error;
    packing *work = argument;
    row_range rows = chunk_of(work, chunk);
    uint64_t digits[BLOCK_ROWS], low = UINT64_MAX, high = 0;
    for (size_t first = rows.begin; first < rows.end; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, rows.end - first);
        digits_copy(work->order, work->place, work->batches, work->entries + first, count, digits);
        for (size_t i = 0; i < count; i++) {
            low = MIN(low, digits[i]);
            high = MAX(high, digits[i]);
        }
    }
    work->ranges[chunk] = (digit_range){low, high};
    return LKS_OK;
}

static lks_status pack_chunk(void *argument, size_t chunk, size_t worker, lks_error *error)
{
    (void)worker;
    (void)error;
    const packing *work = argument;
    row_range rows = chunk_of(work, chunk);
    for (size_t first = rows.begin; first < rows.end; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, rows.end - first);
        sort_entry *entries = work->entries + first;
        uint64_t digits[BLOCK_ROWS], words[BLOCK_ROWS] = {0};
        for (size_t p = 0; p < work->packed->part_count; p++) {
            const packed_part part = work->packed->parts[p];
            digits_copy(work->order, part.place, work->batches, entries, count, digits);
            for (size_t i = 0; i < count; i++)
                words[i] = words[i] << part.bits % 64 | (digits[i] - part.low) >> part.dropped_bits;
        }
        for (size_t i = 0; i < count; i++)
            entries[i].word = words[i];
    }
    return LKS_OK;
}

static lks_status for_each_chunk(packing *work, loop_body body, lks_error *error)
{
    return parallel_for(work->setting->context->threads, work->chunk_count, work->chunk_count, body,
                        work, work->setting->watch, error);
}

static lks_status measure(packing *work, digit_range *range, lks_error *error)
{
    TRY(for_each_chunk(work, measure_chunk, error));
    *range = work->ranges[0];
    for (size_t chunk = 1; chunk < work->chunk_count; chunk++) {
        range->low = MIN(range->low, work->ranges[chunk].low);
        range->high = MAX(range->high, work->ranges[chunk].high);
    }
    return LKS_OK;
}

static type_id type_of_key(const packing *work, size_t key)
{
    return work->batches->columns[work->order->keys[key].column].field->type;
}

/* Whether all of a key's values are told apart by first digits in that range. */
static bool has_one_digit(type_id type, digit_range range)
{
    return type_fits_word(type) ||
           (type == TYPE_DECIMAL128 && range.low > 0 && range.high < UINT64_MAX);
}

/* Nulls hold zeros, so they tie on their values. The last part may be only the top of a digit. */
static lks_status choose_parts(packing *work, const bool *has_nulls, lks_error *error)
{
    packed_digit *packed = work->packed;
    digit_place *place = &work->place;
    for (unsigned room = 64;
         room && place->key < work->order->key_count && packed->part_count < MAX_PACKED_PARTS;) {
        place->depth |= !has_nulls[place->key];
        digit_range range;
        TRY(measure(work, &range, error));
        unsigned needed = bits_needed(range.high - range.low), bits = MIN(needed, room);
        packed->parts[packed->part_count++] = (packed_part){*place, range.low, bits, needed - bits};
        room -= bits;
        if (bits < needed || (place->depth && !has_one_digit(type_of_key(work, place->key), range)))
            break;
        *place = place->depth ? (digit_place){place->key + 1, 0} : (digit_place){place->key, 1};
    }
    packed->after = *place;
    return LKS_OK;
}

lks_status packed_digit_load(packed_digit *packed, const row_order *order, const bool *has_nulls,
                             const batch *batches, sort_entry *entries, size_t count,
                             const operator_setting *setting, lks_error *error)
{
    *packed = (packed_digit){0};
    size_t chunks = MIN(divide_up(count, ROWS_PER_THREAD), setting->context->thread_count);
    packing work = {
        packed, order, batches, entries, count, MIN(chunks, MAX_CHUNKS), .setting = setting};
    if (count < WORTH_PACKING || order->key_count < 2 ||
        !has_one_digit(type_of_key(&work, 0), (digit_range){1, 1}))
        return LKS_OK;
    TRY(choose_parts(&work, has_nulls, error));
    if (packed->after.key > 0)
        return for_each_chunk(&work, pack_chunk, error);
    packed->part_count = 0;
    return LKS_OK;
}
