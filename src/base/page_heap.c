#include "base/page_heap.h"

#include "base/os.h"

#include <stdlib.h>

#define CHUNK_SIZE (64 * MIB)
/* A tiny query should not pay for zeroing a huge page, so the heap starts with small ones. */
#define SMALL_START (2 * (size_t)OS_HUGE_PAGE)
enum { USUAL_SMALL_NANOS = 1000000 };
enum { PAGES_PER_HUGE = OS_HUGE_PAGE / HEAP_PAGE, LONG_RUN = 1024, HINTED_LENGTHS = 64 };

typedef enum { HUGE_ABSENT, HUGE_IDLE, HUGE_RECENT } huge_state;

typedef struct heap_chunk {
    struct heap_chunk *next;
    uint8_t *base;
    size_t page_count;
    size_t small_size; /* at its start, where huge pages are never used */
    /* No free run of more than i pages starts before first_fit[i]. Without this, every search would
     * pass each of the short gaps between the buffers of a large result. */
    size_t first_fit[HINTED_LENGTHS];
    size_t too_long; /* no free run has this many pages */
    uint8_t *huge_states;
    uint64_t taken[];
} heap_chunk;

/* The first page in [from, end) that is taken, or free, as asked; else `end`. */
static size_t find_page(const heap_chunk *chunk, size_t from, size_t end, bool taken)
{
    while (from < end) {
        uint64_t word = (taken ? chunk->taken[from / 64] : ~chunk->taken[from / 64]) >> from % 64;
        if (word)
            return MIN(from + (size_t)__builtin_ctzll(word), end);
        from = (from | 63) + 1;
    }
    return end;
}

static void flip_pages(page_heap *heap, heap_chunk *chunk, size_t first, size_t count)
{
    size_t end = first + count;
    for (size_t page = first; page < end; page = (page | 63) + 1) {
        size_t bits = MIN(64 - page % 64, end - page);
        chunk->taken[page / 64] ^= UINT64_MAX >> (64 - bits) << page % 64;
    }
    for (size_t huge = first / PAGES_PER_HUGE; huge * PAGES_PER_HUGE < end; huge++) {
        uint8_t *start = chunk->base + huge * OS_HUGE_PAGE;
        if (chunk->huge_states[huge] == HUGE_ABSENT) {
            heap->resident += OS_HUGE_PAGE;
            if (!heap->fresh.start && huge * OS_HUGE_PAGE >= chunk->small_size)
                heap->fresh.start = start;
            if (heap->fresh.start)
                heap->fresh.size = (size_t)(start - heap->fresh.start) + OS_HUGE_PAGE;
        }
        chunk->huge_states[huge] = HUGE_RECENT;
    }
}

static uint8_t *take_from(page_heap *heap, heap_chunk *chunk, size_t count)
{
    if (count >= chunk->too_long)
        return NULL;
    size_t hinted = MIN(count, (size_t)HINTED_LENGTHS);
    size_t *hint = &chunk->first_fit[hinted - 1];
    bool hint_is_exact = false;
    for (size_t end = *hint;;) {
        size_t first = find_page(chunk, end, chunk->page_count, false);
        *hint = hint_is_exact ? *hint : first;
        if (first + count > chunk->page_count)
            break;
        end = find_page(chunk, first, first + count, true);
        if (end == first + count) {
            flip_pages(heap, chunk, first, count);
            return chunk->base + first * HEAP_PAGE;
        }
        hint_is_exact |= end - first >= hinted;
    }
    chunk->too_long = count;
    return NULL;
}

static heap_chunk *chunk_new(size_t size)
{
    size_t pages = size / HEAP_PAGE;
    uint8_t *base = os_map(size);
    heap_chunk *chunk = base ? calloc(1, sizeof *chunk + pages / 8 + pages / PAGES_PER_HUGE) : NULL;
    if (!chunk) {
        if (base)
            os_unmap(base, size);
        return NULL;
    }
    chunk->base = base;
    chunk->page_count = pages;
    chunk->too_long = SIZE_MAX;
    chunk->huge_states = (uint8_t *)(chunk->taken + pages / 64);
    return chunk;
}

static void chunk_free(heap_chunk *chunk)
{
    os_unmap(chunk->base, chunk->page_count * HEAP_PAGE);
    free(chunk);
}

static void choose_page_size(const page_heap *heap, const heap_chunk *chunk)
{
    os_allow_huge_pages(chunk->base + chunk->small_size,
                        chunk->page_count * HEAP_PAGE - chunk->small_size, !heap->avoids_huge);
}

static void avoid_huge_pages(page_heap *heap, bool avoids)
{
    if (avoids == heap->avoids_huge)
        return;
    heap->avoids_huge = avoids;
    for (const heap_chunk *chunk = heap->chunks; chunk; chunk = chunk->next)
        choose_page_size(heap, chunk);
}

void page_heap_note_cost(page_heap *heap, int64_t nanos)
{
    if (heap->small_nanos == 0)
        heap->small_nanos = USUAL_SMALL_NANOS;
    int64_t *recent = heap->avoids_huge ? &heap->small_nanos : &heap->huge_nanos;
    /* A thread that was descheduled meanwhile should not decide for long. */
    *recent += (MIN(nanos, 4 * MAX(heap->huge_nanos, heap->small_nanos)) - *recent) / 4;
    heap->huge_nanos -= heap->huge_nanos / 128; /* so that they get another try */
    avoid_huge_pages(heap, heap->small_nanos < heap->huge_nanos);
}

uint8_t *page_heap_take(page_heap *heap, size_t size)
{
    heap_chunk **link = &heap->chunks;
    for (; *link; link = &(*link)->next) {
        uint8_t *pages = take_from(heap, *link, size / HEAP_PAGE);
        if (pages)
            return pages;
    }
    *link = chunk_new(MAX(CHUNK_SIZE, round_up(size, OS_HUGE_PAGE)));
    if (!*link)
        return NULL;
    if (link == &heap->chunks) {
        (*link)->small_size = SMALL_START;
        os_allow_huge_pages((*link)->base, SMALL_START, false);
    }
    choose_page_size(heap, *link);
    return take_from(heap, *link, size / HEAP_PAGE);
}

static heap_chunk *chunk_holding(const page_heap *heap, const uint8_t *byte)
{
    heap_chunk *chunk = heap->chunks;
    while ((uintptr_t)byte - (uintptr_t)chunk->base >= chunk->page_count * HEAP_PAGE)
        chunk = chunk->next;
    return chunk;
}

bool page_heap_extend(page_heap *heap, const uint8_t *end, size_t size)
{
    heap_chunk *chunk = chunk_holding(heap, end - 1);
    size_t first = (size_t)(end - chunk->base) / HEAP_PAGE;
    size_t last = first + size / HEAP_PAGE;
    if (last > chunk->page_count || find_page(chunk, first, last, true) != last)
        return false;
    flip_pages(heap, chunk, first, last - first);
    return true;
}

/* It looks back no further than LONG_RUN pages. */
static size_t start_of_free_run(const heap_chunk *chunk, size_t page)
{
    size_t start = page;
    while (start > 0 && page - start < LONG_RUN) {
        uint64_t before = chunk->taken[(start - 1) / 64] << (63 - (start - 1) % 64);
        if (before)
            return start - (size_t)__builtin_clzll(before);
        start = (start - 1) / 64 * 64;
    }
    return start;
}

void page_heap_give(page_heap *heap, const uint8_t *pages, size_t size)
{
    heap_chunk *chunk = chunk_holding(heap, pages);
    size_t first = (size_t)(pages - chunk->base) / HEAP_PAGE;
    flip_pages(heap, chunk, first, size / HEAP_PAGE);

    size_t end = find_page(chunk, first, MIN(chunk->page_count, first + LONG_RUN), true);
    size_t start = start_of_free_run(chunk, first);
    size_t length = end - start;
    for (size_t i = 0; i < MIN(length, (size_t)HINTED_LENGTHS); i++)
        chunk->first_fit[i] = MIN(chunk->first_fit[i], start);
    chunk->too_long = length >= LONG_RUN ? SIZE_MAX : MAX(chunk->too_long, length + 1);
}

/* Returns whether anything of the chunk is still resident. */
static bool trim_chunk(page_heap *heap, heap_chunk *chunk)
{
    bool is_resident = false;
    for (size_t huge = 0; huge < chunk->page_count / PAGES_PER_HUGE; huge++) {
        size_t end = (huge + 1) * PAGES_PER_HUGE;
        uint8_t *state = &chunk->huge_states[huge];
        if (*state == HUGE_RECENT) {
            *state = HUGE_IDLE;
        } else if (*state == HUGE_IDLE &&
                   find_page(chunk, end - PAGES_PER_HUGE, end, true) == end) {
            os_discard(chunk->base + huge * OS_HUGE_PAGE, OS_HUGE_PAGE);
            heap->resident -= OS_HUGE_PAGE;
            *state = HUGE_ABSENT;
        }
        is_resident |= *state != HUGE_ABSENT;
    }
    return is_resident;
}

void page_heap_trim(page_heap *heap)
{
    heap->huge_nanos = heap->small_nanos = 0;
    avoid_huge_pages(heap, false);
    for (heap_chunk **link = &heap->chunks; *link;) {
        heap_chunk *chunk = *link;
        if (trim_chunk(heap, chunk)) {
            link = &chunk->next;
        } else {
            *link = chunk->next;
            chunk_free(chunk);
        }
    }
}

void page_heap_free(page_heap *heap)
{
    while (heap->chunks) {
        heap_chunk *chunk = heap->chunks;
        heap->chunks = chunk->next;
        chunk_free(chunk);
    }
}
