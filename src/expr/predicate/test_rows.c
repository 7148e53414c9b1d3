/* Testing rows. */
#include "base/text_index.h"
#include "expr/function/calculator.h"
#include "expr/predicate/callback.h"

#include <assert.h>
#include <stdlib.h>

/* A leaf's answer, 0 or 1, for each entry of a dictionary. */
typedef struct entry_answers {
    const column_test *test;
    dictionary *source;
    buffer answers;
    size_t passing;
} entry_answers;

struct evaluator {
    lks_context *context;
    memory_pool *memory;
    calculator *values;
    buffer *bitmaps; /* a stack, two for each level of the filter */
    size_t bitmap_count;
    buffer scratch;
    arena known_memory;
    text_index leaves;    /* by their addresses */
    entry_answers *known; /* by number in `leaves` */
};

lks_status evaluator_new(evaluator **result, lks_context *context, lks_error *error)
{
    *result = calloc(1, sizeof **result);
    TRY_ALLOC(*result, error);
    (*result)->context = context;
    (*result)->memory = context->memory;
    (*result)->leaves.table_memory = &(*result)->known_memory;
    return LKS_OK;
}

static void forget_dictionary(entry_answers *known)
{
    if (known->source)
        shared_release(&known->source->head);
    known->source = NULL;
}

void evaluator_free(evaluator *state)
{
    if (!state)
        return;
    for (size_t i = 0; i < state->bitmap_count; i++)
        buffer_free(&state->bitmaps[i]);
    for (size_t i = 0; i < state->leaves.count; i++) {
        forget_dictionary(&state->known[i]);
        buffer_free(&state->known[i].answers);
    }
    buffer_free(&state->scratch);
    calculator_free(state->values);
    free(state->bitmaps);
    arena_free(&state->known_memory);
    free(state);
}

static lks_status borrow_bitmap(evaluator *state, size_t level, size_t bits, uint8_t **result,
                                lks_error *error)
{
    if (level >= state->bitmap_count) {
        buffer *bitmaps = realloc(state->bitmaps, (level + 4) * sizeof *bitmaps);
        TRY_ALLOC(bitmaps, error);
        memset(bitmaps + state->bitmap_count, 0,
               (level + 4 - state->bitmap_count) * sizeof *bitmaps);
        state->bitmaps = bitmaps;
        state->bitmap_count = level + 4;
    }
    TRY(buffer_reserve(&state->bitmaps[level], state->memory, bitmap_size(bits), 0, error));
    *result = state->bitmaps[level].data;
    return LKS_OK;
}

static lks_status find_answers(evaluator *state, const column_test *test, entry_answers **result,
                               lks_error *error)
{
    lks_str key = {(const char *)&test, sizeof(void *)};
    uint32_t number = text_index_find(&state->leaves, key);
    if (number == TEXT_NOT_FOUND) {
        size_t count = state->leaves.count;
        TRY_PUSH(&state->known_memory, state->known, count, (entry_answers){.test = test}, error);
        TRY(text_index_add(&state->leaves, key, &state->known_memory, &number, error));
    }
    *result = &state->known[number];
    return LKS_OK;
}

/* A set or a pattern on a vector that is not coded. The bits of null rows are unspecified. */
static lks_status test_plain(const column_test *test, const vector *values, size_t count,
                             evaluator *state, uint8_t *matches, lks_error *error)
{
    if (test->kind == TEST_SET) {
        TRY(buffer_reserve(&state->scratch, state->memory, bitmap_size(count), 0, error));
        set_match_rows(&test->set, values, count, state->scratch.data, matches);
        return LKS_OK;
    }
    TRY(pattern_match_rows(&test->like, values, count, &state->scratch, matches, error));
    if (test->negated)
        bitmap_invert(matches, count);
    return LKS_OK;
}

static lks_status test_entries(entry_answers *known, dictionary *source, evaluator *state,
                               size_t level, lks_error *error)
{
    assert(!source->entries.dictionary);
    const vector *entries = &source->entries;
    uint8_t *passed;
    forget_dictionary(known);
    TRY(borrow_bitmap(state, level, entries->length, &passed, error));
    TRY(test_plain(known->test, entries, entries->length, state, passed, error));
    TRY(buffer_reserve(&known->answers, state->memory, entries->length, 0, error));
    bitmap_to_bytes(known->answers.data, passed, 0, entries->length);
    known->passing = entries->kernels->count_bits(passed, 0, entries->length);
    shared_retain(&source->head);
    known->source = source;
    return LKS_OK;
}

static lks_status test_coded(const column_test *test, const vector *values, size_t count,
                             evaluator *state, size_t level, uint8_t *matches, lks_error *error)
{
    entry_answers *known;
    TRY(find_answers(state, test, &known, error));
    if (known->source != values->dictionary)
        TRY(test_entries(known, values->dictionary, state, level, error));
    if (known->passing == 0 || known->passing == values->dictionary->entries.length)
        memset(matches, known->passing ? UINT8_MAX : 0, bitmap_size(count));
    else
        values->kernels->look_up(matches, known->answers.data, values->dictionary->entries.length,
                                 vector_codes(values), count);
    return LKS_OK;
}

static void settle_nulls(const vector *values, bool matches_null, size_t count, uint8_t *matches)
{
    if (values->null_count == 0)
        return;
    uint64_t answer = matches_null ? UINT64_MAX : 0;
    for (size_t at = 0; at < bitmap_size(count); at += 8) {
        uint64_t valid = load_u64(values->validity.data + at);
        store_u64(matches + at, (load_u64(matches + at) & valid) | (answer & ~valid));
    }
}

static lks_status test_leaf(const column_test *test, const vector *const *by_slot, size_t count,
                            evaluator *state, size_t level, uint8_t *matches, lks_error *error)
{
    if (test->kind == TEST_CALLBACK)
        return callback_test_rows(test, by_slot, count, matches, error);
    for (size_t i = 0; i < test->column_count; i++) {
        if (by_slot[test->slots[i]]->null_count == by_slot[test->slots[i]]->length) {
            memset(matches, test->matches_null ? UINT8_MAX : 0, bitmap_size(count));
            return LKS_OK;
        }
    }
    const vector *values = by_slot[test->slots[0]];
    if (test->kind == TEST_PAIR)
        pair_match_rows(&test->pair, values, by_slot[test->slots[1]], count, matches);
    else if (values->dictionary)
        TRY(test_coded(test, values, count, state, level, matches, error));
    else
        TRY(test_plain(test, values, count, state, matches, error));
    for (size_t i = 0; i < test->column_count; i++)
        settle_nulls(by_slot[test->slots[i]], test->matches_null, count, matches);
    return LKS_OK;
}

static bool all_bits_are(const uint8_t *bitmap, size_t count, bool bit)
{
    for (size_t first = 0; first < count; first += 64) {
        if ((load_u64(bitmap + first / 8) ^ (bit ? UINT64_MAX : 0)) & low_bits(count - first))
            return false;
    }
    return true;
}

static lks_status test_computed(const column_test *test, const vector *const *by_slot, size_t count,
                                evaluator *state, const uint8_t *needed, uint8_t *matches,
                                lks_error *error)
{
    if (!state->values)
        TRY(calculator_new(&state->values, state->context, error));
    calculator_start(state->values, by_slot, count);
    return calculate_matches(state->values, test->computed, needed, !test->negated,
                             test->matches_null, matches, error);
}

/* Only the rows in `needed`, which is NULL for all, get an answer or raise an error. */
static lks_status test_node(const predicate *filter, const vector *const *by_slot, size_t count,
                            evaluator *state, size_t level, const uint8_t *needed, uint8_t *matches,
                            lks_error *error)
{
    if (filter->kind == PREDICATE_TEST && filter->is_computed)
        return test_computed(filter->test, by_slot, count, state, needed, matches, error);
    if (filter->kind == PREDICATE_TEST)
        return test_leaf(filter->test, by_slot, count, state, level, matches, error);
    if (filter->kind == PREDICATE_UNKNOWN)
        return FAIL(error, LKS_ERROR_QUERY, "the filter names a column that the table lacks");
    if (filter->child_count == 0) {
        memset(matches, filter->kind == PREDICATE_TRUE ? UINT8_MAX : 0, bitmap_size(count));
        return LKS_OK;
    }
    bool any = filter->kind == PREDICATE_OR;
    uint8_t *part;
    TRY(borrow_bitmap(state, level, count, &part, error));
    TRY(test_node(filter->children[0], by_slot, count, state, level + 2, needed, matches, error));
    for (size_t i = 1; i < filter->child_count && !all_bits_are(matches, count, any); i++) {
        uint8_t *undecided = NULL;
        if (filter->children[i]->is_computed) {
            TRY(borrow_bitmap(state, level + 1, count, &undecided, error));
            memcpy(undecided, matches, bitmap_size(count));
            if (any)
                bitmap_invert(undecided, count);
            if (needed)
                bitmap_and(undecided, needed, count);
        }
        TRY(test_node(filter->children[i], by_slot, count, state, level + 2, undecided, part,
                      error));
        (any ? bitmap_or : bitmap_and)(matches, part, count);
    }
    return LKS_OK;
}

lks_status predicate_test_rows(const predicate *filter, const vector *const *by_slot,
                               size_t row_count, evaluator *state, uint8_t *matches,
                               lks_error *error)
{
    return row_count ? test_node(filter, by_slot, row_count, state, 0, NULL, matches, error)
                     : LKS_OK;
}
