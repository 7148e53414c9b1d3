/* Names from a table, made fit for C source. */
#ifndef LKS_RECORD_IDENTIFIERS_H
#define LKS_RECORD_IDENTIFIERS_H

#include "base/arena.h"
#include "base/text.h"
#include "base/text_index.h"

/* Whether a program may define `name` as a type, in C and in C++, beside lakesift's headers. */
bool identifier_is_free(const char *name);

/* The identifiers taken in one scope. A zeroed scope is empty. */
typedef struct scope {
    text_index taken;
    size_t *clashes; /* by number in `taken`: how many numbered forms of it have been tried */
} scope;

/* Takes an identifier that is like `name`, in lower case, and is no keyword, macro or earlier
 * result. Returns NULL when out of memory. */
const char *scope_take(scope *names, const char *name, arena *memory);

/* Adds a string literal of printable ASCII that spells any bytes. */
void add_string_literal(text_builder *text, const char *bytes);

#endif
