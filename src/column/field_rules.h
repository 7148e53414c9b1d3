/* What a table that matches columns by field id says of files that lack an id: the names under
 * which the field may be stored, and the value that it has where it is not stored at all. */
#ifndef LKS_COLUMN_FIELD_RULES_H
#define LKS_COLUMN_FIELD_RULES_H

#include "column/vector.h"

/* A value of any type. A struct has an item for each field, a list one for each element, and a map
 * one for each entry. A zeroed one is null. */
typedef struct nested_value {
    bool is_valid;
    value scalar;
    struct nested_value *items;
    size_t count;
} nested_value;

typedef struct field_rule {
    int32_t id;
    const char **names; /* of a stored field that has no id */
    size_t name_count;
    nested_value initial;
} field_rule;

typedef struct field_rules {
    field_rule *items; /* in order of id */
    size_t count;
    bool maps_names;                     /* so a file need have no ids */
    const struct field_rules *inherited; /* optional: for the ids that `items` lacks */
} field_rules;

/* Fields that have one value throughout a file, whether or not it stores them. */
typedef struct field_constants {
    size_t count;
    struct field_constant {
        int32_t id;
        value scalar;
    } items[];
} field_constants;

/* Empty, with room for `capacity`; or NULL. */
static inline field_constants *field_constants_new(size_t capacity, arena *memory)
{
    return arena_array(memory, 1,
                       sizeof(field_constants) + capacity * sizeof(struct field_constant));
}

void field_rules_sort(field_rules *rules);

/* Never NULL: a field without a rule, or a table without any, gets an empty one. */
const field_rule *field_rule_of(const field_rules *rules, const field *column);

/* The field of that id in `parent`, or in the structs below it; or NULL. */
const field *field_find_by_id(const field *parent, int32_t id);

/* Gives `rules` the file's constants for the fields within `column`, in place of their defaults.
 * A struct that the file lacks then holds them, and so is null only if they all are. */
lks_status field_rules_add_constants(field_rules *rules, const field *column,
                                     const field_constants *constants, arena *memory,
                                     lks_error *error);

/* Appends `count` rows: `constant` where `parent`, from its row `first`, is valid, and otherwise
 * null. Without a parent, every row gets it. */
lks_status vector_append_nested(vector *values, const nested_value *constant, size_t count,
                                const vector *parent, size_t first, lks_error *error);

#endif
