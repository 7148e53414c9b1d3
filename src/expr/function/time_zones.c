/* From an instant to a zone's local time, and back: `AT TIME ZONE`. Neither way is monotone, since
 * clocks are put back, so bounds move by the least and the most offset within them. */
#include "column/value_text.h"
#include "expr/function/moment.h"

/* The arguments are a zone's name and a timestamp; `prepared` is the zone, if that is constant. On
 * the way back, there may also be the instant that the local time was cut from. */
enum { ZONE_NAME, TIME, SOURCE };

static bool is_from_local(const bound_expression *node)
{
    return !node->arguments[TIME]->type->timezone;
}

ALWAYS_INLINE lks_status move_in_units(kernel_call *call, int64_t per_second)
{
    const time_zone *zone = call->node->prepared;
    bool is_local = is_from_local(call->node);
    int64_t scale = is_local ? -per_second : per_second;
    int64_t *restrict out = &RESULT_AT(int64_t, call, 0);
    zone_span last = {0};
    for (size_t row = 0, count = call->count; row < count; row++) {
        int64_t number = ARGUMENT_AT(int64_t, call, TIME, row);
        int64_t offset = time_zone_offset(zone, floor_divide(number, per_second), is_local, &last);
        if (UNLIKELY(ADD_OVERFLOWS(number, offset * scale, &out[row])) &&
            bit_get(call->active, row))
            TRY(fail_overflow(call, row));
    }
    return LKS_OK;
}

static lks_status move_rows(kernel_call *call)
{
    time_unit unit = call->node->type->unit;
    return unit == UNIT_MICRO ? move_in_units(call, 1000000)
                              : move_in_units(call, units_per_second(unit));
}

/* Of a local time that came twice, this takes the one with its source's offset. */
static lks_status return_near_source(kernel_call *call)
{
    const time_zone *zone = call->node->prepared;
    int64_t per_second = units_per_second(call->node->type->unit);
    int64_t source_per_second = units_per_second(call->node->arguments[SOURCE]->type->unit);
    zone_span around = {0};
    zone_span last = {0};
    for (size_t row = 0; row < call->count; row++) {
        int64_t local = ARGUMENT_AT(int64_t, call, TIME, row);
        int64_t seconds = floor_divide(local, per_second);
        int64_t source = floor_divide(ARGUMENT_AT(int64_t, call, SOURCE, row), source_per_second);
        int64_t offset = time_zone_offset(zone, source, false, &around);
        if ((int128)seconds - offset < around.first)
            offset = time_zone_offset(zone, seconds, true, &last);
        if (ADD_OVERFLOWS(local, -offset * per_second, &RESULT_AT(int64_t, call, row)) &&
            bit_get(call->active, row))
            TRY(fail_overflow(call, row));
    }
    return LKS_OK;
}

static lks_status move_in_named_zone(kernel_call *call, size_t row)
{
    lks_bytes name = text_at(call, ZONE_NAME, row);
    const time_zone *zone;
    lks_error cause;
    lks_status status =
        time_zone_find((lks_str){(const char *)name.data, name.size}, &zone, &cause);
    if (status != LKS_OK)
        return status == LKS_ERROR_QUERY ? fail_row(call, row, status, cause.message)
                                         : error_copy(call->error, &cause);
    bool is_local = is_from_local(call->node);
    int128 nanos = moment_nanos(moment_at(call, TIME, row));
    int64_t offset = time_zone_offset_nanos(zone, nanos, is_local);
    return give_moment(call, row, is_local ? nanos - offset : nanos + offset);
}

typedef struct offset_range {
    int32_t least, most;
} offset_range;

/* Widens `range` to hold each offset that an argument within its bounds may have. */
static void add_offsets(const bound_expression *call, size_t argument, const bounds *arguments,
                        offset_range *range)
{
    enum { MOST_SPANS = 8 };
    const field *type = call->arguments[argument]->type;
    const bounds *known = &arguments[argument];
    int64_t at = floor_divide((int64_t)known->min.integer, units_per_second(type->unit));
    int64_t last = floor_divide((int64_t)known->max.integer, units_per_second(type->unit));
    for (int i = 0; i < MOST_SPANS && bounds_have_both_ends(known); i++) {
        zone_span span = time_zone_span(call->prepared, at, !type->timezone);
        *range = (offset_range){MIN(range->least, span.offset), MAX(range->most, span.offset)};
        if (span.end > last)
            return;
        at = span.end;
    }
    *range = (offset_range){-SECONDS_PER_DAY, SECONDS_PER_DAY};
}

bounds bounds_moved(const bounds *known, int128 least, int128 most)
{
    bounds result = bounds_unknown();
    if (!bounds_have_both_ends(known) || known->min.integer + least < INT64_MIN ||
        known->max.integer + most > INT64_MAX)
        return result;
    result.min = (value){VALUE_INTEGER, .integer = known->min.integer + least};
    result.max = (value){VALUE_INTEGER, .integer = known->max.integer + most};
    result.no_nulls = known->no_nulls;
    result.min_is_exact = least == most && known->min_is_exact;
    result.max_is_exact = least == most && known->max_is_exact;
    return result;
}

static bounds bounds_in_zone(const bound_expression *call, const bounds *arguments)
{
    offset_range range = {INT32_MAX, INT32_MIN};
    for (size_t i = TIME; i < call->argument_count; i++)
        add_offsets(call, i, arguments, &range);
    int128 unit = units_per_second(call->type->unit);
    return is_from_local(call)
               ? bounds_moved(&arguments[TIME], -range.most * unit, -range.least * unit)
               : bounds_moved(&arguments[TIME], range.least * unit, range.most * unit);
}

static const function moving = {"timezone", .all_rows = move_rows, .widen = bounds_in_zone,
                                .may_fail = true};
static const function returning = {"timezone", .all_rows = return_near_source,
                                   .widen = bounds_in_zone, .may_fail = true};

lks_status bind_zone_change(binder *self, zone_change_options how, const bound_expression **node)
{
    if ((*node)->type->type == TYPE_DATE)
        TRY(bind_cast_to(self, node, TYPE_TIMESTAMP));
    const char *name = time_zone_name(how.zone);
    const bound_expression *arguments[] = {NULL, *node, how.source};
    TRY(bind_literal(self, &(lks_value){LKS_VALUE_STRING, .as.string = {name, strlen(name)}}, false,
                     &arguments[ZONE_NAME]));
    call_binding call = {self,
                         how.source ? &returning : &moving,
                         arguments,
                         how.source ? 3 : 2,
                         *(*node)->type,
                         .prepared = how.zone,
                         .is_try = how.is_try};
    call.type.timezone = call.type.timezone ? NULL : name;
    return bind_resolved(&call, node);
}

static lks_status resolve_zone(call_binding *call)
{
    lks_bytes name = call->arguments[ZONE_NAME]->constant.bytes;
    const time_zone *zone;
    TRY(time_zone_find((lks_str){(const char *)name.data, name.size}, &zone, call->binder->error));
    call->replacement = call->arguments[TIME];
    return bind_zone_change(call->binder, (zone_change_options){.zone = zone}, &call->replacement);
}

static lks_status resolve_zone_of_row(call_binding *call)
{
    const field *type = call->arguments[TIME]->type;
    call->type.unit = type->type == TYPE_DATE ? UNIT_MICRO : type->unit;
    call->type.timezone = type->timezone ? NULL : "UTC";
    return LKS_OK;
}

static lks_status resolve_timezone(call_binding *call)
{
    const bound_expression *name = call->arguments[ZONE_NAME];
    bool is_fixed = name->kind == BOUND_CONSTANT && name->constant.kind != VALUE_NULL;
    return is_fixed ? resolve_zone(call) : resolve_zone_of_row(call);
}

const function time_zone_functions[] = {
    {"timezone", "st", TYPE_TIMESTAMP, .each_row = move_in_named_zone, .resolve = resolve_timezone,
     .takes_instants = true, .may_fail = true},
    {0}};
