#include "table/listed/file_set.h"

#include <stdlib.h>

enum { MAX_FILES = 1000 * 1000 * 1000 };

static void destroy(shared *head)
{
    file_set *files = CONTAINER_OF(head, file_set, head);
    memory_refund(files->source.context->memory, files->charged);
    shared_release(files->origin);
    vector_free(&files->rows);
    text_index_free(&files->partitions);
    buffer_free(&files->records);
    arena_free(&files->memory);
    free(files);
}

lks_status file_set_new(file_set **result, const file_source *source, lks_error *error)
{
    file_set *files = *result = calloc(1, sizeof *files);
    TRY_ALLOC(files, error);
    shared_init(&files->head, destroy);
    files->source = *source;
    files->source.matching = MATCH_BY_NAME;
    files->identity = cache_new_owner(source->context->cache);
    return LKS_OK;
}

void file_set_release(file_set *files)
{
    if (files)
        shared_release(&files->head);
}

lks_status file_set_add(file_set *files, listed_file file, lks_str partition, lks_error *error)
{
    if (files->count == MAX_FILES)
        return FAIL(error, LKS_ERROR_LIMIT, "the table has more than a billion files");
    size_t used = files->count * sizeof file;
    TRY(buffer_reserve(&files->records, files->source.context->memory, used + sizeof file, used,
                       error));
    TRY(text_index_add(&files->partitions, partition, &files->memory, &file.partition, error));
    ((listed_file *)files->records.data)[files->count++] = file;
    return LKS_OK;
}

lks_status file_set_charge(file_set *files, lks_error *error)
{
    TRY(memory_charge(files->source.context->memory, files->memory.size - files->charged, error));
    files->charged = files->memory.size;
    return LKS_OK;
}
