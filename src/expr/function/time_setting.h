/* Binding under the option `time_zone`. */
#ifndef LKS_EXPR_FUNCTION_TIME_SETTING_H
#define LKS_EXPR_FUNCTION_TIME_SETTING_H

#include "column/value_text.h"
#include "expr/bind/binder.h"

/* Whether it is an instant whose local time is not UTC. */
static inline bool bound_is_zoned(const binder *self, const bound_expression *node)
{
    return self->options->clock.zone && node->type->timezone;
}

/* These convert in place, and only with the option. The first makes each instant a local time. The
 * second makes dates and local times instants if there is one among them; a node may be NULL. */
lks_status bind_as_local_times(binder *self, const bound_expression **nodes, size_t count);
lks_status bind_as_instants(binder *self, const bound_expression **nodes, size_t count);

/* Gives a function of dates and timestamps local times, unless it takes instants. */
lks_status bind_arguments_in_zone(call_binding *call);

/* bind_cast from an instant to another type, or the reverse. */
lks_status bind_cast_in_zone(binder *self, const bound_expression **node, const field *to,
                             bool is_try);

/* Places a date, a local timestamp or a text among instants. Anything else is PLACE_INVALID. */
placement place_instant_in_zone(const field *column, const lks_value *literal,
                                const time_zone *zone, value *result);

#endif
