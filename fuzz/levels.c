/* The input is a width and a step, then levels. Read as bytes or as codes, they must agree. */
#include "parquet/read/hybrid.h"

#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST_STEPS = 40, ROOM = 256 + BUFFER_SLACK };
    if (size < 2)
        return 0;
    unsigned width = 1 + data[0] % 8;
    selection step = select_all(1 + data[1]);
    uint8_t *copy = with_slack(data + 2, size - 2);
    hybrid as_levels = hybrid_over((lks_bytes){copy, size - 2}, width);
    hybrid as_codes = as_levels;
    hybrid bit_packed = hybrid_over_bit_packed(copy, width, (size - 2) * 8 / width);
    const kernels *tier = kernels_for(cpu_tier_choose(false));
    uint8_t levels[ROOM];
    uint32_t codes[ROOM];
    for (int i = 0; i < MOST_STEPS && hybrid_read_levels(&as_levels, tier, step.span, levels);
         i++) {
        REQUIRE(hybrid_read_codes(&as_codes, tier, &step, codes));
        for (size_t j = 0; j < step.span; j++)
            REQUIRE(levels[j] == codes[j]);
        hybrid_read_levels(&bit_packed, tier, step.span, levels);
    }
    free(copy);
    return 0;
}
