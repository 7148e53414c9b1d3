/* Between values as Parquet stores them and as vectors hold them. */
#ifndef LKS_PARQUET_STORED_VALUE_H
#define LKS_PARQUET_STORED_VALUE_H

#include "column/value.h"
#include "parquet/schema.h"

/* Whether the two forms of a fixed-width value are the same bytes. */
bool stored_as_is(const parquet_leaf *leaf);

/* Whether the leaf's values decode straight into `target`. Besides its own type, INT96 does so into
 * a timestamp of any unit, and text into binary, where it need not be valid. */
bool stored_decodes_as(const parquet_leaf *leaf, const field *target);

/* Converts `count` fixed-width values, which have slack, to such a target. It fails for a value
 * that the target cannot hold exactly. */
lks_status stored_convert(const parquet_leaf *leaf, const field *target, uint8_t *out,
                          const uint8_t *stored, size_t count, lks_error *error);

lks_status stored_fail_too_wide(lks_error *error);

/* A big-endian two's complement number as a little-endian one of `width` bytes, if it fits. */
bool stored_decimal(uint8_t *out, size_t width, lks_bytes stored);

/* One value in the form that statistics have; VALUE_NULL if it is not a valid one. */
value stored_value_read(const parquet_leaf *leaf, lks_bytes stored);

enum { STORED_SCALAR_SIZE = 32 };

/* The plain form of `scalar`, which bloom filters hash, using `room` if need be. False when that
 * form is not known or not the only one. */
bool stored_value_write(const parquet_leaf *leaf, const value *scalar,
                        uint8_t room[STORED_SCALAR_SIZE], lks_bytes *stored);

#endif
