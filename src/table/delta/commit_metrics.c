#include "table/delta/commit_metrics.h"

#include "table/delta/actions.h"
#include "table/delta/log_bounds.h"

#include <inttypes.h>

static const struct {
    const char *operation, *added, *removed;
} DELTA_RS_KEYS[] = {{"WRITE", "num_added_files", "num_removed_files"},
                     {"DELETE", "num_added_files", "num_removed_files"},
                     {"UPDATE", "num_added_files", "num_removed_files"},
                     {"MERGE", "num_target_files_added", "num_target_files_removed"},
                     {"OPTIMIZE", "numFilesAdded", "numFilesRemoved"},
                     {"RESTORE", "numRestoredFile", "numRemovedFile"}};

/* Spark writes its numbers as strings. */
static int64_t metric(const json *commit_info, const char *key)
{
    const json *given = json_get(json_get(commit_info, "operationMetrics"), key);
    int64_t number = 0;
    if (given && given->text.size > 0)
        json_to_integer(&(json){JSON_NUMBER, .text = given->text}, &number);
    return number;
}

commit_metrics commit_metrics_read(const json *commit_info)
{
    lks_str operation = json_get_string(commit_info, "operation");
    if (str_starts_with(json_get_string(commit_info, "engineInfo"), OWN_ENGINE))
        return (commit_metrics){metric(commit_info, "numAddedFiles"),
                                metric(commit_info, "numRemovedFiles"), 0};
    if (str_starts_with(json_get_string(commit_info, "clientVersion"), "delta-rs")) {
        for (size_t i = 0; i < COUNT_OF(DELTA_RS_KEYS); i++) {
            if (str_is(operation, DELTA_RS_KEYS[i].operation))
                return (commit_metrics){metric(commit_info, DELTA_RS_KEYS[i].added),
                                        metric(commit_info, DELTA_RS_KEYS[i].removed), 0};
        }
    }
    /* Spark counts the empty files that it then leaves out, so only missing rows prove a cut. */
    lks_str mode = json_get_string(json_get(commit_info, "operationParameters"), "mode");
    int64_t rows = metric(commit_info, "numOutputRows");
    if (str_starts_with(json_get_string(commit_info, "engineInfo"), "Apache-Spark/") &&
        str_is(operation, "WRITE") && str_is(mode, "Append") && rows > 0)
        return (commit_metrics){metric(commit_info, "numFiles"), 0, rows};
    return (commit_metrics){0};
}

/* A file with no statistics may have any number of rows. */
static lks_status lacks_rows(const log_actions *actions, json_reader *reader, bool *result,
                             lks_error *error)
{
    int64_t left = actions->promised.excusing_rows;
    for (const file_action *action = actions->first; action && left > 0; action = action->next) {
        int64_t rows = 0;
        if (action->is_add)
            TRY(log_row_count(reader, action->file.json, &rows, error));
        left -= rows == COUNT_UNKNOWN ? left : rows;
    }
    *result = left > 0;
    return LKS_OK;
}

lks_status commit_metrics_verify(const log_actions *actions, json_reader *reader, lks_error *error)
{
    const commit_metrics *promised = &actions->promised;
    int64_t added = actions->change_file_count, removed = 0;
    for (const file_action *action = actions->first; action; action = action->next)
        ++*(action->is_add ? &added : &removed);
    bool lacks_added = added < promised->added_files;
    if (lacks_added && promised->excusing_rows > 0)
        TRY(lacks_rows(actions, reader, &lacks_added, error));
    if (!lacks_added && removed >= promised->removed_files)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CORRUPT,
                "it says that it %s %" PRId64 " files, but names %" PRId64
                "; it was cut short or edited",
                lacks_added ? "adds" : "removes",
                lacks_added ? promised->added_files : promised->removed_files,
                lacks_added ? added : removed);
}
