#include "expr/predicate/pattern.h"

#include "expr/predicate/collation.h"
#include "kernel/compare.h"
#include "text/utf8.h"

static const uint8_t *next_character(bool is_text, const uint8_t *at, const uint8_t *end)
{
    do
        at++;
    while (is_text && at < end && utf8_continues(*at));
    return at;
}

typedef struct compiler {
    pattern *result;
    uint8_t *next; /* where literals go */
    arena *memory;
    lks_error *error;
} compiler;

static pattern_segment *last_segment(const compiler *state)
{
    return &state->result->segments[state->result->count - 1];
}

static lks_status add_segment(compiler *state)
{
    pattern *result = state->result;
    if (result->count < 2 || last_segment(state)->count > 0)
        TRY_PUSH(state->memory, result->segments, result->count, (pattern_segment){0},
                 state->error);
    return LKS_OK;
}

/* Adds the character [at, end), or `_` if that is empty. */
static lks_status add_character(compiler *state, const uint8_t *at, const uint8_t *end)
{
    pattern_segment *segment = last_segment(state);
    if (segment->count == 0 || (at == end && segment->pieces[segment->count - 1].literal.size > 0))
        TRY_PUSH(state->memory, segment->pieces, segment->count,
                 ((pattern_piece){0, {state->next, 0}}), state->error);
    pattern_piece *piece = &segment->pieces[segment->count - 1];
    segment->characters++;
    piece->skip += at == end;
    lks_bytes character = {at, (size_t)(end - at)};
    if (state->result->ignore_case)
        state->next = fold_text(state->next, character);
    else
        state->next = (uint8_t *)memcpy(state->next, at, character.size) + character.size;
    piece->literal.size = (size_t)(state->next - piece->literal.data);
    return LKS_OK;
}

static void choose_needle(pattern *result)
{
    for (size_t i = 1; i + 1 < result->count; i++) {
        for (size_t p = 0; p < result->segments[i].count; p++) {
            if (result->segments[i].pieces[p].literal.size > result->needle.size)
                result->needle = result->segments[i].pieces[p].literal;
        }
    }
}

static lks_status add_next(compiler *state, const pattern_syntax *syntax, const uint8_t **at,
                           const uint8_t *end)
{
    const uint8_t *first = *at;
    lks_bytes escape = syntax->escape;
    bool escaped = escape.size > 0 && (size_t)(end - first) >= escape.size &&
                   memcmp(first, escape.data, escape.size) == 0;
    first += escaped ? escape.size : 0;
    if (first == end)
        return FAIL(state->error, LKS_ERROR_QUERY, "the pattern ends with its escape character");
    bool special = !escaped && !syntax->is_prefix && (*first == '%' || *first == '_');
    *at = next_character(state->result->is_text && !special, first, end);
    if (special && *first == '%')
        return add_segment(state);
    return add_character(state, special ? *at : first, *at);
}

lks_status pattern_compile(pattern *result, lks_bytes text, const pattern_syntax *syntax,
                           arena *memory, lks_error *error)
{
    lks_bytes escape = syntax->escape;
    if (escape.size > 0 &&
        next_character(true, escape.data, escape.data + escape.size) != escape.data + escape.size)
        return FAIL(error, LKS_ERROR_QUERY, "ESCAPE takes one character");
    *result = (pattern){.is_text = syntax->is_text || syntax->ignore_case,
                        .ignore_case = syntax->ignore_case};

    compiler state = {result, ARENA_NEW(memory, uint8_t, 2 * text.size), memory, error};
    TRY_ALLOC(state.next, error);
    TRY(add_segment(&state));
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;)
        TRY(add_next(&state, syntax, &at, end));
    if (syntax->is_prefix)
        TRY(add_segment(&state));
    choose_needle(result);
    return LKS_OK;
}

static bool is_literal(const pattern_segment *segment)
{
    return segment->count == 0 || (segment->count == 1 && segment->pieces[0].skip == 0);
}

pattern_shape pattern_head(const pattern *shape, lks_bytes *head)
{
    const pattern_segment *first = &shape->segments[0];
    *head = first->count > 0 && first->pieces[0].skip == 0 ? first->pieces[0].literal
                                                           : (lks_bytes){(const uint8_t *)"", 0};
    if (!is_literal(first) || shape->count > 2)
        return PATTERN_OTHER;
    if (shape->count == 1)
        return PATTERN_EXACT;
    return shape->segments[1].count == 0 ? PATTERN_PREFIX : PATTERN_OTHER;
}

/* How one value is read. A text that is already in the pattern's case needs no folding. */
typedef struct pattern_matcher {
    const pattern *shape;
    bool folds;
} pattern_matcher;

/* These return the end of what they match at `at`, or NULL. */

static const uint8_t *match_literal(pattern_matcher how, lks_bytes literal, const uint8_t *at,
                                    const uint8_t *end)
{
    if (literal.size == 0)
        return at;
    if (!how.folds)
        return (size_t)(end - at) >= literal.size && *at == *literal.data &&
                       memcmp(at, literal.data, literal.size) == 0
                   ? at + literal.size
                   : NULL;
    for (const uint8_t *literal_end = literal.data + literal.size; literal.data < literal_end;) {
        if (at == end || take_folded(&at, end) != take_folded(&literal.data, literal_end))
            return NULL;
    }
    return at;
}

static const uint8_t *match_segment(pattern_matcher how, const pattern_segment *segment,
                                    const uint8_t *at, const uint8_t *end)
{
    for (size_t i = 0; at && i < segment->count; i++) {
        for (size_t skip = segment->pieces[i].skip; skip > 0; skip--) {
            if (at == end)
                return NULL;
            at = next_character(how.shape->is_text, at, end);
        }
        at = match_literal(how, segment->pieces[i].literal, at, end);
    }
    return at;
}

/* The earliest match leaves the most room for the rest, so no other need be tried. */
static const uint8_t *find_segment(pattern_matcher how, const pattern_segment *segment,
                                   const uint8_t *at, const uint8_t *end)
{
    if (!how.folds && is_literal(segment)) {
        lks_bytes literal = segment->pieces[0].literal;
        at = compare_portable.find(at, end, literal.data, literal.size);
        return at ? at + literal.size : NULL;
    }
    for (; (size_t)(end - at) >= segment->characters;
         at = next_character(how.shape->is_text, at, end)) {
        const uint8_t *after = match_segment(how, segment, at, end);
        if (after)
            return after;
    }
    return NULL;
}

static bool matches_end(pattern_matcher how, const pattern_segment *segment, const uint8_t *at,
                        const uint8_t *end)
{
    const uint8_t *start = end;
    for (size_t i = 0; i < segment->characters; i++) {
        if (start == at)
            return false;
        do
            start--;
        while (how.shape->is_text && start > at && utf8_continues(*start));
    }
    return match_segment(how, segment, start, end) == end;
}

static bool matches_between(pattern_matcher how, const uint8_t *at, const uint8_t *end)
{
    const pattern *shape = how.shape;
    at = match_segment(how, &shape->segments[0], at, end);
    if (shape->count == 1)
        return at == end;
    for (size_t i = 1; at && i + 1 < shape->count; i++)
        at = find_segment(how, &shape->segments[i], at, end);
    return at && matches_end(how, &shape->segments[shape->count - 1], at, end);
}

bool pattern_matches(const pattern *shape, lks_bytes text)
{
    const uint8_t *data = text.size ? text.data : (const uint8_t *)"";
    return matches_between((pattern_matcher){shape, shape->ignore_case}, data, data + text.size);
}

/* One search runs over all the rows' bytes, and only the rows that hold the needle are looked at.
 */
static void search_rows(pattern_matcher how, const vector *values, const uint8_t *bytes,
                        size_t count, uint8_t *matches)
{
    const pattern *shape = how.shape;
    const int32_t *offsets = vector_offsets(values);
    const compare_kernels *kernel = compare_kernels_for(values->kernels->tier);
    bool needle_is_all = shape->count == 3 && shape->segments[0].count == 0 &&
                         is_literal(&shape->segments[1]) && shape->segments[2].count == 0;
    memset(matches, 0, bitmap_size(count));
    for (size_t row = 0; row < count; row++) {
        const uint8_t *found = kernel->find(bytes + offsets[row], bytes + offsets[count],
                                            shape->needle.data, shape->needle.size);
        if (!found)
            return;
        while (bytes + offsets[row + 1] <= found)
            row++;
        const uint8_t *end = bytes + offsets[row + 1];
        if (found + shape->needle.size <= end &&
            (needle_is_all || matches_between(how, bytes + offsets[row], end)))
            matches[row / 8] |= (uint8_t)(1u << row % 8);
    }
}

/* Up to eight bytes that a match must have at one of its ends. */
typedef struct anchor {
    uint64_t bytes, mask;
    size_t size;
} anchor;

static anchor anchor_of(const uint8_t *bytes, size_t size)
{
    anchor result = {.mask = low_bits(8 * size), .size = size};
    if (size > 0)
        memcpy(&result.bytes, bytes, size);
    return result;
}

/* The literals at both ends rule most rows out without a branch. */
static void match_anchored_rows(pattern_matcher how, const vector *values, const uint8_t *bytes,
                                size_t count, uint8_t *matches)
{
    const pattern_segment *last = &how.shape->segments[how.shape->count - 1];
    lks_bytes start;
    pattern_head(how.shape, &start);
    lks_bytes finish = last->count > 0 ? last->pieces[last->count - 1].literal : start;
    size_t tail_size = last->count > 0 ? MIN(finish.size, 8) : 0;
    anchor head = anchor_of(start.data, MIN(start.size, 8));
    anchor tail = anchor_of(finish.data + finish.size - tail_size, tail_size);
    const int32_t *offsets = vector_offsets(values);
    for (size_t first = 0; first < count; first += 64, offsets += 64) {
        uint64_t word = 0;
        for (size_t i = MIN(64, count - first); i-- > 0;) {
            const uint8_t *ending = bytes + MAX((size_t)offsets[i + 1], tail.size) - tail.size;
            word = 2 * word + !(((load_u64(bytes + offsets[i]) & head.mask) ^ head.bytes) |
                                ((load_u64(ending) & tail.mask) ^ tail.bytes));
        }
        for (uint64_t left = word; left; left &= left - 1) {
            int i = __builtin_ctzll(left);
            word ^= (uint64_t)!matches_between(how, bytes + offsets[i], bytes + offsets[i + 1])
                    << i;
        }
        store_u64(matches + first / 8, word);
    }
}

static void match_unfolded(const pattern *shape, const vector *values, const uint8_t *bytes,
                           size_t count, uint8_t *matches)
{
    (shape->needle.size > 0 ? search_rows : match_anchored_rows)((pattern_matcher){shape, false},
                                                                 values, bytes, count, matches);
}

lks_status pattern_match_rows(const pattern *shape, const vector *values, size_t count,
                              buffer *scratch, uint8_t *matches, lks_error *error)
{
    if (!type_is_variable(values->field->type)) {
        FILL_BITS(matches, count,
                  vector_is_valid(values, i) && pattern_matches(shape, vector_get(values, i).bytes))
        return LKS_OK;
    }
    static const uint8_t no_bytes[8];
    size_t size = (size_t)vector_offsets(values)[count];
    const uint8_t *bytes = size ? values->bytes.data : no_bytes;
    if (!shape->ignore_case || size == 0) {
        match_unfolded(shape, values, bytes, count, matches);
        return LKS_OK;
    }
    TRY(buffer_reserve(scratch, values->memory, 2 * size, 0, error));
    fold_ascii(scratch->data, bytes, size);
    bool is_ascii = values->kernels->is_ascii(bytes, size);
    /* Binary may have a character that straddles two rows. */
    bool is_folded =
        is_ascii || (values->field->type == TYPE_STRING && fold_beyond_ascii(scratch->data, size));
    match_unfolded(shape, values, scratch->data, count, matches);
    for (size_t row = 0; row < count && !is_folded; row++) {
        lks_bytes text = vector_bytes_at(values, row);
        if (!values->kernels->is_ascii(text.data, text.size))
            bit_set(matches, row,
                    matches_between((pattern_matcher){shape, false}, scratch->data,
                                    fold_text(scratch->data, text)));
    }
    return LKS_OK;
}
