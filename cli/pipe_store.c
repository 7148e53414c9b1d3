#include "pipe_store.h"

#include "output.h"
#include "terminal.h"

#define PIPE_PATH "<stdout>"
#define ONE_FILE_ONLY "standard output takes one plain Parquet file, not a folder or a table"

static lks_status find_nothing(lks_error *error)
{
    return lks_error_set(error, LKS_ERROR_NOT_FOUND, "there is no such file");
}

static lks_status stat_object(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    (void)self, (void)path, (void)info;
    return find_nothing(error);
}

static lks_status list_objects(void *self, const lks_list_request *request, lks_error *error)
{
    (void)self, (void)request;
    return find_nothing(error);
}

static lks_status open_object(void *self, const char *path, lks_object_info *info, void **object,
                              lks_error *error)
{
    (void)object;
    return stat_object(self, path, info, error);
}

static void read_object(void *self, void *object, lks_read_request *request)
{
    (void)self, (void)object;
    request->done(request, find_nothing(request->error));
}

static void forget(void *self, void *handle)
{
    (void)self, (void)handle;
}

static lks_status create_upload(void *self, const char *path, void **upload, lks_error *error)
{
    *upload = self;
    return strcmp(path, PIPE_PATH) == 0 ? LKS_OK
                                        : lks_error_set(error, LKS_ERROR_ARGUMENT, ONE_FILE_ONLY);
}

static lks_status append_bytes(void *self, void *upload, const void *data, size_t size,
                               lks_error *error)
{
    (void)self, (void)upload;
    lks_error cause;
    lks_status status = output_write(data, size, &cause);
    return status == LKS_OK ? LKS_OK : lks_error_set(error, status, cause.message);
}

static lks_status publish_upload(void *self, void *upload, bool replace, lks_error *error)
{
    (void)self, (void)upload, (void)replace, (void)error;
    return LKS_OK;
}

static lks_status remove_object(void *self, const char *path, lks_error *error)
{
    (void)self, (void)path;
    return find_nothing(error);
}

lks_status write_to_pipe(struct ArrowArrayStream *rows, const lks_write_options *options,
                         lks_write_stats *written, lks_error *error)
{
    static lks_store_operations operations = {.stat = stat_object,
                                              .list = list_objects,
                                              .open = open_object,
                                              .read = read_object,
                                              .close = forget,
                                              .create = create_upload,
                                              .append = append_bytes,
                                              .publish = publish_upload,
                                              .discard = forget,
                                              .remove = remove_object};
    if (terminal_kind(STANDARD_OUTPUT) == CHANNEL_TERMINAL)
        return FAIL_USAGE(error, "Parquet is not for a terminal; pipe it, or add > out.parquet");
    if (options->partition_by_count > 0 || options->mode > LKS_WRITE_OVERWRITE ||
        options->replace_where || options->file_size > 0 ||
        (options->table_format && strcmp(options->table_format, "parquet") != 0))
        return FAIL_USAGE(error, ONE_FILE_ONLY);
    lks_write_options piped = *options;
    TRY(lks_store_open(&piped.store, &operations, &operations, error));
    lks_status status = lks_write(PIPE_PATH, rows, &piped, written, error);
    lks_store_close(piped.store);
    return status;
}
