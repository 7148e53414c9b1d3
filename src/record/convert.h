/* From wide integers to the public scalar types. */
#ifndef LKS_RECORD_CONVERT_H
#define LKS_RECORD_CONVERT_H

#include "base/util.h"
#include "lakesift/text.h"
#include "lakesift/types.h"

lks_decimal decimal_of(int128 unscaled, int32_t scale);

/* Returns false if the seconds do not fit. */
bool timestamp_of_nanos(int128 nanos, lks_timestamp *moment);

#endif
