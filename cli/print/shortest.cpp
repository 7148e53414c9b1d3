#include "print/shortest.h"

#include <dragonbox/dragonbox.h>

template <typename Float> static shortest shortest_of(Float number)
{
    auto found = jkj::dragonbox::to_decimal(number, jkj::dragonbox::policy::sign::ignore);
    return {found.significand, found.exponent};
}

shortest shortest_of_double(double number)
{
    return shortest_of(number);
}

shortest shortest_of_float(float number)
{
    return shortest_of(number);
}
