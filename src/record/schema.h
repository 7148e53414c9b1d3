/* From C types and public fields to schemas, and back. Results live in the given arena. */
#ifndef LKS_RECORD_SCHEMA_H
#define LKS_RECORD_SCHEMA_H

#include "record/c_type.h"

typedef struct schema_maker {
    const lks_registry *registry;
    arena *memory;
    lks_error *error;
} schema_maker;

/* The public form of a column. It borrows the names. */
lks_status field_describe(const field *column, arena *memory, lks_field *result, lks_error *error);

/* A struct of the given columns. */
lks_status schema_from_fields(const schema_maker *maker, const lks_field *fields, size_t count,
                              field *result);

/* The columns that a mapping, or one of its members, is written as. */
lks_status schema_from_mapping(const schema_maker *maker, const lks_mapping *mapping,
                               field *result);
lks_status field_from_member(const schema_maker *maker, const lks_member *member, field *result);

/* The column type that holds a scalar kind as C does, or is its default where C has no unit. */
lks_column_type column_type_of_kind(lks_c_kind kind);

/* Sets the type of `column`, or fails if the parameters make no sense. */
lks_status field_set_type(field *column, lks_column_type type, lks_error *error);

/* The member that a column is read as, at offset 0. */
lks_status member_for_column(const schema_maker *maker, const field *column, lks_member *result);

/* The struct that rows of `schema` are read as. */
lks_status mapping_for_schema(const schema_maker *maker, const field *schema,
                              const lks_mapping **result);

#endif
