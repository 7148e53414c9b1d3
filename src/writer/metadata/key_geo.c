/* GeoParquet's `geo`: which columns hold geometries, in which reference system, and their extent.
 */
#include "writer/metadata/column_keys.h"

static const field *find_stored(const column_map *map, const json *name)
{
    const field *column =
        name && name->kind == JSON_STRING ? column_map_find(map, name->text) : NULL;
    return column && column->origin != ORIGIN_PARTITION ? column : NULL;
}

/* A covering gives the paths of the columns that hold each row's box. */
static bool adapt_covering(json *covering, const column_map *map)
{
    for (json *kind = covering ? covering->first : NULL; kind; kind = kind->next) {
        for (json *path = kind->first; path; path = path->next) {
            const field *column = find_stored(map, path->first);
            if (!column)
                return false;
            json_set_string(path->first, column->name);
        }
    }
    return true;
}

static bool adapt_geo(json_editor *editor, json *document, const column_map *map)
{
    json *columns = json_member(document, "columns");
    json_cursor given = json_cursor_over(columns, NULL);
    json *kept = NULL, **end = &kept;
    for (size_t i = 0; i < map->stored->child_count; i++) {
        json *entry = json_cursor_find(&given, column_map_stored_name(map, i));
        if (!entry)
            continue;
        const char *name = map->stored->children[i].name;
        entry = *end = json_edit_copy(editor, entry);
        entry->key = (lks_str){name, strlen(name)};
        end = &entry->next;
        if (editor->failed)
            return false;
        if (!adapt_covering(json_member(entry, "covering"), map))
            json_remove(entry, "covering");
    }
    if (!kept)
        return false;
    columns->first = kept;
    json *primary = json_member(document, "primary_column");
    const field *same = find_stored(map, primary);
    json_set_string(primary, same ? same->name : kept->key.data);
    return true;
}

/* Writers spell out one system in different versions of PROJJSON, so its id decides. */
static bool same_system(const json *a, const json *b)
{
    const json *first = json_get(a, "id"), *second = json_get(b, "id");
    if (first && second)
        return json_is_same(json_get(first, "authority"), json_get(second, "authority")) &&
               json_is_same(json_get(first, "code"), json_get(second, "code"));
    if (!a != !b) /* an absent one is OGC:CRS84, and a null one is unknown */
        return str_is(json_get_string(a ? first : second, "code"), "CRS84");
    return json_is_same(a, b);
}

static bool is_spherical(const json *column)
{
    return str_is(json_get_string(column, "edges"), "spherical");
}

static const char *difference(const json *a, const json *b)
{
    if (!json_is_same(json_get(a, "encoding"), json_get(b, "encoding")))
        return "encodings";
    if (!same_system(json_member(a, "crs"), json_member(b, "crs")) ||
        !json_is_same(json_get(a, "epoch"), json_get(b, "epoch")))
        return "reference systems";
    return is_spherical(a) != is_spherical(b) ? "kinds of edges" : NULL;
}

/* An empty list means that the types are not known. */
static void merge_types(json *types, json *others)
{
    if (!json_first(types) || !json_first(others)) {
        json_set_empty_array(types);
        return;
    }
    for (json *other = others->first, *next; other; other = next) {
        next = other->next;
        json **link = &types->first;
        while (*link && !json_is_same(*link, other))
            link = &(*link)->next;
        if (!*link) {
            *link = other;
            other->next = NULL;
        }
    }
}

static lks_status merge_geo(json *document, json *other, lks_error *error)
{
    static const char *const optional[] = {"orientation", "covering"};
    json *columns = json_member(document, "columns");
    for (json *added = json_member(other, "columns")->first, *next; added; added = next) {
        next = added->next;
        json *known = json_member(columns, added->key.data);
        if (!known) {
            *json_end(columns) = added;
            added->next = NULL;
            continue;
        }
        if (difference(known, added))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "the geometries of \"%s\" have different %s in different files; write "
                        "those files separately",
                        added->key.data, difference(known, added));
        merge_types(json_member(known, "geometry_types"), json_member(added, "geometry_types"));
        for (size_t i = 0; i < COUNT_OF(optional); i++) {
            if (!json_is_same(json_get(known, optional[i]), json_get(added, optional[i])))
                json_remove(known, optional[i]);
        }
    }
    return LKS_OK;
}

static void finish_geo(json *document, const file_facts *facts)
{
    for (json *column = json_member(document, "columns")->first; column; column = column->next) {
        if (!facts->is_whole)
            json_remove(column, "bbox");
        if (facts->all_had_key)
            continue;
        json_set_empty_array(json_member(column, "geometry_types"));
        json_remove(column, "orientation");
        json_remove(column, "covering");
    }
}

const column_key geo_key = {"geo", adapt_geo, merge_geo, finish_geo};
