/* A column's traits are what its values do not show: a logical type that lakesift reads as a
 * plainer one, its field id, its Arrow metadata and layout, and its ordered categories. They are
 * gathered from each file that a query's rows come from, and then given to the writer's plan.
 *
 * Files may disagree. Where the plain type is true of all of them, the column gets that, with a
 * warning. Where a trait says what the values mean, the write is refused. */
#ifndef LKS_WRITER_TRAITS_H
#define LKS_WRITER_TRAITS_H

#include "base/monitor.h"
#include "parquet/arrow_metadata.h"
#include "parquet/schema.h"
#include "parquet/write/categories.h"

/* A tree in the shape of the writer's schema. */
typedef struct column_traits {
    const char *file; /* the first that has the column, or NULL */
    const annotation *annotation;
    bool is_json; /* which a query does not say of strings that it gives as a dictionary */
    bool has_id;
    int32_t id;
    arrow_description arrow;             /* a value that is NULL is one that files disagree on */
    category_list *categories;           /* the ordered ones of all the files */
    category_list *unordered_categories; /* those of the first file that has some */
    type_id declared_index; /* of the ordered dictionary that is written, or else TYPE_NULL */
    struct column_traits *children;
    size_t child_count;
} column_traits;

lks_status traits_init(column_traits *traits, const field *column, arena *memory, lks_error *error);
void traits_free(column_traits *traits);

static inline bool index_type_holds(type_id type, size_t entry_count)
{
    size_t bits = 8 * field_width(&(field){.type = type}) - type_is_signed(type);
    return bits >= 32 || entry_count <= (size_t)1 << bits;
}

/* One field as one file has it. */
typedef struct traits_source {
    const char *file;
    const parquet_node *node;
    const arrow_description *arrow;
    bool keeps_id; /* false for a second copy of a column, as ids must be distinct */
    monitor *watch;
} traits_source;

/* Whether the field has a type that gives its values a meaning of their own. */
bool traits_are_opaque(const column_traits *traits);
bool traits_source_is_opaque(const traits_source *source);

/* Takes in the traits of that field alone, and not of its children. */
lks_status traits_add(column_traits *traits, const traits_source *source, arena *memory,
                      lks_error *error);

/* Makes one of a column's lists of categories, unless it has been made. */
lks_status traits_need_categories(category_list **list, memory_pool *pool, arena *memory,
                                  lks_error *error);

/* For a column that goes into folders' names, which hold only its values. */
void traits_warn_of_partition(const column_traits *traits, const char *name, monitor *watch);

/* Fails if the categories have outgrown the index type that the footers declare. */
lks_status traits_check_index(const column_traits *traits, lks_error *error);

/* Changes the plan to write the traits, and gives the layout for its footers to declare. `given` is
 * that of the writer's schema, whose own ids and metadata win. */
lks_status traits_apply(column_traits *traits, write_plan *plan, const arrow_layout *given,
                        arena *memory, const arrow_layout **declared, lks_error *error);

/* For a plan that can no longer change: fails if it would lose a logical type or a category. */
lks_status traits_check_applied(const column_traits *traits, const field *stored, lks_error *error);

/* Takes in the ordered dictionaries of a checked array of `column`. */
lks_status traits_add_dictionaries(column_traits *traits, const field *column,
                                   const arrow_layout *layout, const struct ArrowArray *array,
                                   lks_context *context, lks_error *error);

#endif
