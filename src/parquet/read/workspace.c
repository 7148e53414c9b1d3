#include "parquet/read/workspace.h"

#include <stdlib.h>

lks_status workspace_new(workspace **result, lks_context *context, lks_error *error)
{
    static const field binary = {.name = "", .type = TYPE_BINARY};
    workspace *scratch = malloc(sizeof *scratch); /* its arrays stay untouched until used */
    TRY_ALLOC(scratch, error);
    memset(scratch, 0, offsetof(workspace, codes));
    scratch->context = context;
    lks_status status = vector_init(&scratch->byte_arrays, &binary, context, error);
    scratch->kernels = scratch->byte_arrays.kernels;
    if (status == LKS_OK)
        *result = scratch;
    else
        workspace_free(scratch);
    return status;
}

void workspace_free(workspace *scratch)
{
    if (!scratch)
        return;
    decompressor_free(&scratch->codecs);
    buffer_free(&scratch->decoded);
    buffer_free(&scratch->picked);
    vector_free(&scratch->byte_arrays);
    free(scratch);
}
