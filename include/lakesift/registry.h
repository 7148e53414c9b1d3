/* A registry decides the column type that a C type is written as, and the C type that a column is
 * read as when the caller names none. Mappings, the DataSet and single columns all ask it, and NULL
 * stands for the built-in choices. Set one up first; it may then be used from many threads. It and
 * the types given to it must outlive what uses them. */
#ifndef LAKESIFT_REGISTRY_H
#define LAKESIFT_REGISTRY_H

#include "lakesift/types.h"

typedef struct lks_registry lks_registry;

/* What the new registry does not decide, `parent` does, which may be NULL: so one reader or writer
 * can override a registry that many share. Within a registry, later choices win. */
LKS_API lks_status lks_registry_open(lks_registry **registry, const lks_registry *parent,
                                     lks_error *error);
LKS_API void lks_registry_close(lks_registry *registry); /* accepts NULL */

/* Writes `type` as `stored`, except in members whose flags give a column type. */
LKS_API lks_status lks_registry_write_as(lks_registry *registry, const lks_c_type *type,
                                         lks_column_type stored, lks_error *error);

/* Reads columns of the type `id` as `type`; nullable ones as its optional form. */
LKS_API lks_status lks_registry_read_as(lks_registry *registry, lks_type_id id,
                                        const lks_c_type *type, lks_error *error);

/* Returns the C type for a column or a part of one, or NULL to leave the choice to others. `path`
 * is dotted, such as `address.city` or `prices.element`. */
typedef const lks_c_type *(*lks_type_chooser)(void *argument, const lks_field *column,
                                              const char *path);

LKS_API lks_status lks_registry_read_by(lks_registry *registry, lks_type_chooser choose,
                                        void *argument, lks_error *error);

/* Uses `type`, with its converters and their argument, wherever a type of its name appears. */
LKS_API lks_status lks_registry_replace(lks_registry *registry, const lks_c_type *type,
                                        lks_error *error);

#endif
