/* The input is a deletion vector's cardinality in four bytes, then its bitmaps. */
#include "table/listed/roaring.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4)
        return 0;
    arena memory = {0};
    row_ranges rows = {0};
    uint64_t cardinality = load_u32(data), count = 0;
    if (roaring_decode((lks_bytes){data + 4, size - 4}, cardinality, &memory, &rows, NULL) ==
        LKS_OK) {
        for (size_t i = 0; i < rows.count; i++) {
            const row_range *range = &rows.items[i];
            if (range->begin >= range->end || (i > 0 && range->begin <= range[-1].end))
                abort();
            count += range->end - range->begin;
        }
        if (count != cardinality)
            abort();
    }
    arena_free(&memory);
    return 0;
}
