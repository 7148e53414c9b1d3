/* Between values as Parquet stores them and as vectors hold them. */
#ifndef LKS_PARQUET_STORED_VALUE_H
#define LKS_PARQUET_STORED_VALUE_H

#include "column/value.h"
#include "parquet/schema.h"

/* Whether the two forms of a fixed-width value are the same bytes. */
bool stored_as_is(const parquet_leaf *leaf);

/* Converts `count` fixed-width values, which have slack. False when one does not fit its type. */
bool stored_convert(const parquet_leaf *leaf, uint8_t *out, const uint8_t *stored, size_t count);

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
