#include "parquet/read/workspace.h"

#include <stdlib.h>

#define LARGEST_SPARE (256 * KIB)

lks_status workspace_new(workspace **result, lks_context *context, lks_error *error)
{
    static const field binary = {.name = "", .type = TYPE_BINARY};
    workspace *scratch = malloc(sizeof *scratch); /* its arrays stay untouched until used */
    TRY_ALLOC(scratch, error);
    memset(scratch, 0, offsetof(workspace, codes));
    scratch->context = context;
    lks_status status = vector_init(&scratch->byte_arrays, &binary, context, error);
    scratch->kernels = scratch->byte_arrays.kernels;
    if (status != LKS_OK) {
        workspace_free(scratch);
        return status;
    }
    scratch->codecs.tier = scratch->kernels->tier;
    *result = scratch;
    return LKS_OK;
}

void workspace_free(workspace *scratch)
{
    if (!scratch)
        return;
    decompressor_free(&scratch->codecs);
    for (size_t kind = 0; kind < SPARE_KINDS; kind++)
        buffer_free(&scratch->spares[kind]);
    buffer_free(&scratch->decoded);
    buffer_free(&scratch->picked);
    vector_free(&scratch->byte_arrays);
    free(scratch);
}

static void keep_larger(buffer *kept, buffer *offered)
{
    if (offered->capacity <= kept->capacity)
        return;
    buffer_free(kept);
    *kept = *offered;
    *offered = (buffer){0};
}

void workspace_keep(workspace *scratch, spare_kind kind, buffer *bytes)
{
    if (bytes->capacity <= MIN(LARGEST_SPARE, memory_budget(scratch->context->memory) / 1024))
        keep_larger(&scratch->spares[kind], bytes);
}

void workspace_reuse(workspace *scratch, spare_kind kind, buffer *bytes)
{
    keep_larger(bytes, &scratch->spares[kind]);
}
