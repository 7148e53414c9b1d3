/* Running the caller's own test. */
#ifndef LKS_EXPR_PREDICATE_CALLBACK_H
#define LKS_EXPR_PREDICATE_CALLBACK_H

#include "expr/predicate/column_test.h"

verdict callback_test_bounds(const column_test *test, const bounds *by_slot);

lks_status callback_test_rows(const column_test *test, const vector *const *by_slot, size_t count,
                              uint8_t *matches, lks_error *error);

#endif
