#include "operator/sort/radix.h"

#include "operator/sort/packed_digit.h"

enum {
    RADIX_BITS = 11,
    BUCKETS = 1 << RADIX_BITS,
    FEW_ENTRIES = 24,
    WORTH_SHARING = 1 << 15,
    MAX_CHUNKS = 32
};

/* Entries that are equal before `place`. */
typedef struct task {
    size_t begin, count;
    digit_place place;
    bool is_loaded;
} task;

typedef struct radix {
    const row_order *order;
    const batch *batches;
    bool *has_nulls; /* of each key */
    sort_entry *entries, *spare;
    size_t wanted;
    packed_digit lead;
    const operator_setting *setting;
    arena memory;
    task *large, *small; /* to be split by all threads, and sorted by one each */
    size_t large_count, small_count, largest_small;
} radix;

typedef struct word_range {
    uint64_t low, high;
    bool is_sorted;
} word_range;

static word_range range_of(const sort_entry *entries, size_t count)
{
    uint64_t low = entries[0].word, high = low;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        is_sorted &= entries[i].word >= high;
        low = MIN(low, entries[i].word);
        high = MAX(high, entries[i].word);
    }
    return (word_range){low, high, is_sorted};
}

/* A word's bucket is (word - low) >> shift. */
typedef struct bucketing {
    uint64_t low;
    unsigned shift;
    size_t count;
} bucketing;

static bucketing bucketing_of(word_range range, size_t entries)
{
    unsigned spread = bits_needed(range.high - range.low);
    unsigned shift = spread - MIN(spread, MIN(RADIX_BITS, bits_needed(entries)));
    return (bucketing){range.low, shift, ((range.high - range.low) >> shift) + 1};
}

static void count_buckets(const sort_entry *entries, size_t count, bucketing buckets,
                          uint32_t *sizes)
{
    memset(sizes, 0, buckets.count * sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        sizes[(entries[i].word - buckets.low) >> buckets.shift]++;
}

/* Moves each of `starts` to its bucket's end. */
static void scatter(const sort_entry *entries, size_t count, bucketing buckets, uint32_t *starts,
                    sort_entry *into)
{
    for (size_t i = 0; i < count; i++)
        into[starts[(entries[i].word - buckets.low) >> buckets.shift]++] = entries[i];
}

/* `from` may be `into`. */
static void insertion_sort(const sort_entry *from, sort_entry *into, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sort_entry entry = from[i];
        size_t at = i;
        for (; at > 0 && into[at - 1].word > entry.word; at--)
            into[at] = into[at - 1];
        into[at] = entry;
    }
}

static void sort_words(sort_entry *entries, sort_entry *spare, size_t count)
{
    if (count <= FEW_ENTRIES) {
        insertion_sort(entries, entries, count);
        return;
    }
    word_range range = range_of(entries, count);
    if (range.is_sorted)
        return;
    bucketing buckets = bucketing_of(range, count);
    uint32_t ends[BUCKETS], total = 0, largest = 0;
    count_buckets(entries, count, buckets, ends);
    for (size_t b = 0; b < buckets.count; b++) {
        uint32_t size = ends[b];
        largest = MAX(largest, size);
        ends[b] = total;
        total += size;
    }
    scatter(entries, count, buckets, ends, spare);
    for (size_t b = 0; largest > FEW_ENTRIES && buckets.shift && b < buckets.count; b++) {
        uint32_t begin = b ? ends[b - 1] : 0;
        if (ends[b] - begin > FEW_ENTRIES)
            sort_words(spare + begin, entries + begin, ends[b] - begin);
    }
    insertion_sort(spare, entries, count);
}

/* Whether the words at that place are those of `lead`. */
static bool is_packed(const radix *state, digit_place place)
{
    return state->lead.part_count && place.key == 0 && place.depth == 0;
}

/* Moves past a digit that only says that nothing is null. Returns false past the last key. */
static bool settle_place(const radix *state, digit_place *place)
{
    if (place->key == state->order->key_count)
        return false;
    if (place->depth == 0 && !state->has_nulls[place->key] && !is_packed(state, *place))
        place->depth = 1;
    return true;
}

static task task_after(const radix *state, digit_place place, size_t begin, size_t count)
{
    if (is_packed(state, place))
        return (task){begin, count, state->lead.after, false};
    return (task){begin, count,
                  digit_after(state->order, place, state->batches, state->entries[begin].word),
                  false};
}

/* Loops on the longest run of ties and recurses on the others, which bounds the depth. */
static void sort_task(const radix *state, task work)
{
    while (work.count > 1 && settle_place(state, &work.place)) {
        sort_entry *entries = state->entries + work.begin;
        if (!work.is_loaded)
            digits_load(state->order, work.place, state->batches, entries, work.count);
        sort_words(entries, state->spare + work.begin, work.count);
        task longest = {0};
        size_t fetched = work.count > FEW_ENTRIES && !is_packed(state, work.place) ? 0 : work.count;
        for (size_t begin = 0, end = 1; begin < MIN(work.count, state->wanted - work.begin);
             begin = end++) {
            if (begin >= fetched) {
                fetched = MIN(begin + BLOCK_ROWS, work.count);
                digits_fetch_ties(state->order, work.place, state->batches, entries + begin,
                                  fetched - begin);
            }
            while (end < work.count && entries[end].word == entries[begin].word)
                end++;
            if (end - begin == 1)
                continue;
            task ties = task_after(state, work.place, work.begin + begin, end - begin);
            sort_task(state, ties.count > longest.count ? longest : ties);
            if (ties.count > longest.count)
                longest = ties;
        }
        work = longest;
    }
}

static lks_status sort_small_task(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    (void)error;
    const radix *state = argument;
    sort_task(state, state->small[index]);
    return LKS_OK;
}

static lks_status add_task(radix *state, task work, lks_error *error)
{
    if (work.count <= 1 || work.begin >= state->wanted || !settle_place(state, &work.place))
        return LKS_OK;
    if (work.count > state->largest_small)
        TRY_PUSH(&state->memory, state->large, state->large_count, work, error);
    else
        TRY_PUSH(&state->memory, state->small, state->small_count, work, error);
    return LKS_OK;
}

/* One pass over a large task, a chunk to a thread. */
typedef struct split {
    const radix *state;
    task work;
    size_t chunk_count, chunk_size;
    enum { STEP_MEASURE, STEP_COUNT, STEP_SCATTER, STEP_COPY } step;
    bucketing buckets;
    word_range ranges[MAX_CHUNKS];
    uint32_t (*starts)[BUCKETS];
} split;

static lks_status split_chunk(void *argument, size_t chunk, size_t worker, lks_error *error)
{
    (void)worker;
    (void)error;
    split *pass = argument;
    const radix *state = pass->state;
    size_t offset = chunk * pass->chunk_size;
    size_t count = MIN(pass->chunk_size, pass->work.count - offset);
    sort_entry *entries = state->entries + pass->work.begin + offset;
    sort_entry *spare = state->spare + pass->work.begin;
    if (pass->step == STEP_MEASURE) {
        if (!pass->work.is_loaded)
            digits_load(state->order, pass->work.place, state->batches, entries, count);
        pass->ranges[chunk] = range_of(entries, count);
    } else if (pass->step == STEP_COUNT) {
        count_buckets(entries, count, pass->buckets, pass->starts[chunk]);
    } else if (pass->step == STEP_SCATTER) {
        scatter(entries, count, pass->buckets, pass->starts[chunk], spare);
    } else {
        memcpy(entries, spare + offset, count * sizeof *entries);
    }
    return LKS_OK;
}

static lks_status run_step(split *pass, lks_error *error)
{
    const operator_setting *setting = pass->state->setting;
    TRY(parallel_for(setting->context->threads, pass->chunk_count, pass->chunk_count, split_chunk,
                     pass, setting->watch, error));
    pass->step++;
    return LKS_OK;
}

static lks_status split_task(radix *state, task work, uint32_t (*starts)[BUCKETS], size_t chunks,
                             lks_error *error)
{
    split pass = {.state = state,
                  .work = work,
                  .chunk_count = chunks,
                  .chunk_size = divide_up(work.count, chunks),
                  .starts = starts};
    TRY(run_step(&pass, error));
    word_range range = pass.ranges[0];
    for (size_t chunk = 1; chunk < chunks; chunk++) {
        range.low = MIN(range.low, pass.ranges[chunk].low);
        range.high = MAX(range.high, pass.ranges[chunk].high);
    }
    if (range.low == range.high)
        return add_task(state, task_after(state, work.place, work.begin, work.count), error);

    pass.buckets = bucketing_of(range, work.count);
    TRY(run_step(&pass, error));
    uint32_t total = 0;
    for (size_t b = 0; b < pass.buckets.count; b++) {
        task bucket = {work.begin + total, 0, work.place, true};
        for (size_t chunk = 0; chunk < chunks; chunk++) {
            uint32_t size = starts[chunk][b];
            starts[chunk][b] = total;
            total += size;
            bucket.count += size;
        }
        TRY(add_task(state, bucket, error));
    }
    TRY(run_step(&pass, error));
    return run_step(&pass, error);
}

static lks_status sort_all(radix *state, size_t batch_count, size_t count, lks_error *error)
{
    const operator_setting *setting = state->setting;
    size_t threads = setting->context->thread_count, chunks = MIN(threads, MAX_CHUNKS);
    state->has_nulls = ARENA_NEW(&state->memory, bool, state->order->key_count);
    TRY_ALLOC(state->has_nulls, error);
    for (size_t k = 0; k < state->order->key_count; k++) {
        for (size_t b = 0; b < batch_count; b++) {
            const batch *rows = &state->batches[b];
            state->has_nulls[k] |=
                rows->row_count && rows->columns[state->order->keys[k].column].null_count;
        }
    }
    state->largest_small = MAX(WORTH_SHARING, MIN(count / (4 * threads), MIB));
    TRY(packed_digit_load(&state->lead, state->order, state->has_nulls, state->batches,
                          state->entries, count, setting, error));
    TRY(add_task(state, (task){.count = count, .is_loaded = state->lead.part_count > 0}, error));
    void *starts =
        state->large_count ? ARENA_NEW(&state->memory, uint32_t, chunks * BUCKETS) : NULL;
    while (state->large_count) {
        TRY_ALLOC(starts, error);
        TRY(split_task(state, state->large[--state->large_count], starts, chunks, error));
    }
    return parallel_for(setting->context->threads, state->small_count, threads, sort_small_task,
                        state, setting->watch, error);
}

lks_status radix_sort(const row_order *order, const batch *batches, size_t batch_count,
                      sort_entry *entries, size_t count, size_t wanted,
                      const operator_setting *setting, lks_error *error)
{
    radix state = {.order = order,
                   .batches = batches,
                   .entries = entries,
                   .spare = entries + count,
                   .wanted = wanted,
                   .setting = setting};
    lks_status status = sort_all(&state, batch_count, count, error);
    arena_free(&state.memory);
    return status;
}
