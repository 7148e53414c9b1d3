#include "column/names.h"

#include "base/text_index.h"
#include "text/utf8.h"

#include <utf8proc.h>

enum { LONGEST_SUGGESTED = 64, LISTED_COLUMNS = 8, FEW_COLUMNS = 32 };

/* Reads one character in folded case. A byte that is not UTF-8 stands for itself. */
static int32_t next_folded(const char **text)
{
    uint8_t first = (uint8_t) * *text;
    if (first < 0x80) {
        ++*text;
        return first >= 'A' && first <= 'Z' ? first + ('a' - 'A') : first;
    }
    int32_t character = utf8_take(text);
    return character < 0 ? character : utf8proc_tolower(utf8proc_toupper(character));
}

bool names_match_any_case(const char *a, const char *b)
{
    for (; *a == *b && (uint8_t)(*a - 1) < 0x7f; a++)
        b++;
    while (*a && *b) {
        if (next_folded(&a) != next_folded(&b))
            return false;
    }
    return *a == *b;
}

uint64_t name_hash_any_case(const char *name)
{
    uint64_t hash = 0;
    while (*name)
        hash = (hash ^ (uint32_t)next_folded(&name)) * 0x100000001b3U;
    return hash;
}

static lks_status find_child(child_index *index, const char *name, const field **child,
                             lks_error *error)
{
    const field *parent = index->parent;
    child_search wanted = {.name = name};
    size_t place = child_index_first(index, wanted);
    wanted.in_any_case = place == NO_CHILD;
    if (wanted.in_any_case)
        place = child_index_first(index, wanted);
    *child = place == NO_CHILD ? NULL : &parent->children[place];
    size_t rival = *child ? child_index_next(index, wanted, place) : NO_CHILD;
    if (rival == NO_CHILD)
        return LKS_OK;
    if (strcmp((*child)->name, parent->children[rival].name) == 0)
        return FAIL(error, LKS_ERROR_QUERY,
                    "several columns are called \"%s\", so that name picks none; select * gives "
                    "them all",
                    (*child)->name);
    return FAIL(error, LKS_ERROR_QUERY, "column \"%s\" could be \"%s\" or \"%s\"; spell it exactly",
                name, (*child)->name, parent->children[rival].name);
}

lks_status field_find_on_path(const field *parent, child_index **index, const char *name,
                              const field **child, lks_error *error)
{
    child_index plain = {.parent = parent};
    child_index *children = *index ? *index : parent->index;
    if (!children || children->parent != parent) /* a copy of a field may have other children */
        children = &plain;
    TRY(find_child(children, name, child, error));
    *index = *child ? child_index_nested(children, (size_t)(*child - parent->children)) : NULL;
    return LKS_OK;
}

lks_status field_find_child(const field *parent, const char *name, const field **child,
                            lks_error *error)
{
    return field_find_on_path(parent, &(child_index *){NULL}, name, child, error);
}

lks_status field_with_index(const field *parent, arena *memory, const field **result,
                            lks_error *error)
{
    field *copy = arena_copy(memory, parent, sizeof *parent);
    TRY_ALLOC(*result = copy, error);
    TRY_ALLOC(copy->index = ARENA_NEW(memory, child_index, 1), error);
    *copy->index = (child_index){.parent = copy, .memory = memory};
    return LKS_OK;
}

typedef struct folded_name {
    int32_t characters[LONGEST_SUGGESTED];
    size_t length;
} folded_name;

static folded_name spell(const char *name)
{
    folded_name result = {0};
    while (*name && result.length < LONGEST_SUGGESTED)
        result.characters[result.length++] = next_folded(&name);
    return result;
}

/* The insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const folded_name *a, const folded_name *b)
{
    uint8_t costs[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    const int32_t *left = a->characters;
    const int32_t *right = b->characters;
    for (size_t i = 0; i <= a->length; i++) {
        for (size_t j = 0; j <= b->length; j++) {
            size_t cost = i + j;
            if (i > 0 && j > 0) {
                size_t changing = costs[i - 1][j - 1] + (size_t)(left[i - 1] != right[j - 1]);
                cost = MIN(changing, MIN(costs[i - 1][j], costs[i][j - 1]) + (size_t)1);
            }
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1])
                cost = MIN(cost, costs[i - 2][j - 2] + (size_t)1);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[a->length][b->length];
}

const char *field_nearest_name(const field *parent, const char *name)
{
    folded_name wanted = spell(name);
    const char *nearest = NULL;
    size_t least = (wanted.length + 3) / 2;
    for (size_t i = 0; i < parent->child_count; i++) {
        const char *candidate = parent->children[i].name;
        folded_name offered = spell(candidate);
        size_t distance = edit_distance(&wanted, &offered);
        if (distance >= MAX(wanted.length, offered.length))
            continue;
        if (wanted.length >= 3 && strstr(candidate, name))
            distance = MIN(distance, 2);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

lks_status fail_unknown_column(const field *parent, const char *name, lks_error *error)
{
    const char *nearest = field_nearest_name(parent, name);
    if (nearest)
        return FAIL(error, LKS_ERROR_QUERY, "no column \"%s\"; did you mean \"%s\"?", name,
                    nearest);
    text_builder known = {0};
    for (size_t i = 0; i < MIN(parent->child_count, (size_t)LISTED_COLUMNS); i++)
        text_format(&known, "%s\"%s\"", i > 0 ? ", " : "; there are ", parent->children[i].name);
    if (parent->child_count > LISTED_COLUMNS)
        text_format(&known, " and %zu more", parent->child_count - LISTED_COLUMNS);
    error_format(error, LKS_ERROR_QUERY, "no column \"%s\"%s", name, text_view(&known));
    text_free(&known);
    return LKS_ERROR_QUERY;
}

static lks_str address_key(const field *const *column)
{
    return (lks_str){(const char *)column, sizeof(void *)};
}

/* Whether the index has every column, under its slot. That fails when out of memory. */
static bool update_index(column_set *columns, arena *memory)
{
    /* A copy of a set that grows in another arena must not change the original's index. */
    if (!columns->index || columns->index->table_memory != memory)
        columns->index =
            arena_copy(memory, &(text_index){.table_memory = memory}, sizeof(text_index));
    if (!columns->index)
        return false;
    for (size_t slot = columns->index->count; slot < columns->count; slot++) {
        const column_ref *column = &columns->items[slot];
        uint32_t number;
        if (text_index_add(columns->index, address_key(&column->path[column->depth - 1]), NULL,
                           &number, NULL) != LKS_OK ||
            number != slot)
            return false;
    }
    return true;
}

size_t column_set_find(column_set *columns, const field *column, arena *memory)
{
    if (columns->count > FEW_COLUMNS && update_index(columns, memory))
        return MIN(text_index_find(columns->index, address_key(&column)), columns->count);
    size_t slot = 0;
    while (slot < columns->count && column_ref_field(&columns->items[slot]) != column)
        slot++;
    return slot;
}

lks_status column_set_add(column_set *columns, column_ref column, arena *memory, size_t *slot,
                          lks_error *error)
{
    *slot = column_set_find(columns, column_ref_field(&column), memory);
    if (*slot < columns->count)
        return LKS_OK;
    column.path = arena_copy(memory, (const void *)column.path, column.depth * sizeof(field *));
    TRY_ALLOC(column.path, error);
    TRY_PUSH(memory, columns->items, columns->count, column, error);
    return LKS_OK;
}
