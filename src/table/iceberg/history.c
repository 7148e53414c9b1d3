/* A snapshot and its ancestors, as their summaries describe them. */
#include "table/history.h"

#include "base/text_index.h"
#include "table/iceberg/state.h"

typedef struct ancestry {
    arena memory;
    text_index ids;
    const json **entries; /* by number in `ids`; NULL once listed, so that a cycle ends */
    size_t count;
} ancestry;

static lks_status index_snapshots(ancestry *self, const json *metadata, lks_error *error)
{
    for (const json *at = json_first(json_get(metadata, "snapshots")); at; at = at->next) {
        const json *id = json_get(at, "snapshot-id");
        uint32_t number = TEXT_NOT_FOUND;
        if (id)
            TRY(text_index_add(&self->ids, id->text, NULL, &number, error));
        if (number == self->count)
            TRY_PUSH(&self->memory, self->entries, self->count, at, error);
    }
    return LKS_OK;
}

/* NULL if it has expired. */
static const json *take_snapshot(ancestry *self, const json *id)
{
    uint32_t number = id ? text_index_find(&self->ids, id->text) : TEXT_NOT_FOUND;
    if (number >= self->count)
        return NULL;
    const json *entry = self->entries[number];
    self->entries[number] = NULL;
    return entry;
}

/* A summary that has figures leaves out those that are zero. */
static int64_t change_count(const json *entry, const char *key)
{
    int64_t count = iceberg_summary_count(entry, key);
    return count < 0 && iceberg_summary_count(entry, "total-records") >= 0 ? 0 : count;
}

static lks_status add_snapshot(const json *entry, batch *rows, lks_error *error)
{
    const json *summary = json_get(entry, "summary");
    history_row row = {.operation = json_get_string(summary, "operation"),
                       .parameters = summary ? summary->text : (lks_str){0},
                       .files_added = MAX(change_count(entry, "added-data-files"), 0),
                       .files_removed = MAX(change_count(entry, "deleted-data-files"), 0),
                       .rows_added = change_count(entry, "added-records"),
                       .rows_removed = change_count(entry, "deleted-records")};
    json_to_integer(json_get(entry, "snapshot-id"), &row.version);
    json_to_integer(json_get(entry, "timestamp-ms"), &row.millis);
    return history_add_row(rows, &row, error);
}

lks_status iceberg_history(snapshot *state, uint64_t limit, monitor *watch, batch *rows,
                           lks_error *error)
{
    (void)watch;
    const iceberg_snapshot *self = iceberg_snapshot_of(state);
    ancestry all = {0};
    lks_status status = index_snapshots(&all, self->metadata, error);
    const json *entry = take_snapshot(&all, json_get(self->current, "snapshot-id"));
    while (status == LKS_OK && entry && (limit == 0 || rows->row_count < limit)) {
        status = add_snapshot(entry, rows, error);
        entry = take_snapshot(&all, json_get(entry, "parent-snapshot-id"));
    }
    text_index_free(&all.ids);
    arena_free(&all.memory);
    return status;
}
