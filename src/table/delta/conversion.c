#include "table/delta/conversion.h"

#include "table/delta/load.h"
#include "table/listed/path.h"

#include <assert.h>
#include <stdlib.h>

#define FIRST_COMMIT LOG_FOLDER "/00000000000000000000.json"
#define ROOM_FOR_FIRST_LINE (16 * KIB)

typedef struct adopted_files {
    bool is_known; /* false once the first commit is gone */
    text_index paths;
    arena memory;
} adopted_files;

bool commit_adopts_files(const json *commit_info)
{
    lks_str operation = json_get_string(commit_info, "operation");
    /* delta-rs long recorded a conversion as the mere creation of a table. */
    return str_is(operation, "CONVERT") || str_is(operation, "CLONE") ||
           (str_starts_with(operation, "CREATE") &&
            str_starts_with(json_get_string(commit_info, "clientVersion"), "delta-rs"));
}

static void adopted_files_free(adopted_files *adopted)
{
    if (!adopted)
        return;
    text_index_free(&adopted->paths);
    arena_free(&adopted->memory);
    free(adopted);
}

static void destroy(shared *head)
{
    table_origin *origin = CONTAINER_OF(head, table_origin, head);
    adopted_files_free(origin->adopted);
    free(origin);
}

lks_status file_set_add_origin(file_set *files, const lks_table *table, const log_listing *listing,
                               lks_error *error)
{
    table_origin *origin = calloc(1, sizeof *origin);
    TRY_ALLOC(origin, error);
    shared_init(files->origin = &origin->head, destroy);
    origin->table = table;
    const log_file *first = log_files_find(&listing->commits, 0);
    origin->is_listed = first != NULL;
    if (first)
        origin->info = first->info;
    return first || !listing->is_whole ? LKS_OK : table_origin_learn(origin, NULL, error);
}

static lks_status add_paths(adopted_files *adopted, const log_actions *commit, lks_error *error)
{
    for (const file_action *action = commit->first; action; action = action->next) {
        lks_str path = {action->file.path, strlen(action->file.path)};
        TRY(text_index_add(&adopted->paths, path, &adopted->memory, &(uint32_t){0}, error));
    }
    return LKS_OK;
}

/* Queries may race to learn it, so that none waits past its deadline for another. */
lks_status table_origin_learn(table_origin *origin, const log_actions *first_commit,
                              lks_error *error)
{
    adopted_files *adopted = calloc(1, sizeof *adopted), *none = NULL;
    TRY_ALLOC(adopted, error);
    adopted->is_known = first_commit != NULL;
    lks_status status = first_commit && first_commit->adopts_files
                            ? add_paths(adopted, first_commit, error)
                            : LKS_OK;
    if (status != LKS_OK || !atomic_compare_exchange_strong(&origin->adopted, &none, adopted))
        adopted_files_free(adopted);
    return status;
}

/* A first commit may be huge, and its first line nearly always shows that it adopts nothing. */
static lks_status first_line_clears(action_reader *reader, const store_object *commit, bool *clears,
                                    lks_error *error)
{
    size_t size = ROOM_FOR_FIRST_LINE;
    if (commit->info.size <= size)
        return LKS_OK; /* it is as cheap to read whole */
    TRY(buffer_reserve(&reader->bytes, reader->table->source.context->memory, size, 0, error));
    lks_range start = {0, size, reader->bytes.data};
    TRY(store_blame(commit->store, commit->path,
                    store_object_read(commit, &start, 1, reader->watch, error), error));
    const char *text = (const char *)reader->bytes.data;
    const char *end = memchr(text, '\n', size);
    const json *line = NULL, *info = NULL;
    if (end && json_parse(&reader->json, (lks_str){text, (size_t)(end - text)}, NULL, &line,
                          NULL) == LKS_OK)
        info = json_get(line, "commitInfo");
    *clears = info && !commit_adopts_files(info);
    return LKS_OK;
}

static lks_status read_first_commit(const table_origin *origin, action_reader *reader,
                                    log_actions *actions, lks_error *error)
{
    log_file file = {.path = path_in_folder(origin->table->path,
                                            (lks_str){FIRST_COMMIT, strlen(FIRST_COMMIT)},
                                            &reader->passing)};
    TRY_ALLOC(file.path, error);
    store_object commit;
    TRY(store_object_open(&commit, origin->table->source.store, file.path,
                          origin->is_listed ? &origin->info : NULL, reader->watch, error));
    bool clears = false;
    lks_status status = first_line_clears(reader, &commit, &clears, error);
    file.info = commit.info;
    store_object_close(&commit);
    return status != LKS_OK || clears ? status : actions_read_file(reader, &file, actions, error);
}

static lks_status find_adopted(table_origin *origin, monitor *watch, lks_error *error)
{
    if (origin->adopted)
        return LKS_OK;
    monitor uncounted; /* the log's files are not among the query's figures */
    monitor_init(&uncounted);
    uncounted.outer = watch;
    action_reader reader = {.table = origin->table, .watch = &uncounted};
    log_actions actions = {0};
    lks_status status = read_first_commit(origin, &reader, &actions, error);
    if (status == LKS_OK || delta_may_go_around(status))
        status = table_origin_learn(origin, status == LKS_OK ? &actions : NULL, error);
    action_reader_free(&reader);
    monitor_destroy(&uncounted);
    return status;
}

lks_status table_origin_prepare(table_origin *origin, const statistics_request *request,
                                lks_error *error)
{
    return request->column_count > 0 ? find_adopted(origin, request->watch, error) : LKS_OK;
}

time_window written_window(const json *metadata, const log_file *listed_in)
{
    enum { COARSEST_FILE_TIME = 1000 }; /* object stores keep whole seconds */
    int64_t created = 0, listed = listed_in->info.modified_micros / 1000 + COARSEST_FILE_TIME;
    /* Every conversion records when it made the table. */
    if (!json_to_integer(json_get(metadata, "createdTime"), &created))
        return (time_window){INT64_MIN, INT64_MAX};
    /* A log that seems older than its table has lost its times, as in some archives. */
    return (time_window){MIN(created, INT64_MAX - 1) + 1, listed > created ? listed : INT64_MAX};
}

static bool may_be_adopted(const table_origin *origin, const listed_file *file, bool is_in_window)
{
    const adopted_files *adopted = origin->adopted;
    assert(adopted);
    if (file->is_adopted || !adopted->is_known)
        return file->is_adopted || !is_in_window;
    return adopted->paths.count > 0 &&
           text_index_find(&adopted->paths, (lks_str){file->path, strlen(file->path)}) !=
               TEXT_NOT_FOUND;
}

lks_status distrust_if_adopted(table_origin *origin, const listed_file *file, bool is_in_window,
                               statistics_work *work, size_t entry, lks_error *error)
{
    /* Some writers leave a footer's total of rows at 0. Any other total is true. */
    int64_t *row_count = statistics_row_count(work->result, entry);
    if (work->request.column_count == 0 && *row_count != 0)
        return LKS_OK;
    TRY(find_adopted(origin, work->request.watch, error));
    if (!may_be_adopted(origin, file, is_in_window))
        return LKS_OK;
    if (*row_count == 0)
        *row_count = COUNT_UNKNOWN;
    for (size_t i = 0; i < work->request.column_count; i++)
        *statistics_cell(work->result, entry, i) = (file_bounds){0};
    return LKS_OK;
}
