#include "column/arrow/stream.h"

#include <errno.h>

int arrow_error_code(lks_status status)
{
    switch (status) {
    case LKS_OK:
        return 0;
    case LKS_ERROR_ARGUMENT:
    case LKS_ERROR_QUERY:
    case LKS_ERROR_SCHEMA:
    case LKS_ERROR_OVERFLOW:
        return EINVAL;
    case LKS_ERROR_MEMORY:
    case LKS_ERROR_BUDGET:
        return ENOMEM;
    default:
        return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    batch_source *source = stream->private_data;
    return arrow_error_code(arrow_export_schema(source->schema, schema, &source->failure));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    batch_source *source = stream->private_data;
    *array = (struct ArrowArray){0};
    if (source->failure.status != LKS_OK)
        return arrow_error_code(source->failure.status);

    batch rows = {0};
    lks_status status = source->next(source, &rows, &source->failure);
    if (status == LKS_OK && rows.row_count > 0)
        status = arrow_export_batch(&rows, array, &source->failure);
    else
        batch_free(&rows);
    source->failure.status = status;
    return arrow_error_code(status);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    batch_source *source = stream->private_data;
    return source->failure.status == LKS_OK ? NULL : source->failure.message;
}

static void release(struct ArrowArrayStream *stream)
{
    batch_source *source = stream->private_data;
    source->destroy(source);
    stream->release = NULL;
}

void arrow_stream_open(struct ArrowArrayStream *stream, batch_source *source)
{
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, source};
}

batch_source *arrow_stream_source(struct ArrowArrayStream *stream)
{
    return stream->release == release ? stream->private_data : NULL;
}
