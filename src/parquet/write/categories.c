#include "parquet/write/categories.h"

#include "base/bytes.h"

static const leaf_plan byte_arrays = {.physical = PHYSICAL_BYTE_ARRAY,
                                      .order = SORT_BYTES,
                                      .tries_dictionary = true,
                                      .needs_dictionary = true};

void category_list_init(category_list *list, memory_pool *memory)
{
    mutex_init(&list->lock);
    list->entries = leaf_values_new(&byte_arrays, memory);
}

void category_list_free(category_list *list)
{
    leaf_values_free(&list->entries);
    mutex_destroy(&list->lock);
}

static lks_status fail_too_large(lks_error *error)
{
    return FAIL(error, LKS_ERROR_LIMIT, "its ordered categories do not fit a dictionary page");
}

static lks_status add_entry(leaf_values *to, lks_bytes entry, lks_error *error)
{
    if (to->bytes.size + entry.size > GIB)
        return fail_too_large(error);
    TRY(sink_reserve(&to->bytes, entry.size + 1, error));
    if (to->count++ == 0)
        sink_add(&to->offsets, &(uint32_t){0}, 4);
    sink_add(&to->bytes, entry.data, entry.size);
    sink_add(&to->offsets, &(uint32_t){(uint32_t)to->bytes.size}, 4);
    return sink_check(&to->offsets, error);
}

static lks_status add_entries(leaf_values *to, const leaf_values *from, size_t first, size_t end,
                              lks_error *error)
{
    for (size_t i = first; i < end; i++)
        TRY(add_entry(to, leaf_value_at(from, i), error));
    return LKS_OK;
}

/* Numbers `others` by their places in `known`, and those that it lacks from `known->count` on, as
 * they first appear. The numbers are in `found->codes`, after those of `known` itself. */
static lks_status find_places(coded_values *found, const leaf_values *known,
                              const leaf_values *others, lks_error *error)
{
    leaf_values both = leaf_values_new(&byte_arrays, known->bytes.memory);
    lks_status status = add_entries(&both, known, 0, known->count, error);
    if (status == LKS_OK)
        status = add_entries(&both, others, 0, others->count, error);
    if (status == LKS_OK)
        status = dictionary_build(found, &both, &(extremes){0}, both.count, error);
    leaf_values_free(&both);
    return status == LKS_OK && found->entries.count == 0 ? fail_too_large(error) : status;
}

static lks_status fail_order(const leaf_values *known, size_t first, size_t second,
                             lks_error *error)
{
    lks_bytes a = leaf_value_at(known, first), b = leaf_value_at(known, second);
    return FAIL(error, LKS_ERROR_SCHEMA,
                "its ordered categories have \"%.*s\" both before and after \"%.*s\"; give all "
                "rows the same categories",
                (int)MIN(a.size, 60), a.data, (int)MIN(b.size, 60), b.data);
}

/* Each new entry goes just before the next known one among `others`, or else at the end. */
static lks_status interleave(leaf_values *merged, const leaf_values *known,
                             const leaf_values *others, const uint32_t *places, lks_error *error)
{
    size_t next_known = 0, next_new = known->count, waiting = 0;
    for (size_t i = 0; i <= others->count; i++) {
        size_t place = i < others->count ? places[i] : known->count;
        if (i < others->count && place >= known->count)
            continue;
        if (place < next_known)
            return fail_order(known, place, next_known, error);
        TRY(add_entries(merged, known, next_known, place, error));
        for (next_known = place; waiting < i; waiting++) {
            if (places[waiting] == next_new) {
                TRY(add_entry(merged, leaf_value_at(others, waiting), error));
                next_new++;
            }
        }
    }
    return LKS_OK;
}

static bool same_entries(const leaf_values *a, const leaf_values *b)
{
    return a->count == b->count && bytes_equal(sink_view(&a->offsets), sink_view(&b->offsets)) &&
           bytes_equal(sink_view(&a->bytes), sink_view(&b->bytes));
}

static lks_status merge_entries(leaf_values *known, const leaf_values *others, lks_error *error)
{
    if (others->count == 0 || same_entries(known, others))
        return LKS_OK;
    coded_values found = {0};
    leaf_values merged = leaf_values_new(&byte_arrays, known->bytes.memory);
    lks_status status = find_places(&found, known, others, error);
    if (status == LKS_OK)
        status = interleave(&merged, known, others,
                            (const uint32_t *)found.codes.data + known->count, error);
    coded_values_free(&found);
    leaf_values_free(status == LKS_OK ? known : &merged);
    if (status == LKS_OK)
        *known = merged;
    return status;
}

lks_status category_list_merge(category_list *list, const category_list *other, lks_error *error)
{
    mutex_lock(&list->lock);
    lks_status status = merge_entries(&list->entries, &other->entries, error);
    mutex_unlock(&list->lock);
    return status;
}

/* A dictionary may hold an entry twice, and its first place counts. */
static lks_status distinct_entries(coded_values *distinct, const vector *entries, lks_error *error)
{
    leaf_values all = leaf_values_new(&byte_arrays, entries->memory);
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < entries->length; i++) {
        if (vector_is_valid(entries, i))
            status = add_entry(&all, vector_bytes_at(entries, i), error);
    }
    if (status == LKS_OK)
        status = dictionary_build(distinct, &all, &(extremes){0}, all.count, error);
    if (status == LKS_OK && all.count > 0 && distinct->entries.count == 0)
        status = fail_too_large(error);
    leaf_values_free(&all);
    return status;
}

lks_status category_list_add(category_list *list, const vector *entries, lks_error *error)
{
    coded_values distinct = {0};
    lks_status status = distinct_entries(&distinct, entries, error);
    if (status == LKS_OK)
        status = category_list_merge(list, &(category_list){.entries = distinct.entries}, error);
    coded_values_free(&distinct);
    return status;
}

static lks_status renumber(coded_values *coded, size_t value_count, const leaf_values *known,
                           const uint32_t *places, lks_error *error)
{
    for (size_t i = 0; i < coded->entries.count; i++) {
        lks_bytes entry = leaf_value_at(&coded->entries, i);
        if (places[i] >= known->count)
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "\"%.*s\" is not among its ordered categories; give all rows the same "
                        "categories",
                        (int)MIN(entry.size, 60), entry.data);
    }
    uint32_t *codes = (uint32_t *)coded->codes.data;
    for (size_t i = 0; i < value_count; i++)
        codes[i] = places[codes[i]];
    return LKS_OK;
}

lks_status category_list_recode(category_list *list, coded_values *coded, size_t value_count,
                                lks_error *error)
{
    if (coded->entries.count == 0 && list->is_optional)
        return LKS_OK;
    if (value_count > 0 && coded->entries.count == 0)
        return fail_too_large(error);
    const leaf_values *known = &list->entries;
    coded_values found = {0};
    mutex_lock(&list->lock);
    lks_status status = value_count > 0
                            ? find_places(&found, known, &coded->entries, error)
                            : buffer_reserve(&coded->codes, known->bytes.memory, 4, 0, error);
    if (status == LKS_OK && value_count > 0)
        status = renumber(coded, value_count, known,
                          (const uint32_t *)found.codes.data + known->count, error);
    if (status == LKS_OK) {
        leaf_values_free(&coded->entries);
        status = add_entries(&coded->entries, known, 0, known->count, error);
    }
    mutex_unlock(&list->lock);
    coded_values_free(&found);
    return status == LKS_ERROR_SCHEMA && list->is_optional ? LKS_OK : status;
}
