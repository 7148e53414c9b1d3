/* Lossless conversion between types that are not nested. */
#ifndef LKS_COLUMN_CAST_H
#define LKS_COLUMN_CAST_H

#include "column/vector.h"

/* Whether a column stored as `from` can be read as `to`, provided that each value fits. */
bool cast_is_possible(const field *from, const field *to);

/* Converts exactly, or returns false. Order is preserved, so bounds convert too. */
bool value_cast(const value *scalar, const field *from, const field *to, value *result);

/* Appends all of `from`, which is not coded, converted to the type of `values`. A value that does
 * not fit is LKS_ERROR_SCHEMA. */
lks_status vector_append_cast(vector *values, const vector *from, lks_error *error);

/* Of a date, time, timestamp or duration. */
int64_t cast_nanos_per_unit(const field *column);

#endif
