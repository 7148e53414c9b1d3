#include "index/file_index.h"

#include "column/wide.h"

#include <math.h>
#include <stdlib.h>

/* A search reads one block of each level, whose cache lines all load at once. */
enum { KEYS_PER_BLOCK = 32, BYTES_PER_ROW = sizeof(uint64_t) + sizeof(uint32_t) };

#define TOP_BIT (UINT64_C(1) << 63)

/* A number that never falls as values rise. */
static uint64_t key_of(const field *column, const value *scalar)
{
    if (scalar->kind == VALUE_BYTES)
        return leading_key_of(scalar->bytes);
    if (scalar->kind == VALUE_REAL) {
        double real = scalar->real + 0.0;
        uint64_t bits = load_u64(&real);
        return isnan(real) ? UINT64_MAX : bits & TOP_BIT ? ~bits : bits | TOP_BIT;
    }
    if (column->type == TYPE_UINT64)
        return (uint64_t)scalar->integer;
    int256 number = wide_of_value(scalar);
    int128 narrow;
    if (!wide_narrow(number, &narrow) || narrow != (int64_t)narrow)
        return number.high < 0 ? 0 : UINT64_MAX;
    return (uint64_t)narrow ^ TOP_BIT;
}

static lks_status append_batches(scan *running, const file_index *index,
                                 const file_index_source *from, vector *column, lks_error *error)
{
    for (;;) {
        TRY(monitor_check(from->query_watch, error));
        batch rows = {0};
        lks_status status = scan_next(running, &rows, error);
        size_t count = rows.row_count;
        if (status == LKS_OK && count > 0)
            status = vector_append_range(column, rows.columns, 0, count, error);
        batch_free(&rows);
        if (status != LKS_OK || count == 0)
            return status;
        size_t size = column->length * BYTES_PER_ROW;
        if (column->length > UINT32_MAX ||
            size + (index->keys_are_exact ? 0 : vector_memory(column)) > from->largest)
            return FAIL(error, LKS_ERROR_LIMIT, "the index would be too large");
    }
}

static lks_status read_column(const file_index *index, const file_index_source *from,
                              vector *column, lks_error *error)
{
    scan_file whole = *from->file;
    whole.deleted = NULL;
    column_ref wanted = from->column;
    scan_request request = {.source = *from->source,
                            .files = &whole,
                            .file_count = 1,
                            .schema = from->schema,
                            .columns = &(column_set){&wanted, .count = 1},
                            .outputs = &(scan_output){0},
                            .output_count = 1,
                            .limit = NO_LIMIT,
                            .watch = from->watch};
    scan *running;
    TRY(vector_init(column, &index->type, from->source->context, error));
    TRY(scan_open(&running, &request, error));
    lks_status status = append_batches(running, index, from, column, error);
    scan_close(running);
    return status;
}

typedef struct keyed_rows {
    uint64_t *keys;
    uint32_t *rows;
} keyed_rows;

/* One stable pass of a radix sort, on the byte at `shift`. */
static void sort_by_byte(keyed_rows from, keyed_rows to, size_t count, unsigned shift)
{
    uint32_t places[256] = {0};
    for (size_t i = 0; i < count; i++)
        places[from.keys[i] >> shift & UINT8_MAX]++;
    for (uint32_t digit = 0, next = 0; digit < COUNT_OF(places); digit++) {
        uint32_t size = places[digit];
        places[digit] = next;
        next += size;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t place = places[from.keys[i] >> shift & UINT8_MAX]++;
        to.keys[place] = from.keys[i];
        to.rows[place] = from.rows[i];
    }
}

/* Eight times as fast as qsort on a million 32-bit keys. The sort operator's would hold 32 bytes a
 * row, where this holds 24 and leaves the keys as the index needs them. */
static lks_status sort_by_keys(keyed_rows items, keyed_rows spare, size_t count, monitor *watch,
                               lks_error *error)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= items.keys[i] ^ items.keys[0];
    keyed_rows sides[] = {items, spare};
    size_t side = 0;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (varying >> shift & UINT8_MAX) {
            TRY(monitor_check(watch, error));
            sort_by_byte(sides[side], sides[!side], count, shift);
            side = !side;
        }
    }
    if (side == 1) {
        memcpy(items.keys, spare.keys, count * sizeof *items.keys);
        memcpy(items.rows, spare.rows, count * sizeof *items.rows);
    }
    return LKS_OK;
}

typedef struct value_sorter {
    const vector *column;
    const lks_collation *collation;
    uint32_t *spare;
    monitor *watch;
    uint16_t steps; /* the watch is checked whenever this wraps */
} value_sorter;

/* A merge sort rather than qsort, which cannot be cancelled, and which a caller's collation that is
 * no true order could lead astray. */
static lks_status sort_by_values(value_sorter *sorter, uint32_t *rows, size_t count,
                                 lks_error *error)
{
    if (++sorter->steps == 0)
        TRY(monitor_check(sorter->watch, error));
    if (count < 2)
        return LKS_OK;
    size_t half = count / 2, left = 0, right = half;
    TRY(sort_by_values(sorter, rows, half, error));
    TRY(sort_by_values(sorter, rows + half, count - half, error));
    const vector *column = sorter->column;
    const lks_collation *collation = sorter->collation;
    value a = vector_get(column, rows[half - 1]), b = vector_get(column, rows[half]);
    if (collated_compare(collation, &a, &b) <= 0)
        return LKS_OK;
    uint32_t *spare = memcpy(sorter->spare, rows, half * sizeof *rows);
    while (left < half && right < count) {
        if (++sorter->steps == 0)
            TRY(monitor_check(sorter->watch, error));
        a = vector_get(column, spare[left]);
        b = vector_get(column, rows[right]);
        size_t next = left + right - half;
        rows[next] = collated_compare(collation, &a, &b) <= 0 ? spare[left++] : rows[right++];
    }
    memcpy(rows + left + right - half, spare + left, (half - left) * sizeof *rows);
    return LKS_OK;
}

static lks_status break_ties(value_sorter *sorter, keyed_rows items, size_t count, lks_error *error)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items.keys[end] == items.keys[first])
            end++;
        if (end - first > 1)
            TRY(sort_by_values(sorter, items.rows + first, end - first, error));
    }
    return LKS_OK;
}

/* Returns the number of keys in all the levels. */
static size_t count_levels(file_index *index)
{
    size_t total = 0;
    for (size_t size = index->value_count;; size = divide_up(size, KEYS_PER_BLOCK)) {
        index->level_sizes[index->level_count++] = (uint32_t)size;
        total += size;
        if (size <= KEYS_PER_BLOCK)
            return total;
    }
}

static void fill_levels(file_index *index, uint64_t *keys)
{
    index->levels[0] = keys;
    for (size_t level = 1; level < index->level_count; level++) {
        size_t below = index->level_sizes[level - 1];
        for (size_t i = 0; i < index->level_sizes[level]; i++)
            keys[below + i] = keys[MIN((i + 1) * KEYS_PER_BLOCK, below) - 1];
        keys += below;
        index->levels[level] = keys;
    }
}

static lks_status sort_rows(file_index *index, const vector *column, const file_index_source *from,
                            buffer *scratch, lks_error *error)
{
    const lks_collation *collation = from->collation;
    size_t count = column->length - column->null_count;
    index->row_count = (uint32_t)column->length;
    index->value_count = (uint32_t)count;
    size_t key_count = collation ? 0 : count_levels(index);
    TRY(buffer_reserve(&index->memory, column->memory,
                       key_count * sizeof(uint64_t) + column->length * sizeof(uint32_t), 0, error));
    TRY(buffer_reserve(scratch, column->memory, count * BYTES_PER_ROW, 0, error));
    uint64_t *keys = (uint64_t *)index->memory.data, *spare_keys = (uint64_t *)scratch->data;
    keyed_rows items = {keys, (uint32_t *)(keys + key_count)};
    keyed_rows spare = {spare_keys, (uint32_t *)(spare_keys + count)};
    index->rows = items.rows;

    for (size_t row = 0, next = 0, next_null = count; row < column->length; row++) {
        value scalar = vector_get(column, row);
        if (scalar.kind != VALUE_NULL && !collation)
            keys[next] = key_of(column->field, &scalar);
        items.rows[scalar.kind == VALUE_NULL ? next_null++ : next++] = (uint32_t)row;
    }
    value_sorter sorter = {column, collation, spare.rows, .watch = from->query_watch};
    if (collation)
        return sort_by_values(&sorter, items.rows, count, error);
    TRY(sort_by_keys(items, spare, count, from->query_watch, error));
    if (!index->keys_are_exact)
        TRY(break_ties(&sorter, items, count, error));
    fill_levels(index, keys);
    return LKS_OK;
}

static lks_status keep_values(file_index *index, const vector *column, lks_context *context,
                              lks_error *error)
{
    TRY(vector_init(&index->values, &index->type, context, error));
    TRY(vector_append_picks(&index->values, column, index->rows, index->value_count, error));
    vector_shrink(&index->values);
    return LKS_OK;
}

lks_status file_index_build(file_index *index, const file_index_source *from, lks_error *error)
{
    const field *type = column_ref_field(&from->column);
    index->type = (field){"",
                          type->type,
                          true,
                          .precision = type->precision,
                          .scale = type->scale,
                          .byte_width = type->byte_width,
                          .unit = type->unit};
    index->keys_are_exact = value_kind_of(type->type) != VALUE_BYTES && field_width(type) <= 8;
    vector column = {0};
    buffer scratch = {0};
    lks_status status = read_column(index, from, &column, error);
    if (status == LKS_OK)
        status = sort_rows(index, &column, from, &scratch, error);
    buffer_free(&scratch);
    if (status == LKS_OK && !index->keys_are_exact)
        status = keep_values(index, &column, from->source->context, error);
    vector_free(&column);
    return status;
}

void file_index_free(file_index *index)
{
    vector_free(&index->values);
    buffer_free(&index->memory);
}

size_t file_index_size(const file_index *index)
{
    return index->memory.capacity + (index->values.field ? vector_memory(&index->values) : 0);
}

bool file_index_serves(const column_test *test, const lks_collation **collation)
{
    lks_bytes head;
    *collation = test->kind == TEST_SET ? test->set.values.collation : lks_collation_ignore_case();
    if (test->kind == TEST_PATTERN)
        return test->like.ignore_case && pattern_head(&test->like, &head) == PATTERN_PREFIX;
    return test->kind == TEST_SET && !type_is_nested(test->columns[0]->type);
}

bool file_index_is_quicker(const file_index *index, const column_test *test)
{
    enum { ROWS_PER_SEARCH = 16, FEW_CUTS = 64 };
    return test->kind != TEST_SET ||
           test->set.values.count <= FEW_CUTS + index->row_count / ROWS_PER_SEARCH;
}

static size_t count_keys_below(const file_index *index, uint64_t key)
{
    size_t place = 0;
    for (size_t level = index->level_count; level-- > 0;) {
        size_t size = index->level_sizes[level];
        place *= KEYS_PER_BLOCK;
        for (size_t i = place, end = MIN(place + KEYS_PER_BLOCK, size); i < end; i++)
            place += index->levels[level][i] < key;
        if (place == size)
            return index->value_count;
    }
    return place;
}

static size_t count_values_before(const file_index *index, const lks_collation *collation,
                                  const cut *place)
{
    size_t low = 0, high = index->value_count;
    if (!collation) {
        uint64_t key = key_of(&index->type, &place->at);
        low = count_keys_below(index, key);
        if (low == high || index->levels[0][low] != key || (index->keys_are_exact && !place->after))
            return low;
        high = key == UINT64_MAX ? high : count_keys_below(index, key + 1);
        if (index->keys_are_exact)
            return high;
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        value scalar = vector_get(&index->values, middle);
        int order = collated_compare(collation, &scalar, &place->at);
        if (order < 0 || (order == 0 && place->after))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gathers the rows of runs of places in the index. */
typedef struct finder {
    const file_index *index;
    uint64_t *rows;
    size_t room, count, place;
} finder;

static void advance_to(finder *found, size_t end, bool passes)
{
    end = MAX(end, found->place); /* as it is, unless a comparer is not an order */
    size_t count = found->count + (passes ? end - found->place : 0);
    for (size_t i = found->count; i < MIN(count, found->room); i++)
        found->rows[i] = found->index->rows[found->place++];
    found->count = count;
    found->place = end;
}

/* When case is ignored, the values with one prefix are still neighbours. */
static void find_prefix(finder *found, const column_test *test)
{
    const file_index *index = found->index;
    cut head = {.at.kind = VALUE_BYTES};
    pattern_head(&test->like, &head.at.bytes);
    size_t low = count_values_before(index, lks_collation_ignore_case(), &head);
    advance_to(found, low, test->negated);
    for (size_t high = index->value_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (pattern_matches(&test->like, vector_get(&index->values, middle).bytes))
            low = middle + 1;
        else
            high = middle;
    }
    advance_to(found, low, !test->negated);
    advance_to(found, index->value_count, test->negated);
}

static void find_set(finder *found, const value_set *set)
{
    for (size_t rank = 0; rank < set->count; rank++)
        advance_to(found, count_values_before(found->index, set->collation, &set->cuts[rank]),
                   value_set_holds_rank(set, rank));
    advance_to(found, found->index->value_count, value_set_holds_rank(set, set->count));
}

size_t file_index_find(const file_index *index, const column_test *test, uint64_t *rows,
                       size_t room)
{
    finder found = {index, rows, room, 0, 0};
    if (test->kind == TEST_SET)
        find_set(&found, &test->set.values);
    else
        find_prefix(&found, test);
    advance_to(&found, index->row_count, test->matches_null);
    return found.count;
}
