/* Batches of a chosen number of rows. */
#ifndef LKS_OPERATOR_EVEN_BATCHES_H
#define LKS_OPERATOR_EVEN_BATCHES_H

#include "operator/source.h"

/* Cuts and joins batches so that all but the last have `rows` rows. An empty batch from the input
 * while `*is_ready` is false means "not yet", and is passed on. */
lks_status source_even_batches(row_source **source, uint64_t rows, const bool *is_ready,
                               const operator_setting *setting, lks_error *error);

#endif
