/* The public calls that make text. */
#include "text/calendar.h"
#include "text/print_runs.h"

lks_text lks_format_decimal(lks_decimal number)
{
    const uint64_t unscaled[] = {number.low, (uint64_t)number.high};
    lks_text result = {0};
    *print_decimal(result.text, unscaled, sizeof unscaled, number.scale) = '\0';
    return result;
}

lks_text lks_format_double(double number)
{
    real_digits shortest;
    shortest_of_doubles(&number, 1, &shortest);
    lks_text result = {0};
    *print_real(result.text, number, shortest, NOTATION_USUAL) = '\0';
    return result;
}

lks_text lks_format_date(lks_date date)
{
    lks_text result = {0};
    *print_date(result.text, date.days) = '\0';
    return result;
}

lks_text lks_format_time(lks_time elapsed)
{
    lks_text result = {0};
    size_t end;
    print_time64s(&(run_style){.per_second = NANOS_PER_SECOND}, (const uint8_t *)&elapsed.nanos, 1,
                  result.text, &end);
    result.text[end] = '\0';
    return result;
}

lks_text lks_format_timestamp(lks_timestamp moment)
{
    int128 nanos = join_nanos(moment.seconds, moment.nanos);
    int128 days = floor_divide_wide(nanos, NANOS_PER_DAY);
    uint64_t rest = (uint64_t)(nanos - days * NANOS_PER_DAY);
    lks_text result = {0};
    char *out = PUT_LITERAL(print_date(result.text, (int64_t)days), " ");
    *print_clock(out, rest / NANOS_PER_SECOND, (uint32_t)(rest % NANOS_PER_SECOND)) = '\0';
    return result;
}

lks_text lks_format_duration(lks_duration span)
{
    lks_text result = {0};
    *print_duration(result.text, join_nanos(span.seconds, span.nanos)) = '\0';
    return result;
}

lks_text lks_format_uuid(lks_uuid uuid)
{
    lks_text result = {0};
    *print_uuid(result.text, uuid.bytes) = '\0';
    return result;
}

typedef struct column_printer {
    run_printer *print;
    size_t longest;
} column_printer;

static column_printer printer_of(const lks_column_type *type)
{
    enum { DIGITS_IN_16_BYTES = 38 };
    static const column_printer printers[] = {[LKS_TYPE_INT8] = {print_int8s, 4},
                                              [LKS_TYPE_INT16] = {print_int16s, 6},
                                              [LKS_TYPE_INT32] = {print_int32s, 11},
                                              [LKS_TYPE_INT64] = {print_int64s, 20},
                                              [LKS_TYPE_UINT8] = {print_uint8s, 3},
                                              [LKS_TYPE_UINT16] = {print_uint16s, 5},
                                              [LKS_TYPE_UINT32] = {print_uint32s, 10},
                                              [LKS_TYPE_UINT64] = {print_uint64s, 20},
                                              [LKS_TYPE_FLOAT16] = {print_float16s, 20},
                                              [LKS_TYPE_FLOAT] = {print_float32s, 20},
                                              [LKS_TYPE_DOUBLE] = {print_float64s, 24},
                                              [LKS_TYPE_DECIMAL] = {print_decimal128s, 96},
                                              [LKS_TYPE_DATE] = {print_dates, 16},
                                              [LKS_TYPE_TIME] = {print_time64s, 28},
                                              [LKS_TYPE_TIMESTAMP] = {print_timestamps, 40},
                                              [LKS_TYPE_DURATION] = {print_durations, 28},
                                              [LKS_TYPE_INTERVAL] = {print_intervals, 52},
                                              [LKS_TYPE_UUID] = {print_uuids, 36}};
    if (!type || (size_t)type->id >= COUNT_OF(printers) || !nanos_in_unit(type->unit))
        return (column_printer){0};
    column_printer chosen = printers[type->id];
    if (type->id == LKS_TYPE_DECIMAL &&
        (type->byte_width == 32 || type->precision > DIGITS_IN_16_BYTES))
        chosen.print = print_decimal256s;
    if (type->id == LKS_TYPE_TIME && (type->unit == LKS_SECONDS || type->unit == LKS_MILLIS))
        chosen.print = print_time32s;
    return chosen;
}

size_t lks_format_longest(const lks_column_type *type)
{
    return printer_of(type).longest;
}

void lks_format_values(const lks_column_type *type, char separator, const void *values,
                       size_t count, char *text, size_t *ends)
{
    run_printer *print = printer_of(type).print;
    if (!print || !values || !text || !ends)
        return;
    run_style style = {type->scale, NANOS_PER_SECOND / nanos_in_unit(type->unit), separator,
                       !type->is_local};
    print(&style, values, count, text, ends);
}
