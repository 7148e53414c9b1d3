/* std::chrono's types as members: durations and system_clock's time points in seconds down to
 * nanoseconds, and its time points in days as dates. A value that would lose digits is an error. */
#ifndef LAKESIFT_CXX_CHRONO_HPP
#define LAKESIFT_CXX_CHRONO_HPP

#include "lakesift/cxx/codec.hpp"

#include <chrono>

namespace lakesift
{
namespace detail
{

template <class Span> struct unit_of {
    using period = typename Span::period;
    static constexpr std::intmax_t per_second = period::den;
    static_assert(std::is_integral_v<typename Span::rep> && std::is_signed_v<typename Span::rep> &&
                      (per_second == 1 || per_second == 1000 || per_second == 1000000 ||
                       per_second == 1000000000) &&
                      (period::num == 1 || per_second == 1),
                  "a std::chrono type needs a signed integer count of seconds or more, or of "
                  "milli-, micro- or nanoseconds");
    static constexpr lks_time_unit unit = per_second == 1         ? LKS_SECONDS
                                          : per_second == 1000    ? LKS_MILLIS
                                          : per_second == 1000000 ? LKS_MICROS
                                                                  : LKS_NANOS;

    static Span from_units(std::int64_t units)
    {
        auto count = static_cast<typename Span::rep>(units / period::num);
        if (count * period::num != units)
            throw error(LKS_ERROR_SCHEMA, "a time does not fit its member's std::chrono type");
        return Span(count);
    }
    static std::int64_t to_units(Span span)
    {
        std::int64_t count = span.count();
        if (count > INT64_MAX / period::num || count < INT64_MIN / period::num)
            throw error(LKS_ERROR_SCHEMA, "a std::chrono value is beyond 64 bits of seconds");
        return count * period::num;
    }
};

template <class Span> using system_time = std::chrono::time_point<std::chrono::system_clock, Span>;
template <class Span>
constexpr bool is_days = std::ratio_equal_v<typename Span::period, std::ratio<86400>>;

} // namespace detail

template <class Count, class Period> struct converter<std::chrono::duration<Count, Period>> {
    using span = std::chrono::duration<Count, Period>;
    using units = detail::unit_of<span>;
    using stored = lks_duration;
    static constexpr lks_column_type column = column_type(LKS_TYPE_DURATION, units::unit);

    static span read(lks_duration from)
    {
        std::int64_t count;
        call(lks_duration_to_units, from, units::unit, &count);
        return units::from_units(count);
    }
    static lks_duration write(span from)
    {
        return lks_duration_from_units(units::to_units(from), units::unit);
    }
};

template <class Span>
struct converter<detail::system_time<Span>, std::enable_if_t<!detail::is_days<Span>>> {
    using units = detail::unit_of<Span>;
    using stored = lks_timestamp;
    static constexpr lks_column_type column = column_type(LKS_TYPE_TIMESTAMP, units::unit);

    static detail::system_time<Span> read(lks_timestamp from)
    {
        std::int64_t count;
        call(lks_timestamp_to_units, from, units::unit, &count);
        return detail::system_time<Span>(units::from_units(count));
    }
    static lks_timestamp write(detail::system_time<Span> from)
    {
        return lks_timestamp_from_units(units::to_units(from.time_since_epoch()), units::unit);
    }
};

template <class Span>
struct converter<detail::system_time<Span>, std::enable_if_t<detail::is_days<Span>>> {
    using units = detail::unit_of<Span>;
    using stored = lks_date;

    static detail::system_time<Span> read(lks_date from)
    {
        return detail::system_time<Span>(units::from_units(lks_timestamp_join(from, {0}).seconds));
    }
    static lks_date write(detail::system_time<Span> from)
    {
        lks_date date;
        lks_time midnight;
        call(lks_timestamp_split, lks_timestamp{units::to_units(from.time_since_epoch()), 0}, &date,
             &midnight);
        return date;
    }
};

} // namespace lakesift

#endif
