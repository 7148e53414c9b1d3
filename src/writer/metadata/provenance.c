#include "writer/metadata/provenance.h"

#include <stdlib.h>

static void destroy_provenance(shared *head)
{
    provenance *self = CONTAINER_OF(head, provenance, head);
    mutex_destroy(&self->lock);
    free(self);
}

lks_status provenance_new(provenance **result, const row_origin *origin, lks_error *error)
{
    provenance *self = *result = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    shared_init(&self->head, destroy_provenance);
    mutex_init(&self->lock);
    self->origin = *origin;
    return LKS_OK;
}

void provenance_end(provenance *self)
{
    if (!self)
        return;
    mutex_lock(&self->lock);
    self->origin = (row_origin){0};
    mutex_unlock(&self->lock);
    shared_release(&self->head);
}
