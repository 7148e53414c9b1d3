#include "table/hive/file_kind.h"

#include "table/paths.h"

#include <strings.h>

static const char *const PARQUET[] = {"parquet", "parq", "pq", NULL};
static const char *const CODECS[] = {"gzip", "gz",  "snappy",       "sz",      "zstd",
                                     "zst",  "lz4", "lz4raw",       "lz4_raw", "brotli",
                                     "br",   "lzo", "uncompressed", NULL};

/* What editors, browsers and tools that copy call an old or an unfinished file. */
static const char *const LEFTOVERS[] = {
    "bak",        "backup",     "bk",      "bkp",       "old",     "orig",     "save",
    "swp",        "tmp",        "temp",    "part",      "partial", "filepart", "download",
    "crdownload", "inprogress", "pending", "_COPYING_", NULL};

static bool is_one_of(lks_str word, const char *const *words)
{
    while (*words &&
           (strlen(*words) != word.size || strncasecmp(*words, word.data, word.size) != 0))
        words++;
    return *words != NULL;
}

/* What follows the last dot before `end`; `data` is NULL if there is none. */
static lks_str extension_before(const char *name, const char *end)
{
    const char *start = end;
    while (start > name && start[-1] != '.')
        start--;
    return (lks_str){start > name ? start : NULL, (size_t)(end - start)};
}

/* Spark counts a task's files from `.c000` on, and gives those of a Hive table no other ending. */
static bool is_parquet_extension(lks_str text)
{
    bool is_count = text.size >= strlen("c000") && text.data[0] == 'c' &&
                    strspn(text.data + 1, "0123456789") == text.size - 1;
    return is_count || is_one_of(text, PARQUET);
}

file_kind file_kind_of(const char *path)
{
    const char *name = path_name(path), *end = name + strlen(name);
    lks_str extension = extension_before(name, end);
    if (end > name && end[-1] == '~')
        return FILE_FOREIGN;
    if (!extension.data)
        return FILE_UNSURE;
    if (is_parquet_extension(extension))
        return FILE_PARQUET;
    if (is_one_of(extension, LEFTOVERS))
        return FILE_FOREIGN;
    lks_str earlier = extension_before(name, extension.data - 1);
    return is_one_of(extension, CODECS) && earlier.data && is_parquet_extension(earlier)
               ? FILE_PARQUET
               : FILE_SUSPECT;
}

/* The magic at the start tells, so that a Parquet file which was cut short is still an error. */
static lks_status starts_like_parquet(lks_store *store, const char *path,
                                      const lks_object_info *known, monitor *watch, bool *answer,
                                      lks_error *error)
{
    store_object object;
    TRY(store_object_open(&object, store, path, known, watch, error));
    char magic[4] = {0};
    lks_range start = {0, MIN(sizeof magic, object.info.size), magic};
    lks_status status = store_object_read(&object, &start, 1, watch, error);
    store_object_close(&object);
    *answer = memcmp(magic, "PAR1", 4) == 0 || memcmp(magic, "PARE", 4) == 0;
    return store_blame(store, path, status, error);
}

lks_status file_kind_settle(lks_store *store, const char *path, const lks_object_info *known,
                            monitor *watch, file_kind *kind, lks_error *error)
{
    bool is_parquet = false;
    lks_status status = starts_like_parquet(store, path, known, watch, &is_parquet, error);
    /* A note or a log beside the data may be private, or be changing. */
    bool is_out_of_reach =
        status == LKS_ERROR_DENIED || status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CHANGED;
    TRY(*kind == FILE_SUSPECT && is_out_of_reach ? LKS_OK : status);
    *kind = !is_parquet ? FILE_FOREIGN : *kind == FILE_UNSURE ? FILE_PARQUET : FILE_MISNAMED;
    return LKS_OK;
}

lks_status fail_misnamed_file(const lks_store *store, const char *path, lks_error *error)
{
    return FAIL(
        error, LKS_ERROR_ARGUMENT,
        "%s%s: it is Parquet, but is not named so. To take it in, end its name in .parquet, "
        "or open a glob that ends in its extension; to leave it out, end its name in .bak, "
        "or open a glob that ends in .parquet",
        store->label, path);
}
