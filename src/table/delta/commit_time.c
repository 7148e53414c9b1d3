#include "table/delta/commit_time.h"

#include "table/delta/actions.h"
#include "text/calendar.h"

enum { NANOS_PER_MILLI = 1000 * 1000 };

int64_t *commit_file_times(const log_files *commits, arena *memory)
{
    int64_t *times = ARENA_NEW(memory, int64_t, commits->count);
    for (size_t i = 0; times && i < commits->count; i++) {
        times[i] = floor_divide(commits->items[i].info.modified_micros, 1000);
        if (i > 0)
            times[i] = MAX(times[i], times[i - 1] + 1);
    }
    return times;
}

typedef enum { NOT_STAMPED, STAMPED_BY_THEN, STAMPED_LATER } stamp;

static lks_status read_stamp(const lks_table *table, const log_file *commit, int128 nanos,
                             monitor *watch, stamp *result, lks_error *error)
{
    action_reader reader = {.table = table, .watch = watch};
    log_actions actions = {0};
    lks_status status = actions_read_file(&reader, commit, &actions, error);
    action_reader_free(&reader);
    bool is_later = (int128)actions.timestamp_millis * NANOS_PER_MILLI > nanos;
    *result = !actions.has_timestamp ? NOT_STAMPED : is_later ? STAMPED_LATER : STAMPED_BY_THEN;
    return status;
}

/* Once in-commit timestamps are on, every commit has one, and they ascend. This drops from the end
 * of `commits` those stamped after `nanos`, and gives the stamp of the last one left. */
static lks_status drop_later_stamps(const lks_table *table, log_files *commits, int128 nanos,
                                    monitor *watch, stamp *last, lks_error *error)
{
    size_t low = 0;
    *last = NOT_STAMPED;
    for (size_t probe = commits->count - 1; low < commits->count;) {
        stamp found = NOT_STAMPED;
        TRY(read_stamp(table, &commits->items[probe], nanos, watch, &found, error));
        if (found == STAMPED_LATER) {
            commits->count = probe;
        } else {
            *last = found;
            low = probe + 1;
        }
        probe = low + (commits->count - low) / 2;
    }
    return LKS_OK;
}

static lks_status drop_later_files(log_files *commits, int128 nanos, lks_error *error)
{
    arena scratch = {0};
    const int64_t *times = commit_file_times(commits, &scratch);
    TRY_ALLOC(times, error);
    while (commits->count > 0 && (int128)times[commits->count - 1] * NANOS_PER_MILLI > nanos)
        commits->count--;
    arena_free(&scratch);
    return LKS_OK;
}

lks_status commit_version_as_of(const lks_table *table, const log_listing *listing,
                                const char *text, monitor *watch, int64_t *version,
                                lks_error *error)
{
    int128 nanos = 0;
    bool inexact = false;
    if (!calendar_parse_instant((lks_str){text, strlen(text)}, &nanos, &inexact))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "as_of \"%s\" is not a time such as 2024-03-09 14:05:00", text);
    log_files commits = listing->commits;
    stamp last = NOT_STAMPED;
    TRY(drop_later_stamps(table, &commits, nanos, watch, &last, error));
    if (last == NOT_STAMPED)
        TRY(drop_later_files(&commits, nanos, error));
    if (commits.count == 0)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s%s: the log has no commit as early as %s",
                    table->source.store->label, table->path, text);
    *version = commits.items[commits.count - 1].version;
    return LKS_OK;
}
