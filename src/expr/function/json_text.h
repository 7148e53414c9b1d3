/* Writing JSON without spaces, and with numbers and escapes spelled as DuckDB spells them. */
#ifndef LKS_EXPR_FUNCTION_JSON_TEXT_H
#define LKS_EXPR_FUNCTION_JSON_TEXT_H

#include "text/json.h"

void json_add_compact(text_builder *text, const json *node);
void json_add_real(text_builder *text, double real);

#endif
