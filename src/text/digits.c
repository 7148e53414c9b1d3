#include "text/digits.h"

const uint64_t powers_of_ten[] = {1,
                                  10,
                                  100,
                                  1000,
                                  10000,
                                  100000,
                                  1000000,
                                  10000000,
                                  100000000,
                                  1000000000,
                                  10000000000,
                                  100000000000,
                                  1000000000000,
                                  10000000000000,
                                  100000000000000,
                                  1000000000000000,
                                  10000000000000000,
                                  100000000000000000,
                                  1000000000000000000,
                                  10000000000000000000U};

/* Each level pastes the next digit, as a higher byte, onto the hexadecimal bytes in `rest`. */
#define ONES(rest)                                                                      \
    0x00##rest, 0x01##rest, 0x02##rest, 0x03##rest, 0x04##rest, 0x05##rest, 0x06##rest, \
        0x07##rest, 0x08##rest, 0x09##rest
#define TENS(rest)                                                                  \
    ONES(00##rest), ONES(01##rest), ONES(02##rest), ONES(03##rest), ONES(04##rest), \
        ONES(05##rest), ONES(06##rest), ONES(07##rest), ONES(08##rest), ONES(09##rest)
#define HUNDREDS(rest)                                                              \
    TENS(00##rest), TENS(01##rest), TENS(02##rest), TENS(03##rest), TENS(04##rest), \
        TENS(05##rest), TENS(06##rest), TENS(07##rest), TENS(08##rest), TENS(09##rest)

const uint32_t four_digits[10000] = {HUNDREDS(00), HUNDREDS(01), HUNDREDS(02), HUNDREDS(03),
                                     HUNDREDS(04), HUNDREDS(05), HUNDREDS(06), HUNDREDS(07),
                                     HUNDREDS(08), HUNDREDS(09)};
