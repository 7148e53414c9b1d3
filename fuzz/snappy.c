/* Our Snappy decoder against libsnappy. The input is tried as a stream; then it is compressed, and
 * that stream is tried whole, cut short, and with a byte changed. */
#include "kernel/snappy.h"
#include "support.h"

#include <snappy-c.h>

#define LARGEST (256 * KIB)

static void compare(const uint8_t *stream, size_t stored_size)
{
    size_t size = 0;
    bool is_valid =
        snappy_uncompressed_length((const char *)stream, stored_size, &size) == SNAPPY_OK &&
        size <= LARGEST;
    size = is_valid ? size : stored_size;
    char *expected = malloc(size + 1);
    uint8_t *stored = with_slack(stream, stored_size);
    is_valid = is_valid && snappy_uncompress((const char *)stream, stored_size, expected,
                                             &(size_t){size}) == SNAPPY_OK;
    for (int portable = 0; portable < 2; portable++) {
        uint8_t *out = malloc(size + BUFFER_SLACK);
        REQUIRE(snappy_decode(cpu_tier_choose(portable), stored, stored_size, out, size) ==
                is_valid);
        REQUIRE(!is_valid || memcmp(out, expected, size) == 0);
        free(out);
    }
    free(stored);
    free(expected);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    compare(data, size);
    size_t stored_size = snappy_max_compressed_length(size);
    uint8_t *stored = malloc(stored_size);
    REQUIRE(snappy_compress((const char *)data, size, (char *)stored, &stored_size) == SNAPPY_OK);
    compare(stored, stored_size);
    if (size >= 3) {
        size_t place = (data[0] + 256U * data[1]) % stored_size;
        compare(stored, place);
        stored[place] ^= data[2];
        compare(stored, stored_size);
    }
    free(stored);
    return 0;
}
