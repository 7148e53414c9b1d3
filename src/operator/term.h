/* A term is a column of a batch, or the start of the period that its dates or timestamps lie in. */
#ifndef LKS_OPERATOR_TERM_H
#define LKS_OPERATOR_TERM_H

#include "column/vector.h"
#include "lakesift/filter.h"

/* In a projection, a column of nulls. */
#define NO_COLUMN SIZE_MAX

typedef struct term {
    size_t column;
    lks_period period;   /* LKS_PERIOD_NONE is the column as it is */
    const field *source; /* of the column */
    const field *field;  /* of the result: `source`, or a date */
} term;

static inline term term_of_column(size_t column, const field *type)
{
    return (term){.column = column, .source = type, .field = type};
}

static inline bool term_equals(const term *a, const term *b)
{
    return a->column == b->column && a->period == b->period && a->field->type == b->field->type;
}

/* Points `*result` at the term's values: the batch's own vector, or `scratch`, which is zeroed or
 * was used for this term before. A truncated column must not be coded. */
lks_status term_evaluate(const term *computed, const batch *rows, vector *scratch,
                         lks_context *context, const vector **result, lks_error *error);

/* What the bounds of its column say of the term. */
bounds term_bounds(const term *computed, const bounds *of_column);

#endif
