/* Asking the files of a query for the traits of its columns and for their footers' keys. */
#ifndef LKS_WRITER_INHERIT_H
#define LKS_WRITER_INHERIT_H

#include "writer/metadata/footer_keys.h"
#include "writer/metadata/provenance.h"
#include "writer/metadata/traits.h"

/* What a writer's sources have said so far. */
typedef struct inheritance {
    column_traits traits;
    footer_keys keys;
    uint64_t file_rows;  /* of all the files */
    bool has_reordering; /* some query did not keep the order of its rows */
} inheritance;

/* `plan` has a column for each of the origin's. What is kept goes in `memory`. */
lks_status inherit_from_files(inheritance *result, const row_origin *origin, const write_plan *plan,
                              arena *memory, lks_error *error);

#endif
