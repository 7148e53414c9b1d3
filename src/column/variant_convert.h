/* Copying a vector while the variants in it, at any depth, take another form. */
#ifndef LKS_COLUMN_VARIANT_CONVERT_H
#define LKS_COLUMN_VARIANT_CONVERT_H

#include "column/variant.h"

/* Writes one whole variant, which may be missing. Nothing stands for null. */
typedef lks_status (*variant_writer)(variant_reader *reader, const variant *whole,
                                     text_builder *bytes);

/* Appends all of `from`. The type of `values` is the same, except that in place of a variant it may
 * have a string, binary or an unshredded variant, whose bytes come from `write`. */
lks_status variant_convert(vector *values, const vector *from, variant_writer write,
                           lks_error *error);

/* The writer of a variant's encoding, with its shredded parts put back. The metadata stays right.
 */
lks_status variant_unshred(variant_reader *reader, const variant *whole, text_builder *bytes);

#endif
