/* Dictionary encoding of a whole chunk. It is all or nothing, so that a reader that has looked at
 * the dictionary has seen every value. */
#ifndef LKS_PARQUET_WRITE_DICTIONARY_H
#define LKS_PARQUET_WRITE_DICTIONARY_H

#include "parquet/write/statistics.h"

typedef struct coded_values {
    leaf_values entries; /* distinct; none when a dictionary does not pay */
    size_t most_entries;
    buffer codes; /* a uint32 for each value */
} coded_values;

/* Gives up past `most_entries`, unless a dictionary is demanded. `ends` are those of numeric
 * values, and are not used for others. Free `coded` even when this fails. */
lks_status dictionary_build(coded_values *coded, const leaf_values *values, const extremes *ends,
                            size_t most_entries, lks_error *error);
void coded_values_free(coded_values *coded);

static inline unsigned code_width(size_t entry_count)
{
    return MAX(bits_needed(entry_count - 1), 1);
}

#endif
