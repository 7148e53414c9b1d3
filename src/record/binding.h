/* Rows as the caller's own C structs. A *mapping* describes a struct's members, each by a C type
 * (c_type.h). read.h and write.h move values between vectors and arrays of structs, a block of
 * rows and one member at a time.
 *
 * A *binding* pairs a C type with a column. It settles every question of names and types once,
 * so that the loops which move values ask none. It does not change, and may be used from many
 * threads. */
#ifndef LKS_RECORD_BINDING_H
#define LKS_RECORD_BINDING_H

#include "column/vector.h"
#include "record/region.h"
#include "record/schema.h"

/* Rows move a column at a time, in blocks whose structs stay in the nearest caches meanwhile. */
enum { BLOCK_ROWS = 256 };

/* The place of a member whose column is missing. */
#define NO_COLUMN SIZE_MAX

typedef struct binding {
    lks_c_kind kind;
    size_t size;
    const field *column;
    const char *label; /* names the member and the column in messages */

    /* A struct's members; or the one inner type of an optional or a custom type, which has the same
     * column; or a list's item. */
    struct binding *children;
    size_t child_count;
    size_t offset, column_index; /* of a member, within its struct and its struct's column */

    size_t *unmapped; /* of a struct that is written: its column's fields that get nulls */
    size_t unmapped_count;

    field natural;   /* of a scalar: the type of the array that its values pass through */
    bool needs_cast; /* `natural` differs from the column */

    lks_converter convert; /* of a custom type */
    lks_conversion call;
    bool holds_its_text; /* what is read points to nothing */
} binding;

typedef struct bind_request {
    schema_maker maker;
    bool for_writing;
    bool by_position;   /* the schema has one column for each member, in order */
    bool ignores_names; /* and those columns were not chosen by the members' names */
    bool is_one_column; /* the mapping is from mapping_of_one */
    /* Optional. Names a file that lacks the last of `path`, or returns NULL. */
    const char *(*find_file_lacking)(void *argument, const char *const *path, size_t depth);
    void *argument;
    const char *file;           /* optional: for messages about a column's type */
    const char *unknown_column; /* optional: the query's words for a column that no file has */
} bind_request;

/* The result lives in the request's arena, and points into `schema` but not into `mapping`. */
lks_status bind_mapping(const bind_request *request, const lks_mapping *mapping,
                        const field *schema, binding *result);

/* Fails with LKS_ERROR_SCHEMA and "<label>: <message>". */
#define FAIL_AT(bound, error, ...)                                                          \
    (error_format((error), LKS_ERROR_SCHEMA, __VA_ARGS__), binding_blame((bound), (error)), \
     LKS_ERROR_SCHEMA)
void binding_blame(const binding *bound, lks_error *error);

/* Room for a block of the widest fixed-width values, and a buffer's slack. */
typedef struct value_block {
    _Alignas(16) uint8_t bytes[BLOCK_ROWS * sizeof(int256) + BUFFER_SLACK];
} value_block;

/* Converts up to a block of fixed-width values exactly. `to` has a buffer's slack. */
lks_status binding_cast(const binding *bound, const kernels *tier, const field *from_type,
                        const void *from, const field *to_type, void *to, size_t count,
                        lks_error *error);

/* Calls a custom type's converter, which allocates from `memory`. */
lks_status binding_convert(const binding *bound, const void *from, void *to, size_t count,
                           region *memory, lks_error *error);

/* Copies `count` values of `size` bytes between arrays with these strides. */
void copy_strided(void *to, size_t to_stride, const void *from, size_t from_stride, size_t size,
                  size_t count);

#endif
