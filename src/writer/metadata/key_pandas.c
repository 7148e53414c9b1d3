/* The `pandas` key: each column's dtype and label, and the index. That is a list of columns' names,
 * or a range, which is not stored and so labels the rows by their places. */
#include "writer/metadata/column_keys.h"

#include "column/child_index.h"

static bool is_index(const json *document, const char *name)
{
    for (const json *level = json_first(json_get(document, "index_columns")); name && level;
         level = level->next) {
        if (level->kind == JSON_STRING && str_is(level->text, name))
            return true;
    }
    return false;
}

static void adapt_index(json *levels, const column_map *map)
{
    for (json **link = &levels->first; *link;) {
        bool is_stored = (*link)->kind == JSON_STRING;
        const field *column = is_stored ? column_map_find(map, (*link)->text) : NULL;
        if (column)
            json_set_string(*link, column->name);
        if (is_stored && !column)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

/* Otherwise pandas parses the columns' names, as numbers, dates or tuples. */
static bool labels_are_text(const json *document)
{
    const json *level = json_first(json_get(document, "column_indexes"));
    return level && !level->next && str_is(json_get_string(level, "pandas_type"), "unicode");
}

static bool adapt_pandas(json_editor *editor, json *document, const column_map *map)
{
    json *columns = json_member(document, "columns");
    json *levels = json_member(document, "index_columns");
    if (!json_first(columns) || columns->kind != JSON_ARRAY || !levels)
        return false;
    json_cursor given =
        json_cursor_over(columns, json_get(columns->first, "field_name") ? "field_name" : "name");
    json *kept = NULL, **end = &kept;
    bool has_new_names = false;
    for (size_t i = 0; i < map->stored->child_count; i++) {
        const field *column = &map->stored->children[i];
        json *entry = json_cursor_find(&given, map->names[i]);
        bool is_renamed = !entry || strcmp(column->name, map->names[i]) != 0;
        has_new_names |= is_renamed;
        /* Readers guess a partition column's type from its folders, and it may not suit the dtype.
         */
        if (!entry || (column->origin == ORIGIN_PARTITION && !is_index(document, map->names[i])))
            continue;
        entry = *end = json_edit_copy(editor, entry);
        end = &entry->next;
        if (editor->failed)
            return false;
        if (is_renamed) {
            json_set_string(json_member(entry, "name"), column->name);
            json_set_string(json_member(entry, "field_name"), column->name);
        }
    }
    columns->first = kept;
    adapt_index(levels, map);
    if (has_new_names && !labels_are_text(document))
        json_set_empty_array(json_member(document, "column_indexes"));
    return kept != NULL;
}

/* Such as Int64, which holds the values of int64 too, and nulls without rounding the others. */
static bool is_nullable_dtype(const json *column)
{
    lks_str dtype = json_get_string(column, "numpy_type");
    return str_starts_with(dtype, "Int") || str_starts_with(dtype, "UInt") ||
           str_starts_with(dtype, "Float") || str_is(dtype, "boolean");
}

static lks_status merge_pandas(json *document, json *other, lks_error *error)
{
    (void)error;
    static const char *const lists[] = {"index_columns", "column_indexes"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!json_is_same(json_get(document, lists[i]), json_get(other, lists[i])))
            json_set_empty_array(json_member(document, lists[i]));
    }
    json *columns = json_member(document, "columns"), **end = json_end(columns);
    json_cursor known = json_cursor_over(columns, "field_name");
    for (json *added = json_member(other, "columns")->first, *next; added; added = next) {
        next = added->next;
        const char *name = json_get_string(added, "field_name").data;
        json *same = json_cursor_find(&known, name);
        if (same && is_nullable_dtype(added)) {
            same->first = added->first;
        } else if (!same && name) {
            *end = added;
            added->next = NULL;
            end = &added->next;
        }
    }
    return LKS_OK;
}

static bool range_has_length(const json *range, uint64_t length)
{
    int64_t start, stop, step;
    if (!json_to_integer(json_get(range, "start"), &start) ||
        !json_to_integer(json_get(range, "stop"), &stop) ||
        !json_to_integer(json_get(range, "step"), &step) || step == 0)
        return false;
    int128 count = ((int128)stop - start + step - (step > 0 ? 1 : -1)) / step;
    return (uint64_t)MAX(count, 0) == length;
}

/* The place among `columns` of the one that `entry` calls categorical, or NO_CHILD. */
static size_t find_categorical(child_index *columns, const json *entry)
{
    const char *name = json_get_string(entry, "field_name").data;
    name = name ? name : json_get_string(entry, "name").data;
    return name && str_is(json_get_string(entry, "pandas_type"), "categorical")
               ? child_index_first(columns, (child_search){.name = name})
               : NO_CHILD;
}

static bool is_ordered(const json *entry)
{
    const json *flag = json_get(json_get(entry, "metadata"), "ordered");
    return flag && flag->kind == JSON_BOOL && str_is(flag->text, "true");
}

lks_status pandas_describe_categories(lks_bytes text, const field *root, bool declares_them,
                                      arrow_description *columns, lks_error *error)
{
    json_editor editor = {0};
    const json *document = text.size > 0 ? json_edit_parse(&editor, text) : NULL;
    bool failed = editor.failed;
    child_index index = {.parent = root, .memory = &editor.memory};
    const json *entry = failed ? NULL : json_first(json_get(document, "columns"));
    for (; entry; entry = entry->next) {
        size_t place = find_categorical(&index, entry);
        if (place == NO_CHILD)
            continue;
        columns[place].is_categorical = true;
        if (declares_them && type_is_variable(root->children[place].type)) {
            columns[place].index_type = TYPE_INT32;
            columns[place].is_ordered = is_ordered(entry);
        }
    }
    json_edit_free(&editor);
    return failed ? FAIL_MEMORY(error) : LKS_OK;
}

/* fastparquet reads the codes of a categorical in every row group by the last one's dictionary, and
 * takes that for its order. Only ordered categories are sure to have one dictionary throughout.
 * Arrow readers go by `ARROW:schema` instead. */
static void drop_false_categoricals(json *document, const file_facts *facts)
{
    arena scratch = {0};
    child_index index = {.parent = facts->stored, .memory = &scratch};
    for (json *entry = json_member(document, "columns")->first; entry; entry = entry->next) {
        size_t place = find_categorical(&index, entry);
        if (place == NO_CHILD || (facts->has_one_group && !is_ordered(entry)) ||
            (facts->traits && facts->traits->children[place].declared_index != TYPE_NULL))
            continue;
        json_set_string(json_member(entry, "pandas_type"), "object");
        json_set_string(json_member(entry, "numpy_type"), "object");
    }
    arena_free(&scratch);
}

static void finish_pandas(json *document, const file_facts *facts)
{
    drop_false_categoricals(document, facts);
    json *levels = json_member(document, "index_columns");
    bool holds = facts->all_had_key;
    for (const json *level = json_first(levels); level; level = level->next)
        holds &= level->kind == JSON_STRING ||
                 (facts->is_in_order && range_has_length(level, facts->row_count));
    if (!holds)
        json_set_empty_array(levels);
    /* An index may have no name, but a column that no longer is one needs a label. */
    for (json *column = json_member(document, "columns")->first; column; column = column->next) {
        lks_str name = json_get_string(column, "field_name");
        if (str_starts_with(name, "__index_level_") && !json_get(column, "name") &&
            !is_index(document, name.data)) {
            json_set_string(json_member(column, "name"), name.data);
            if (!labels_are_text(document))
                json_set_empty_array(json_member(document, "column_indexes"));
        }
    }
}

const column_key pandas_key = {"pandas", adapt_pandas, merge_pandas, finish_pandas};
