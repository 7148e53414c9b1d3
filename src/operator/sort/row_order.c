#include "operator/sort/row_order.h"

/* A digit of bytes is seven of them, then how many remain, up to eight: eight means there is more.
 */
enum { DIGIT_BYTES = 7, HAS_MORE = 8, DECIMAL256_DIGITS = 4 };

static inline uint64_t bytes_digit(lks_bytes bytes, size_t depth)
{
    size_t offset = (depth - 1) * DIGIT_BYTES;
    if (offset >= bytes.size)
        return 0;
    size_t left = bytes.size - offset;
    uint64_t word = leading_bytes(bytes.data + offset, MIN(left, DIGIT_BYTES));
    return __builtin_bswap64(word) | MIN(left, HAS_MORE);
}

/* The first digit is the number itself, held to an int64. Only at the limits do its halves follow.
 */
static inline uint64_t decimal_digit(const int64_t *halves, size_t depth)
{
    if (depth > 1)
        return depth == 2 ? (uint64_t)halves[1] ^ SIGN_BIT : (uint64_t)halves[0];
    if (halves[1] == halves[0] >> 63)
        return (uint64_t)halves[0] ^ SIGN_BIT;
    return halves[1] < 0 ? 0 : UINT64_MAX;
}

ALWAYS_INLINE uint64_t digit_at(type_id storage, const vector *values, size_t row, size_t depth)
{
    const void *data = values->values.data;
    if (storage <= TYPE_FLOAT64)
        return word_at(storage, data, row);
    if (storage == TYPE_DECIMAL128)
        return decimal_digit((const int64_t *)data + 2 * row, depth);
    if (storage == TYPE_DECIMAL256)
        return ((const uint64_t *)data)[(row + 1) * DECIMAL256_DIGITS - depth] ^
               (depth == 1 ? SIGN_BIT : 0);
    size_t width = type_is_variable(storage) ? 0 : field_width(values->field);
    return bytes_digit(stored_bytes_at(values, width, row), depth);
}

static uint64_t flip_of(const sort_key *key)
{
    return key->descending ? UINT64_MAX : 0;
}

ALWAYS_INLINE void load_typed(type_id storage, const sort_key *key, size_t depth,
                              const batch *batches, sort_entry *entries, size_t count)
{
    const size_t column = key->column;
    const uint64_t flip = flip_of(key);
    for (size_t i = 0; i < count; i++) {
        const vector *values = &batches[entries[i].batch].columns[column];
        entries[i].word = digit_at(storage, values, entries[i].row, depth) ^ flip;
    }
}

/* A string takes two cache misses, for its offsets and its bytes. Those of many are overlapped. */
static void load_strings(const sort_key *key, size_t depth, const batch *batches,
                         sort_entry *entries, size_t count)
{
    enum { AT_ONCE = 128 };
    const size_t column = key->column;
    lks_bytes strings[AT_ONCE];
    for (size_t taken; count > 0; entries += taken, count -= taken) {
        taken = MIN(AT_ONCE, count);
        for (size_t i = 0; i < taken; i++)
            __builtin_prefetch(vector_offsets(&batches[entries[i].batch].columns[column]) +
                               entries[i].row);
        for (size_t i = 0; i < taken; i++) {
            strings[i] =
                vector_bytes_at(&batches[entries[i].batch].columns[column], entries[i].row);
            __builtin_prefetch(strings[i].data + MIN(strings[i].size, (depth - 1) * DIGIT_BYTES));
        }
        for (size_t i = 0; i < taken; i++)
            entries[i].word = bytes_digit(strings[i], depth) ^ flip_of(key);
    }
}

void digits_load(const row_order *order, digit_place place, const batch *batches,
                 sort_entry *entries, size_t count)
{
    const sort_key *key = &order->keys[place.key];
    if (place.depth == 0) {
        for (size_t i = 0; i < count; i++) {
            const vector *values = &batches[entries[i].batch].columns[key->column];
            entries[i].word = vector_is_valid(values, entries[i].row) == key->nulls_first;
        }
        return;
    }
    type_id storage = storage_type(batches[entries[0].batch].columns[key->column].field->type);
    if (type_is_variable(storage))
        load_strings(key, place.depth, batches, entries, count);
    else
        SPECIALISE_BY_TYPE(storage, load_typed, key, place.depth, batches, entries, count);
}

ALWAYS_INLINE void copy_typed(type_id storage, const vector *values, size_t first, size_t count,
                              size_t depth, uint64_t flip, uint64_t *restrict digits)
{
    for (size_t i = 0; i < count; i++)
        digits[i] = digit_at(storage, values, first + i, depth) ^ flip;
}

void digits_of_rows(const row_order *order, digit_place place, const batch *rows, size_t first,
                    size_t count, uint64_t *digits)
{
    const sort_key *key = &order->keys[place.key];
    const vector *values = &rows->columns[key->column];
    for (size_t i = 0; place.depth == 0 && i < count; i++)
        digits[i] = vector_is_valid(values, first + i) == key->nulls_first;
    type_id storage = storage_type(values->field->type);
    if (place.depth)
        SPECIALISE_BY_TYPE(storage, copy_typed, values, first, count, place.depth, flip_of(key),
                           digits);
}

void digits_copy(const row_order *order, digit_place place, const batch *batches,
                 const sort_entry *entries, size_t count, uint64_t *digits)
{
    for (size_t done = 0, run; done < count; done += run) {
        const uint32_t index = entries[done].batch;
        run = entries[count - 1].batch == index ? count - done : 1;
        while (done + run < count && entries[done + run].batch == index)
            run++;
        digits_of_rows(order, place, &batches[index], entries[done].row, run, digits + done);
    }
}

static bool has_more(const sort_key *key, type_id type, size_t depth, uint64_t word)
{
    if (depth == 0)
        return word == key->nulls_first;
    word ^= flip_of(key);
    if (type_fits_word(type))
        return false;
    if (type == TYPE_DECIMAL128)
        return depth == 2 || (depth == 1 && (word == 0 || word == UINT64_MAX));
    if (type == TYPE_DECIMAL256)
        return depth < DECIMAL256_DIGITS;
    return (uint8_t)word == HAS_MORE;
}

digit_place digit_after(const row_order *order, digit_place place, const batch *model,
                        uint64_t word)
{
    const sort_key *key = &order->keys[place.key];
    if (has_more(key, model->columns[key->column].field->type, place.depth, word))
        return (digit_place){place.key, place.depth + 1};
    return (digit_place){place.key + 1, 0};
}

void digits_fetch_ties(const row_order *order, digit_place place, const batch *batches,
                       const sort_entry *entries, size_t count)
{
    enum { LONG_RUN = 16 }; /* the misses of one that long overlap as it is loaded */
    uint32_t ties[BLOCK_ROWS];
    size_t tie_count = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = entries[i].word;
        bool is_tied =
            (i > 0 && entries[i - 1].word == word) | (i + 1 < count && entries[i + 1].word == word);
        bool is_long = (i >= LONG_RUN && entries[i - LONG_RUN].word == word) |
                       (i + LONG_RUN < count && entries[i + LONG_RUN].word == word);
        ties[tie_count] = (uint32_t)i;
        tie_count += is_tied & !is_long;
    }
    if (tie_count == 0)
        return;
    place = digit_after(order, place, batches, entries[ties[0]].word);
    if (place.key == order->key_count)
        return;
    size_t column = order->keys[place.key].column;
    const field *type = batches->columns[column].field;
    size_t width = field_width(type), skipped = place.depth ? (place.depth - 1) * DIGIT_BYTES : 0;
    for (size_t i = 0; type_is_variable(type->type) && i < tie_count; i++) {
        const sort_entry *entry = &entries[ties[i]];
        __builtin_prefetch(vector_offsets(&batches[entry->batch].columns[column]) + entry->row);
    }
    for (size_t i = 0; (width || type_is_variable(type->type)) && i < tie_count; i++) {
        const sort_entry *entry = &entries[ties[i]];
        lks_bytes bytes =
            stored_bytes_at(&batches[entry->batch].columns[column], width, entry->row);
        if (skipped < bytes.size)
            __builtin_prefetch(bytes.data + skipped);
    }
}

int rows_compare(const row_order *order, const batch *a, size_t i, const batch *b, size_t j)
{
    for (digit_place place = {0}; place.key < order->key_count;) {
        sort_entry left = {.row = (uint32_t)i}, right = {.row = (uint32_t)j};
        digits_load(order, place, a, &left, 1);
        digits_load(order, place, b, &right, 1);
        if (left.word != right.word)
            return left.word < right.word ? -1 : 1;
        place = digit_after(order, place, a, left.word);
    }
    return 0;
}
