/* Footer keys whose JSON describes the columns one by one. Readers believe them over the schema, so
 * they are rewritten to fit the files that are written. */
#ifndef LKS_WRITER_COLUMN_KEYS_H
#define LKS_WRITER_COLUMN_KEYS_H

#include "writer/metadata/json_edit.h"
#include "writer/metadata/traits.h"

/* How a writer's columns relate to those of one source: a file, or the caller's Arrow schema. */
typedef struct column_map {
    const field *stored; /* the writer's, with its partition columns */
    const char **names;  /* for each: its name in the source, or NULL unless it is unchanged */
    bool is_identity;    /* the files get just the source's columns, named and ordered as there */
} column_map;

/* What is known of the rows of a file that is being finished. */
typedef struct file_facts {
    uint64_t row_count; /* if it is whole */
    bool is_whole;      /* it has all the rows of the only source */
    bool is_in_order;   /* and in their order */
    bool all_had_key;   /* every source had the key */
    bool has_one_group;
    const field *stored;
    const column_traits *traits; /* NULL if the schema was not Arrow's */
} file_facts;

typedef struct column_key {
    const char *name;
    /* Makes one source's document describe the writer's columns. False if nothing of it holds. */
    bool (*adapt)(json_editor *editor, json *document, const column_map *map);
    /* Makes an adapted document true of another's rows too, and may take its nodes. If it is NULL,
     * documents that differ are dropped. */
    lks_status (*merge)(json *document, json *other, lks_error *error);
    /* Optional. Removes what was true only of the source's rows as a whole. */
    void (*finish)(json *document, const file_facts *facts);
} column_key;

extern const column_key geo_key, pandas_key, spark_schema_key;

/* Marks the `columns` of `root` that the value of a `pandas` key calls categorical. With
 * `declares_them`, it also makes them dictionaries, ordered as it says. */
lks_status pandas_describe_categories(lks_bytes text, const field *root, bool declares_them,
                                      arrow_description *columns, lks_error *error);

/* The name in the source of a column that the files hold, or NULL. */
static inline const char *column_map_stored_name(const column_map *map, size_t column)
{
    return map->stored->children[column].origin == ORIGIN_PARTITION ? NULL : map->names[column];
}

/* The first of the writer's columns that the source calls `name`, or NULL. */
static inline const field *column_map_find(const column_map *map, lks_str name)
{
    for (size_t i = 0; name.data && i < map->stored->child_count; i++) {
        if (map->names[i] && str_is(name, map->names[i]))
            return &map->stored->children[i];
    }
    return NULL;
}

#endif
