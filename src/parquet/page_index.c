#include "parquet/page_index.h"

#include "parquet/statistics.h"
#include "parquet/thrift.h"

enum { SMALLEST_LOCATION = 7 };

static page_location read_location(thrift *in)
{
    page_location page = {0};
    uint64_t *members[] = {&page.bytes.offset, &page.bytes.size, &page.first_row};
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        if (member.id >= 1 && member.id <= 3)
            *members[member.id - 1] = thrift_count(in, member.type, INT64_MAX);
        else
            thrift_skip(in, member.type);
    }
    return page;
}

static bool pages_fit_chunk(const page_location *pages, size_t count, const column_chunk *chunk)
{
    uint64_t offset = chunk->pages.offset;
    for (size_t i = 0; i < count; i++) {
        if (pages[i].bytes.offset < offset || pages[i].bytes.size == 0 ||
            pages[i].first_row >= pages[i + 1].first_row)
            return false;
        offset = pages[i].bytes.offset + pages[i].bytes.size;
    }
    return pages[0].first_row == 0 && offset <= chunk->pages.offset + chunk->pages.size;
}

lks_status page_table_parse(lks_bytes bytes, const column_chunk *chunk, arena *memory,
                            page_table *table, lks_error *error)
{
    thrift in = thrift_over(bytes);
    thrift_field member = {0};
    *table = (page_table){0};
    if (!thrift_next_field(&in, &member) || member.id != 1)
        return LKS_OK;
    size_t count = thrift_struct_list(&in, member.type);
    if (count > bytes.size / SMALLEST_LOCATION)
        return LKS_OK;
    page_location *pages = ARENA_NEW(memory, page_location, count + 1);
    TRY_ALLOC(pages, error);
    for (size_t i = 0; i < count; i++)
        pages[i] = read_location(&in);
    pages[count].first_row = chunk->row_count;
    if (!in.failed && pages_fit_chunk(pages, count, chunk))
        *table = (page_table){pages, count};
    return LKS_OK;
}

size_t page_table_find(const page_table *table, uint64_t row)
{
    size_t low = 0;
    for (size_t size = table->count; size > 1; size -= size / 2)
        low += table->pages[low + size / 2].first_row <= row ? size / 2 : 0;
    return low;
}

/* One of the column index's lists, with an element for each page. */
typedef struct page_list {
    thrift in;
    thrift_type element;
    bool is_present;
} page_list;

enum { NULL_PAGES = 1, MINS = 2, MAXES = 3, NULL_COUNTS = 5, NAN_COUNTS = 8, LIST_IDS };

static bool find_lists(lks_bytes bytes, size_t page_count, page_list lists[LIST_IDS])
{
    thrift in = thrift_over(bytes);
    for (thrift_field member = {0}; thrift_next_field(&in, &member);) {
        if (member.id >= 0 && member.id < LIST_IDS && member.type == THRIFT_LIST) {
            page_list *list = &lists[member.id];
            list->in = in;
            list->is_present = thrift_list(&list->in, member.type, &list->element) == page_count;
        }
        thrift_skip(&in, member.type);
    }
    return !in.failed && lists[NULL_PAGES].is_present && lists[MINS].is_present &&
           lists[MAXES].is_present;
}

static int64_t next_count(page_list *list)
{
    int64_t count = list->is_present ? thrift_integer(&list->in, list->element) : COUNT_UNKNOWN;
    return list->in.failed ? COUNT_UNKNOWN : count;
}

static raw_statistics next_page(page_list lists[LIST_IDS], uint64_t rows, int64_t chunk_nulls)
{
    raw_statistics raw = {.min = thrift_binary(&lists[MINS].in, lists[MINS].element),
                          .max = thrift_binary(&lists[MAXES].in, lists[MAXES].element),
                          .null_count = next_count(&lists[NULL_COUNTS]),
                          .nan_count = next_count(&lists[NAN_COUNTS])};
    if (thrift_byte(&lists[NULL_PAGES].in) == THRIFT_TRUE) {
        /* Writers also mark pages that they have no bounds for, so a count has the last word. */
        raw.min = raw.max = (lks_bytes){0};
        if (!lists[NULL_COUNTS].is_present && chunk_nulls >= (int64_t)rows)
            raw.null_count = (int64_t)rows;
        raw.null_count = raw.null_count == (int64_t)rows ? raw.null_count : COUNT_UNKNOWN;
    }
    return raw;
}

lks_status page_bounds_parse(lks_bytes bytes, const parquet_footer *footer,
                             const column_chunk *chunk, const page_table *table, arena *memory,
                             bounds **by_page, lks_error *error)
{
    page_list lists[LIST_IDS] = {0};
    *by_page = NULL;
    if (table->count == 0 || !find_lists(bytes, table->count, lists))
        return LKS_OK;
    bounds *known = ARENA_NEW(memory, bounds, table->count);
    TRY_ALLOC(known, error);
    for (size_t i = 0; i < table->count; i++) {
        uint64_t rows = table->pages[i + 1].first_row - table->pages[i].first_row;
        raw_statistics raw = next_page(lists, rows, chunk->statistics.null_count);
        known[i] = statistics_bounds(footer, chunk, &raw, rows, memory);
    }
    if (!lists[MINS].in.failed && !lists[MAXES].in.failed && !lists[NULL_PAGES].in.failed)
        *by_page = known;
    return LKS_OK;
}
