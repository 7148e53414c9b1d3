/* Finding the first few groups without building the others. */
#ifndef LKS_OPERATOR_AGGREGATE_FIRST_GROUPS_H
#define LKS_OPERATOR_AGGREGATE_FIRST_GROUPS_H

#include "operator/aggregate/aggregate.h"

/* Narrows `request`, which has no offset or limit, to rows that include all those of the first
 * `count` groups. Where that is not likely to pay, it changes nothing. */
lks_status narrow_to_first_groups(scan_request *request, const aggregation *spec, uint64_t count,
                                  const operator_setting *setting, lks_error *error);

#endif
