#include "column/child_index.h"

#include "column/names.h"

enum { LINEAR_SEARCHES = 16, FEW_CHILDREN = 16 };

static const char *name_of(const field *child, child_key key)
{
    return key == KEY_STORED_NAME ? field_stored_name(child) : child->name;
}

static size_t *bucket_of(const child_index *index, const char *name, int32_t id)
{
    uint64_t hash = index->key == KEY_ID ? (uint32_t)id : name_hash_any_case(name);
    return &index->buckets[(hash * 0x9e3779b97f4a7c15U) >> 32 & index->bucket_mask];
}

static void build_table(child_index *index)
{
    size_t count = index->parent->child_count;
    size_t bucket_count = FEW_CHILDREN;
    while (bucket_count < count)
        bucket_count *= 2;
    index->buckets = ARENA_NEW(index->memory, size_t, bucket_count + count);
    if (!index->buckets)
        return;
    index->next = index->buckets + bucket_count;
    index->bucket_mask = bucket_count - 1;
    for (size_t i = 0; i < bucket_count; i++)
        index->buckets[i] = NO_CHILD;
    for (size_t place = count; place-- > 0;) {
        const field *child = &index->parent->children[place];
        if (index->key == KEY_ID && !child->has_id)
            continue;
        size_t *bucket = bucket_of(index, name_of(child, index->key), child->id);
        index->next[place] = *bucket;
        *bucket = place;
    }
}

static size_t place_after(const child_index *index, size_t place)
{
    return index->buckets ? index->next[place] : place + 1;
}

ALWAYS_INLINE bool matches(const field *child, child_key key, child_search wanted)
{
    if (key == KEY_ID)
        return child->has_id && child->id == wanted.id;
    const char *name = name_of(child, key);
    return wanted.in_any_case ? names_match_any_case(name, wanted.name)
                              : *name == *wanted.name && strcmp(name, wanted.name) == 0;
}

ALWAYS_INLINE size_t search_by(child_index index, child_key key, child_search wanted, size_t place)
{
    const field *children = index.parent->children;
    for (size_t count = index.parent->child_count; place < count;
         place = place_after(&index, place)) {
        if (matches(&children[place], key, wanted))
            return place;
    }
    return NO_CHILD;
}

static size_t search_from(const child_index *index, child_search wanted, size_t place)
{
    return index->key == KEY_NAME ? search_by(*index, KEY_NAME, wanted, place)
                                  : search_by(*index, index->key, wanted, place);
}

size_t child_index_first(child_index *index, child_search wanted)
{
    if (index->searches++ == LINEAR_SEARCHES && index->memory &&
        index->parent->child_count > FEW_CHILDREN)
        build_table(index);
    return search_from(index, wanted,
                       index->buckets ? *bucket_of(index, wanted.name, wanted.id) : 0);
}

size_t child_index_next(const child_index *index, child_search wanted, size_t match)
{
    return search_from(index, wanted, place_after(index, match));
}

child_index *child_index_nested(child_index *index, size_t place)
{
    if (!index->nested && index->memory && index->searches > LINEAR_SEARCHES)
        index->nested = ARENA_NEW(index->memory, child_index *, index->parent->child_count);
    if (index->nested && !index->nested[place]) {
        child_index fresh = {&index->parent->children[place], index->key, .memory = index->memory};
        index->nested[place] = arena_copy(index->memory, &fresh, sizeof fresh);
    }
    return index->nested ? index->nested[place] : NULL;
}
