#include "text/shortest.h"

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

/* Its tables would be symbols that an archive cannot hide. What it includes comes first, above. */
namespace
{
#include <dragonbox/dragonbox.h>
}

template <typename Float>
static void shortest_of(const void *numbers, size_t count, real_digits *results)
{
    namespace policy = jkj::dragonbox::policy;
    for (size_t index = 0; index < count; index++) {
        Float number;
        std::memcpy(&number, static_cast<const char *>(numbers) + index * sizeof number,
                    sizeof number);
        if (number == 0 || !std::isfinite(number)) {
            results[index] = {0, 0};
            continue;
        }
        auto found =
            jkj::dragonbox::to_decimal(number, policy::sign::ignore, policy::trailing_zero::ignore);
        results[index] = {found.significand, found.exponent};
    }
}

void shortest_of_doubles(const void *numbers, size_t count, real_digits *results)
{
    shortest_of<double>(numbers, count, results);
}

void shortest_of_floats(const void *numbers, size_t count, real_digits *results)
{
    shortest_of<float>(numbers, count, results);
}
