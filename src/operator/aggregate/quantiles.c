/* Exact quantiles. Every value is held as an *item*: its word, or for a wider type its row in
 * `held`. A group's items lie in a chain of chunks that grow with it, which are cut from slabs
 * that `extra` lists. At the end each group's are gathered, and the wanted ranks are selected. */
#include "operator/aggregate/accumulator.h"
#include "operator/selection.h"

enum { FIRST_CHUNK_ITEMS = 2, MAX_CHUNK_ITEMS = 2048, MIN_SLAB = 32 << 10, MAX_SLAB = 1 << 20 };

typedef struct chunk {
    const struct chunk *previous; /* is full */
    size_t capacity;
    uint64_t items[];
} chunk;

typedef struct item_chain {
    chunk *last;
    uint32_t used, capacity; /* of the last */
} item_chain;

static item_chain *chains_of(const accumulator *state)
{
    return (item_chain *)state->states.data;
}

static bool items_are_words(const accumulator *state)
{
    enum { WORD_DIGITS = 18 };
    const field *type = state->spec->input->type;
    return type_fits_word(type->type) ||
           (type->type == TYPE_DECIMAL128 && type->precision <= WORD_DIGITS);
}

static lks_status add_slab(accumulator *state, lks_error *error)
{
    memory_pool *memory = state->context->memory;
    buffer slab = {0};
    TRY(buffer_reserve(&state->extra, memory, state->extra_size + sizeof slab, state->extra_size,
                       error));
    TRY(buffer_reserve(&slab, memory, MAX(MIN_SLAB, MIN(MAX_SLAB, state->slab_bytes / 4)), 0,
                       error));
    *(buffer *)(state->extra.data + state->extra_size) = slab;
    state->extra_size += sizeof slab;
    state->slab_bytes += slab.capacity;
    state->slab_used = 0;
    return LKS_OK;
}

static void release_slabs(accumulator *state)
{
    for (; state->extra_size; state->extra_size -= sizeof(buffer))
        buffer_free((buffer *)(state->extra.data + state->extra_size) - 1);
    state->slab_bytes = 0;
}

static const buffer *last_slab(const accumulator *state)
{
    return (const buffer *)(state->extra.data + state->extra_size) - 1;
}

static lks_status add_chunk(accumulator *state, item_chain *chain, lks_error *error)
{
    uint32_t capacity = MAX(FIRST_CHUNK_ITEMS, MIN(MAX_CHUNK_ITEMS, 2 * chain->capacity));
    size_t size = sizeof(chunk) + capacity * sizeof(uint64_t);
    if (state->extra_size == 0 || state->slab_used + size > last_slab(state)->capacity)
        TRY(add_slab(state, error));
    chunk *added = (chunk *)(last_slab(state)->data + state->slab_used);
    state->slab_used += size;
    added->previous = chain->last;
    added->capacity = capacity;
    *chain = (item_chain){added, 0, capacity};
    return LKS_OK;
}

static inline lks_status push_item(accumulator *state, item_chain *chain, uint64_t item,
                                   lks_error *error)
{
    if (UNLIKELY(chain->used == chain->capacity))
        TRY(add_chunk(state, chain, error));
    chain->last->items[chain->used++] = item;
    return LKS_OK;
}

static lks_status push_items(accumulator *state, item_chain *chain, const uint64_t *items,
                             size_t count, lks_error *error)
{
    for (size_t done = 0; done < count;) {
        if (chain->used == chain->capacity)
            TRY(add_chunk(state, chain, error));
        uint32_t taken = (uint32_t)MIN(count - done, chain->capacity - chain->used);
        memcpy(chain->last->items + chain->used, items + done, taken * sizeof *items);
        chain->used += taken;
        done += taken;
    }
    return LKS_OK;
}

/* Gives the items that the next `count` rows of `held` will have. */
static lks_status number_rows(accumulator *state, uint64_t *items, size_t count, lks_error *error)
{
    if (!state->held.field)
        TRY(vector_init(&state->held, state->spec->input->type, state->context, error));
    if (state->held.length + count > UINT32_MAX)
        return FAIL(error, LKS_ERROR_LIMIT, "%s has more than four billion values to hold",
                    state->spec->result->name);
    for (size_t i = 0; i < count; i++)
        items[i] = state->held.length + i;
    return LKS_OK;
}

static lks_status load_items(accumulator *state, const vector *input, size_t first, size_t count,
                             uint64_t *items, lks_error *error)
{
    if (!items_are_words(state)) {
        TRY(number_rows(state, items, count, error));
        return vector_append_range(&state->held, input, first, count, error);
    }
    if (input->field->type != TYPE_DECIMAL128) {
        words_load(items, input, first, count);
        return LKS_OK;
    }
    const uint64_t *halves = (const uint64_t *)input->values.data + 2 * first;
    uint64_t excess = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = halves[2 * i] ^ SIGN_BIT;
        excess |= halves[2 * i + 1] + (halves[2 * i] >> 63);
    }
    return excess ? FAIL(error, LKS_ERROR_OVERFLOW, "%s met a value that does not fit its type, %s",
                         state->spec->result->name, field_type_name(input->field).text)
                  : LKS_OK;
}

static lks_status quantile_add(accumulator *state, const vector *input, const row_block *rows,
                               lks_error *error)
{
    uint64_t items[BLOCK_ROWS];
    item_chain *chains = chains_of(state);
    for (size_t done = 0; done < rows->count; done += BLOCK_ROWS) {
        size_t first = rows->first + done, count = MIN(BLOCK_ROWS, rows->count - done);
        TRY(load_items(state, input, first, count, items, error));
        if (!rows->ids && input->null_count == 0) {
            TRY(push_items(state, &chains[rows->group], items, count, error));
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            if (vector_is_valid(input, first + i))
                TRY(push_item(state, &chains[group_of(rows, i)], items[i], error));
        }
    }
    return LKS_OK;
}

static size_t items_in(const item_chain *chain, const chunk *part)
{
    return part == chain->last ? chain->used : part->capacity;
}

static lks_status push_held_items(accumulator *state, item_chain *chain, const vector *from,
                                  const uint64_t *rows, size_t count, lks_error *error)
{
    uint32_t picks[MAX_CHUNK_ITEMS + BUFFER_SLACK];
    uint64_t items[MAX_CHUNK_ITEMS];
    for (size_t i = 0; i < count; i++)
        picks[i] = (uint32_t)rows[i];
    TRY(number_rows(state, items, count, error));
    TRY(vector_append_picks(&state->held, from, picks, count, error));
    return push_items(state, chain, items, count, error);
}

static lks_status quantile_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                                 const row_block *rows, lks_error *error)
{
    bool are_words = items_are_words(state);
    for (size_t i = 0; i < rows->count; i++) {
        const item_chain *source = &chains_of(from)[picks[i]];
        item_chain *chain = &chains_of(state)[group_of(rows, i)];
        for (const chunk *part = source->last; part; part = part->previous) {
            size_t count = items_in(source, part);
            TRY(are_words ? push_items(state, chain, part->items, count, error)
                          : push_held_items(state, chain, &from->held, part->items, count, error));
        }
    }
    return LKS_OK;
}

/* One group's items, of which that at `settled` is in its sorted place, unless that is `count`. */
typedef struct ranking {
    const accumulator *state;
    buffer items;
    size_t count, settled;
} ranking;

static lks_status gather_items(ranking *group, const item_chain *chain, lks_error *error)
{
    group->count = 0;
    for (const chunk *part = chain->last; part; part = part->previous)
        group->count += items_in(chain, part);
    group->settled = group->count;
    TRY(buffer_reserve(&group->items, group->state->context->memory,
                       group->count * sizeof(uint64_t), 0, error));
    uint64_t *next = (uint64_t *)group->items.data;
    for (const chunk *part = chain->last; part; part = part->previous) {
        memcpy(next, part->items, items_in(chain, part) * sizeof *next);
        next += items_in(chain, part);
    }
    return LKS_OK;
}

static value value_of_rank(ranking *group, size_t rank)
{
    const accumulator *state = group->state;
    const vector *held = items_are_words(state) ? NULL : &state->held;
    uint64_t *items = (uint64_t *)group->items.data;
    size_t after = group->settled + 1;
    if (rank < group->settled)
        select_rank(items, group->settled, rank, held);
    else if (rank >= after)
        select_rank(items + after, group->count - after, rank - after, held);
    group->settled = rank;
    return held ? vector_get(held, items[rank])
                : word_to_value(state->spec->input->type->type, items[rank]);
}

/* The first value that has at least that fraction of all at or before it. */
static value discrete_quantile(ranking *group, double fraction)
{
    /* The product of 0.07 and 100 is a hair above 7. */
    const double shortfall = 1 - 0x1p-51;
    size_t taken = MAX(1, (size_t)ceil(fabs(fraction) * (double)group->count * shortfall));
    return value_of_rank(group, fraction < 0 ? group->count - taken : taken - 1);
}

/* Times are rounded and decimals are cut, as in DuckDB. */
static int128 integer_between(int128 from, int128 to, double share, bool rounds)
{
    const int128 exact = (int128)1 << 53, low = MIN(from, to), high = MAX(from, to);
    bool fits_double = low > -exact && high < exact;
    int128 origin = fits_double ? 0 : from / 2 + to / 2;
    double offset = (double)(from - origin) * (1 - share) + (double)(to - origin) * share;
    bool is_negative = (double)origin + offset < 0;
    int128 whole = (int128)(rounds ? round(offset) : is_negative ? ceil(offset) : floor(offset));
    return origin + MAX(low - origin, MIN(high - origin, whole));
}

static double real_of(value number)
{
    return number.kind == VALUE_REAL ? number.real : (double)number.integer;
}

static value continuous_quantile(ranking *group, double fraction, type_id type)
{
    double place = fabs(fraction) * (double)(group->count - 1), share = place - floor(place);
    size_t rank = fraction < 0 ? group->count - 1 - (size_t)place : (size_t)place;
    value from = value_of_rank(group, rank);
    value to = share == 0 ? from : value_of_rank(group, fraction < 0 ? rank - 1 : rank + 1);
    if (!type_is_float(type)) {
        from.integer = integer_between(from.integer, to.integer, share, !type_is_decimal(type));
        return from;
    }
    double first = real_of(from), second = real_of(to);
    return (value){.kind = VALUE_REAL,
                   .real = first == second ? first : first * (1 - share) + second * share};
}

static lks_status append_quantiles(ranking *group, vector *results, lks_error *error)
{
    const aggregate *spec = group->state->spec;
    vector *values = results->child_count ? results->children : results;
    for (size_t i = 0; i < spec->fraction_count; i++) {
        value result = spec->function == AGGREGATE_QUANTILE_DISC
                           ? discrete_quantile(group, spec->fractions[i])
                           : continuous_quantile(group, spec->fractions[i], values->field->type);
        TRY(vector_append_repeated(values, &result, 1, error));
    }
    if (values == results)
        return LKS_OK;
    if (values->length > VECTOR_MAX_SIZE)
        return FAIL(error, LKS_ERROR_LIMIT, "%s gives more than two billion values",
                    spec->result->name);
    TRY(vector_reserve(results, 1, error));
    vector_offsets(results)[results->length + 1] = (int32_t)values->length;
    return vector_commit(results, 1, NULL, 0, error);
}

static lks_status quantile_finish(accumulator *state, vector *results, lks_error *error)
{
    ranking group = {.state = state};
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < state->group_count; i++) {
        status = gather_items(&group, &chains_of(state)[i], error);
        if (status == LKS_OK)
            status = group.count ? append_quantiles(&group, results, error)
                                 : vector_append_nulls(results, 1, error);
    }
    buffer_free(&group.items);
    return status;
}

const accumulator_kind quantile_kind = {sizeof(item_chain), quantile_add, quantile_merge,
                                        .finish = quantile_finish, .release = release_slabs};
