/* Bounds as the footer and the page index store them. */
#include "parquet/write/statistics.h"

#include <utf8proc.h>

enum { CHUNK_BOUND_SIZE = 256, PAGE_BOUND_SIZE = 64, LAST_CODE_POINT = 0x10FFFF };
typedef enum { BOUNDARY_UNORDERED, BOUNDARY_ASCENDING, BOUNDARY_DESCENDING } boundary_order;

/* Either borrows a whole value, or holds a number or a shortened value. */
typedef struct stored_bound {
    const uint8_t *borrowed;
    size_t size;
    bool is_exact;
    uint8_t own[CHUNK_BOUND_SIZE + 4];
} stored_bound;

static lks_bytes bound_bytes(const stored_bound *bound)
{
    return (lks_bytes){bound->borrowed ? bound->borrowed : bound->own, bound->size};
}

static size_t start_of_character(const uint8_t *text, size_t at)
{
    while (at > 0 && (text[at] & 0xC0) == 0x80)
        at--;
    return at;
}

/* Turns a prefix into a value above all that start with it. Returns its size, or 0 if none is. */
static size_t raise_binary(uint8_t *prefix, size_t size)
{
    while (size > 0 && prefix[size - 1] == UINT8_MAX)
        size--;
    if (size > 0)
        prefix[size - 1]++;
    return size;
}

static size_t raise_text(uint8_t *prefix, size_t size)
{
    while (size > 0) {
        size_t start = start_of_character(prefix, size - 1);
        utf8proc_int32_t character;
        utf8proc_iterate(prefix + start, (utf8proc_ssize_t)(size - start), &character);
        if (character < LAST_CODE_POINT) {
            while (!utf8proc_codepoint_valid(++character))
                continue;
            return start + (size_t)utf8proc_encode_char(character, prefix + start);
        }
        size = start;
    }
    return 0;
}

static void shorten(stored_bound *bound, bool is_text, bool is_max, size_t most)
{
    size_t size = is_text ? start_of_character(bound->borrowed, most) : most;
    memcpy(bound->own, bound->borrowed, size);
    if (is_max)
        size = is_text ? raise_text(bound->own, size) : raise_binary(bound->own, size);
    if (size > 0) {
        bound->borrowed = NULL;
        bound->size = size;
        bound->is_exact = false;
    }
}

/* The format wants a minimum of zero to be -0.0, and a maximum of zero to be +0.0. */
static uint64_t stored_rank(const leaf_plan *leaf, const extremes *ends, bool is_max)
{
    uint64_t rank = is_max ? ends->high : ends->low;
    uint64_t positive_zero = (uint64_t)1 << (8 * leaf->width - 1);
    if (leaf->order == SORT_FLOAT && (rank == positive_zero || rank == positive_zero - 1))
        return positive_zero - !is_max;
    return rank;
}

static void make_bound(stored_bound *bound, const leaf_plan *leaf, const extremes *ends,
                       bool is_max, size_t most)
{
    bound->borrowed = NULL;
    bound->size = 0;
    bound->is_exact = true;
    if (!ends->found)
        return;
    if (leaf_is_numeric(leaf)) {
        store_u64(bound->own, number_of_rank(stored_rank(leaf, ends, is_max), leaf));
        bound->size = leaf->width;
        return;
    }
    lks_bytes whole = is_max ? ends->max : ends->min;
    bound->borrowed = whole.data;
    bound->size = whole.size;
    if (leaf->physical == PHYSICAL_BYTE_ARRAY && whole.size > most)
        shorten(bound, leaf->field->type == TYPE_STRING, is_max, most);
}

/* Spark and DataFusion order NaN above every number and ignore `nan_count`, so bounds that leave a
 * NaN out would make them skip its row. */
static bool may_state_bounds(const leaf_plan *leaf, const extremes *ends)
{
    return ends->found && ends->nan_count == 0 && !leaf->has_unknown_order;
}

void statistics_encode(sink *out, const leaf_plan *leaf, const extremes *ends, size_t null_count,
                       size_t distinct_count)
{
    thrift_writer writer = {.out = out};
    put_i64(&writer, 3, null_count);
    if (distinct_count > 0)
        put_i64(&writer, 4, distinct_count);
    if (may_state_bounds(leaf, ends)) {
        stored_bound min;
        stored_bound max;
        make_bound(&min, leaf, ends, false, CHUNK_BOUND_SIZE);
        make_bound(&max, leaf, ends, true, CHUNK_BOUND_SIZE);
        put_binary(&writer, 5, bound_bytes(&max));
        put_binary(&writer, 6, bound_bytes(&min));
        put_bool(&writer, 7, max.is_exact);
        put_bool(&writer, 8, min.is_exact);
    }
    if (leaf->order == SORT_FLOAT)
        put_i64(&writer, 9, ends->nan_count);
    put_end(&writer);
}

leaf_summary leaf_summary_of(const leaf_plan *leaf, const extremes *ends, size_t value_count,
                             size_t null_count)
{
    leaf_summary summary = {null_count, value_count > 0,
                            .lacks_bounds = value_count > 0 && !may_state_bounds(leaf, ends)};
    if (!summary.has_values || summary.lacks_bounds)
        return summary;
    if (leaf_is_numeric(leaf)) {
        summary.low = stored_rank(leaf, ends, false);
        summary.high = stored_rank(leaf, ends, true);
        return summary;
    }
    for (int is_max = 0; is_max <= 1; is_max++) {
        stored_bound bound;
        make_bound(&bound, leaf, ends, is_max, SUMMARY_BOUND_SIZE);
        summary.lacks_bounds |= bound.size > sizeof *summary.ends;
        summary.sizes[is_max] = (uint8_t)MIN(bound.size, sizeof *summary.ends);
        memcpy(summary.ends[is_max], bound_bytes(&bound).data, summary.sizes[is_max]);
    }
    return summary;
}

static lks_bytes summary_end(const leaf_summary *summary, bool is_max)
{
    return (lks_bytes){summary->ends[is_max], summary->sizes[is_max]};
}

void leaf_summary_merge(leaf_summary *summary, const leaf_plan *leaf, const leaf_summary *other)
{
    leaf_summary old = *summary;
    if (!old.has_values)
        *summary = *other;
    summary->null_count = old.null_count + other->null_count;
    summary->lacks_bounds |= other->lacks_bounds;
    if (!old.has_values || !other->has_values || summary->lacks_bounds)
        return;
    summary->low = MIN(old.low, other->low);
    summary->high = MAX(old.high, other->high);
    for (int is_max = 0; is_max <= 1 && !leaf_is_numeric(leaf); is_max++) {
        int order = leaf_compare_bytes(leaf, summary_end(other, is_max), summary_end(&old, is_max));
        if (is_max ? order > 0 : order < 0) {
            summary->sizes[is_max] = other->sizes[is_max];
            memcpy(summary->ends[is_max], other->ends[is_max], sizeof *other->ends);
        }
    }
}

static value summary_value(const leaf_summary *summary, const leaf_plan *leaf, bool is_max)
{
    lks_bytes bytes = summary_end(summary, is_max);
    if (leaf->order == SORT_BYTES)
        return (value){.kind = VALUE_BYTES, .bytes = bytes};
    if (leaf->order == SORT_SIGNED_BYTES) {
        int128 number = bytes.data[0] >= 0x80 ? -1 : 0;
        for (size_t i = 0; i < bytes.size && leaf->field->type == TYPE_DECIMAL128; i++)
            number = number * 256 + bytes.data[i];
        return (value){leaf->field->type == TYPE_DECIMAL128 ? VALUE_INTEGER : VALUE_NULL,
                       .integer = number};
    }
    uint64_t bits = number_of_rank(is_max ? summary->high : summary->low, leaf);
    if (leaf->order == SORT_FLOAT)
        return value_load(leaf->field, &bits);
    value number = {.kind = VALUE_INTEGER, .integer = bits};
    if (leaf->order == SORT_SIGNED)
        number.integer = leaf->width == 4 ? (int32_t)bits : (int64_t)bits;
    return number;
}

bounds leaf_summary_bounds(const leaf_summary *summary, const leaf_plan *leaf)
{
    bounds known = bounds_unknown();
    known.null_count = (int64_t)summary->null_count;
    if (summary->has_values && !summary->lacks_bounds) {
        known.min = summary_value(summary, leaf, false);
        known.max = summary_value(summary, leaf, true);
    }
    return known;
}

static int compare_stored(const leaf_plan *leaf, const extremes *a, const extremes *b, bool is_max)
{
    if (leaf_is_numeric(leaf)) {
        uint64_t first = stored_rank(leaf, a, is_max);
        uint64_t second = stored_rank(leaf, b, is_max);
        return (first > second) - (first < second);
    }
    stored_bound first;
    stored_bound second;
    make_bound(&first, leaf, a, is_max, PAGE_BOUND_SIZE);
    make_bound(&second, leaf, b, is_max, PAGE_BOUND_SIZE);
    return leaf_compare_bytes(leaf, bound_bytes(&first), bound_bytes(&second));
}

static boundary_order order_of_pages(const leaf_plan *leaf, const page_plan *pages, size_t count)
{
    bool ascends = true;
    bool descends = true;
    const extremes *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!pages[i].ends.found)
            continue;
        for (int is_max = 0; previous && is_max <= 1; is_max++) {
            int order = compare_stored(leaf, previous, &pages[i].ends, is_max);
            ascends &= order <= 0;
            descends &= order >= 0;
        }
        previous = &pages[i].ends;
    }
    if (ascends)
        return BOUNDARY_ASCENDING;
    return descends ? BOUNDARY_DESCENDING : BOUNDARY_UNORDERED;
}

static void put_page_bounds(thrift_writer *writer, const leaf_plan *leaf, const page_plan *pages,
                            size_t count, bool is_max)
{
    put_list(writer, is_max ? 3 : 2, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) {
        stored_bound bound;
        make_bound(&bound, leaf, &pages[i].ends, is_max, PAGE_BOUND_SIZE);
        put_binary(writer, LIST_ITEM, bound_bytes(&bound));
    }
}

void column_index_encode(sink *out, const leaf_plan *leaf, const page_plan *pages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pages[i].values.count > 0 && !may_state_bounds(leaf, &pages[i].ends))
            return;
    }
    thrift_writer writer = {.out = out};
    put_list(&writer, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        put_bool(&writer, LIST_ITEM, pages[i].values.count == 0);
    put_page_bounds(&writer, leaf, pages, count, false);
    put_page_bounds(&writer, leaf, pages, count, true);
    put_i32(&writer, 4, order_of_pages(leaf, pages, count));
    put_list(&writer, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        put_i64(&writer, LIST_ITEM, pages[i].levels.count - pages[i].values.count);
    if (leaf->order == SORT_FLOAT) {
        put_list(&writer, 8, THRIFT_I64, count);
        for (size_t i = 0; i < count; i++)
            put_i64(&writer, LIST_ITEM, pages[i].ends.nan_count);
    }
    put_end(&writer);
}
