/* Printing, as source, the struct that a table's rows are read as. */
#ifndef LKS_RECORD_GENERATE_H
#define LKS_RECORD_GENERATE_H

#include "record/identifiers.h"
#include "record/schema.h"

typedef struct generator {
    text_builder text;
    arena memory;
    const char *name;
    scope types; /* their names, without the struct's name before them */
    lks_error *error;
} generator;

/* A member as the header spells it. */
typedef struct spelling {
    const char *name, *type;
} spelling;

typedef struct language {
    const char *includes;
    /* Adds the definitions that `type` needs, and gives its name, which `hint` may be part of. */
    lks_status (*define_type)(generator *self, const struct language *rules, const lks_c_type *type,
                              const char *hint, const char **name);
    void (*add_struct)(text_builder *text, const lks_c_type *type, const char *name,
                       const spelling *members);
} language;

lks_status generate_header(struct lks_table *table, const language *rules, const char *name,
                           char **text, lks_error *error);

/* Adds a struct, after the definitions that its members need. */
lks_status generate_struct(generator *self, const language *rules, const lks_c_type *type,
                           const char *name);

/* A new name for a type within the struct, from `form` and `hint`. */
lks_status generate_type_name(generator *self, const char *form, const char *hint,
                              const char **name);

/* The type within all optionals and lists. */
const lks_c_type *innermost_type(const lks_c_type *type);

/* The constant of a unit; and of a type that no other flag gives and has no parameter, or NULL. */
const char *unit_constant(lks_time_unit unit);
const char *plain_type_constant(lks_type_id id);

#endif
