/* Dates and timestamps that are not stored as a vector holds them.
 *
 * INT96 is the nanoseconds of a day and then its Julian day number, which is finer and wider than
 * any one unit of a timestamp.
 *
 * In Spark's *legacy calendar*, a day before 1582-10-15 is counted as the Julian calendar names it:
 * Spark's 0001-01-01 is stored as the day that is 0000-12-30 to everyone else. Converting keeps the
 * name, as Spark does, and keeps the order, so bounds convert too. For a timestamp that is the name
 * in the writer's time zone, under Java's old rules for it, which differ from today's until 1900.
 */
#ifndef LKS_PARQUET_STORED_TIME_H
#define LKS_PARQUET_STORED_TIME_H

#include "parquet/schema.h"

/* stored_convert, for a leaf that is INT96 or in the legacy calendar. */
lks_status stored_times_convert(const parquet_leaf *leaf, const field *target, uint8_t *out,
                                const uint8_t *stored, size_t count, lks_error *error);

/* The value of a leaf in the legacy calendar from which on converting changes nothing. */
int64_t stored_times_agree_from(const parquet_leaf *leaf);

#endif
