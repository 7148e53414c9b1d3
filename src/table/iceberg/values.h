/* Single values, as Iceberg's metadata spells them. */
#ifndef LKS_TABLE_ICEBERG_VALUES_H
#define LKS_TABLE_ICEBERG_VALUES_H

#include "column/field_rules.h"
#include "text/json.h"

/* From the binary form of a bound, which may be of a type that `column` was promoted from. The
 * result borrows the bytes, and is null if they are no such value. */
value value_from_binary(const field *column, lks_bytes bytes);

/* From what an Avro decoder gives for a partition value. Null if it is not of the column's type. */
value value_from_avro(const field *column, const value *stored, bool is_int32);

/* From the JSON form of a default. A struct's fields that it leaves out take their own defaults,
 * from `rules`, which need not be sorted. */
lks_status value_from_json(const field *column, const json *given, const field_rules *rules,
                           arena *memory, nested_value *result, lks_error *error);

/* Adds bytes that are equal exactly when the values are, whatever their types' widths. NaNs are
 * equal, and the two zeros are not. */
void value_add_key(text_builder *key, const value *scalar);

/* The fewest big-endian bytes of a decimal's digits. Returns them, from the end of `bytes`. */
lks_bytes decimal_to_binary(int128 number, uint8_t bytes[16]);

#endif
