/* What the option `time_zone` changes. The calendar's kernels know only local times, so binding
 * puts a change of zone before them, and another after those that give a time. Without the option
 * an instant's number is its local time already, and none of this is used. */
#include "expr/function/moment.h"

static bool is_local(const bound_expression *node)
{
    return node->type->type == TYPE_DATE ||
           (node->type->type == TYPE_TIMESTAMP && !node->type->timezone);
}

static lks_status change_zone(binder *self, const bound_expression **node)
{
    return bind_zone_change(self, (zone_change_options){.zone = self->options->clock.zone}, node);
}

lks_status bind_as_local_times(binder *self, const bound_expression **nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (bound_is_zoned(self, nodes[i]))
            TRY(change_zone(self, &nodes[i]));
    }
    return LKS_OK;
}

lks_status bind_as_instants(binder *self, const bound_expression **nodes, size_t count)
{
    bool has_instant = false;
    for (size_t i = 0; i < count; i++)
        has_instant |= nodes[i] && bound_is_zoned(self, nodes[i]);
    for (size_t i = 0; has_instant && i < count; i++) {
        if (nodes[i] && is_local(nodes[i]))
            TRY(change_zone(self, &nodes[i]));
    }
    return LKS_OK;
}

static bool has_offset(const bound_expression *string)
{
    lks_bytes text = string->constant.bytes;
    int128 nanos;
    bool inexact, found;
    return calendar_parse_timestamp((lks_str){(const char *)text.data, text.size}, &nanos, &inexact,
                                    &found) &&
           found;
}

lks_status bind_arguments_in_zone(call_binding *call)
{
    static const field instant = {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO, .timezone = "UTC"};
    if (!strchr(call->function->parameters, 't'))
        return LKS_OK;
    for (size_t i = 0; i < call->count; i++) {
        const bound_expression *given = call->given[i];
        if (is_local(call->arguments[i]) && bound_is_string_constant(given) && has_offset(given)) {
            call->arguments[i] = given;
            TRY(bind_cast(call->binder, &call->arguments[i], &instant, false));
        }
    }
    return call->function->takes_instants || !call->binder->options->clock.zone
               ? LKS_OK
               : bind_as_local_times(call->binder, call->arguments, call->count);
}

static lks_status instant_to_text(kernel_call *call, size_t row)
{
    const field *type = call->node->arguments[0]->type;
    value local = value_at(call, 0, row);
    int64_t unit = field_unit_nanos(type);
    int64_t offset = time_zone_offset_nanos(call->node->prepared, local.integer * unit, false);
    local.integer += offset / unit;
    call->scratch.size = 0;
    cast_to_text(&call->scratch, &(field){.type = TYPE_TIMESTAMP, .unit = type->unit}, &local);
    char ending[MAX_OFFSET_TEXT];
    char *end = write_zone_offset(ending, (int32_t)(offset / NANOS_PER_SECOND));
    text_add(&call->scratch, ending, (size_t)(end - ending));
    return call->scratch.failed ? FAIL_MEMORY(call->error)
                                : add_text(call, call->scratch.data, call->scratch.size);
}

static lks_status text_to_instant(kernel_call *call, size_t row)
{
    lks_bytes text = text_at(call, 0, row);
    int128 nanos;
    bool inexact;
    if (!time_zone_parse_instant(call->node->prepared,
                                 (lks_str){(const char *)text.data, text.size}, &nanos, &inexact))
        return fail_row(call, row, LKS_ERROR_QUERY, "it is no timestamp; TRY_CAST would give null");
    return give_moment(call, row, nanos);
}

lks_status bind_cast_in_zone(binder *self, const bound_expression **node, const field *to,
                             bool is_try)
{
    static const function writing = {"cast", .each_row = instant_to_text};
    static const function reading = {"cast", .each_row = text_to_instant, .may_fail = true};
    zone_change_options change = {self->options->clock.zone, .is_try = is_try};
    const bound_expression *argument = *node;
    if (argument->type->type == TYPE_STRING || to->type == TYPE_STRING) {
        call_binding call = {self,
                             to->timezone ? &reading : &writing,
                             &argument,
                             1,
                             *to,
                             .prepared = change.zone,
                             .is_try = is_try};
        call.type.timezone = to->timezone ? time_zone_name(change.zone) : NULL;
        return bind_resolved(&call, node);
    }
    if (!to->timezone) {
        TRY(bind_zone_change(self, change, node));
        return bind_cast(self, node, to, is_try);
    }
    TRY(bind_cast(self, node, &(field){.type = TYPE_TIMESTAMP, .unit = to->unit}, is_try));
    return bind_zone_change(self, change, node);
}

placement place_instant_in_zone(const field *column, const lks_value *literal,
                                const time_zone *zone, value *result)
{
    int128 nanos;
    bool inexact = false;
    if (literal->kind == LKS_VALUE_DATE || literal->kind == LKS_VALUE_LOCAL_TIMESTAMP) {
        const lks_timestamp *given = &literal->as.timestamp;
        nanos = literal->kind == LKS_VALUE_DATE
                    ? (int128)literal->as.date.days * NANOS_PER_DAY
                    : (int128)given->seconds * NANOS_PER_SECOND + given->nanos;
        nanos -= time_zone_offset_nanos(zone, nanos, true);
    } else if (literal->kind != LKS_VALUE_STRING ||
               !time_zone_parse_instant(zone, literal->as.string, &nanos, &inexact)) {
        return PLACE_INVALID;
    }
    int64_t unit = field_unit_nanos(column);
    int128 number = floor_divide_wide(nanos, unit);
    if (number != (int64_t)number)
        return number < 0 ? PLACE_BELOW : PLACE_ABOVE;
    *result = (value){VALUE_INTEGER, .integer = number};
    return inexact || number * unit != nanos ? PLACE_AFTER : PLACE_EXACT;
}
