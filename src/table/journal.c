#include "table/journal.h"

#include "table/partition.h"

#include <stdlib.h>

typedef struct loader {
    journal *result;
    arena *memory;
} loader;

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    const loader *self = argument;
    if (info->is_folder || !(after(name, JOURNAL_PENDING) || after(name, JOURNAL_REPLACED)))
        return LKS_OK;
    const char *copy = arena_string(self->memory, name);
    TRY_ALLOC(copy, error);
    TRY_PUSH(self->memory, self->result->entries, self->result->entry_count, copy, error);
    return LKS_OK;
}

/* Whether `text` starts with the id of a pending write, and then has `separator`. */
static bool is_pending(const journal *writes, const char *text, char separator)
{
    for (size_t i = 0; i < writes->entry_count; i++) {
        const char *id = after(writes->entries[i], JOURNAL_PENDING);
        const char *rest = id ? after(text, id) : NULL;
        if (rest && *rest == separator)
            return true;
    }
    return false;
}

static lks_status add_paths(const loader *self, const buffer *bytes, size_t size, lks_error *error)
{
    const char *text = arena_copy(self->memory, bytes->data, size);
    TRY_ALLOC(text, error);
    const char *path = after(text, JOURNAL_HEADER);
    if (!path)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "it is damaged, or from a later lakesift");
    for (; path < text + size; path += strlen(path) + 1)
        TRY_PUSH(self->memory, self->result->hidden_paths, self->result->hidden_count, path, error);
    return LKS_OK;
}

static lks_status read_replaced(const loader *self, const lks_context *context, lks_store *store,
                                const char *path, monitor *watch, lks_error *error)
{
    TRY_ALLOC(path, error);
    buffer bytes = {0};
    size_t size;
    lks_status status =
        store_read_all(store, path, NULL, context->memory, &bytes, &size, watch, error);
    if (status == LKS_OK)
        status = store_blame(store, path, add_paths(self, &bytes, size, error), error);
    buffer_free(&bytes);
    /* Its writer has just removed the files, and then the list. */
    return status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CHANGED ? LKS_OK : status;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

lks_status journal_load(journal *result, const lks_context *context, lks_store *store,
                        const char *root, monitor *watch, arena *memory, lks_error *error)
{
    *result = (journal){0};
    loader self = {result, memory};
    const char *folder = path_join(root, LAKESIFT_FOLDER, memory);
    TRY_ALLOC(folder, error);
    lks_list_request request = {.folder = folder, .on_entry = note_entry, .argument = &self};
    lks_status status = store_list(store, &request, watch, error);
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);

    for (size_t i = 0; i < result->entry_count; i++) {
        const char *id = after(result->entries[i], JOURNAL_REPLACED);
        if (id && !is_pending(result, id, '\0'))
            TRY(read_replaced(&self, context, store, path_join(folder, result->entries[i], memory),
                              watch, error));
    }
    if (result->hidden_count > 0)
        qsort((void *)result->hidden_paths, result->hidden_count, sizeof(char *), compare_paths);
    return LKS_OK;
}

bool journal_hides(const journal *writes, const char *path)
{
    if (writes->entry_count == 0)
        return false;
    const char *slash = strrchr(path, '/');
    const char *id = after(slash ? slash + 1 : path, JOURNAL_FILE_PREFIX);
    if (id && is_pending(writes, id, '-'))
        return true;
    return writes->hidden_count > 0 &&
           bsearch((const void *)&path, (const void *)writes->hidden_paths, writes->hidden_count,
                   sizeof(char *), compare_paths);
}

bool journal_may_have_written(const char *path)
{
    enum { TIME_DIGITS = 16 };
    const char *slash = strrchr(path, '/');
    const char *id = after(slash ? slash + 1 : path, JOURNAL_FILE_PREFIX);
    return id && strspn(id, "0123456789") == TIME_DIGITS;
}
