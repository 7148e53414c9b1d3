/* The formats of strftime and strptime, which binding checks and takes apart once. */
#ifndef LKS_EXPR_FUNCTION_TIME_FORMAT_H
#define LKS_EXPR_FUNCTION_TIME_FORMAT_H

#include "expr/function/moment.h"

typedef struct format_piece {
    char letter; /* of a specifier, or NUL for a byte of plain text */
    char byte;
    uint8_t digits; /* of a specifier that is a number */
    bool is_padded;
} format_piece;

typedef struct time_format {
    format_piece *pieces;
    size_t count;
    const time_zone *zone; /* strftime shows an instant in it */
} time_format;

/* Sets `call->prepared` to the format that its second argument spells. */
lks_status resolve_format(call_binding *call);

lks_status resolve_parsing(call_binding *call);
lks_status parse_time(kernel_call *call, size_t row);

#endif
