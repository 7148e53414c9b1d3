/* From a writer's URI and options to its committer, and to what the write is to remove. */
#include "writer/state.h"

#include "expr/syntax/parser.h"
#include "store/local.h"
#include "store/resolve.h"
#include "writer/metadata/provenance.h"

static bool ends_in_slash(const char *uri)
{
    size_t size = uri_is_absolute(uri) ? strcspn(uri, "?") : strlen(uri);
    return size > 0 && uri[size - 1] == '/';
}

static lks_status open_at(lks_writer *writer, write_target target, const char *uri,
                          lks_error *error)
{
    char *path = arena_string(&writer->memory, target.path);
    TRY_ALLOC(target.path = path, error);
    if (store_is_local(target.store)) {
        if (!*path)
            return FAIL(error, LKS_ERROR_ARGUMENT, "the destination is empty");
        local_path_normalize(path);
    }
    target.is_folder |= !*path || ends_in_slash(uri) || ends_in_slash(path);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    return committer_open(&writer->destination, &target, error);
}

static lks_status read_format(const char *name, written_format *format, lks_error *error)
{
    *format = !name                                 ? FORMAT_AS_FOUND
              : names_match_any_case(name, "delta") ? FORMAT_DELTA
                                                    : FORMAT_PARQUET;
    if (*format != FORMAT_PARQUET || names_match_any_case(name, "parquet"))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "the table format must be delta or parquet, not \"%.100s\"", name);
}

static lks_status read_mode(const lks_write_options *options, write_target *target,
                            lks_error *error)
{
    lks_write_mode mode = options->mode;
    if ((unsigned)mode > LKS_WRITE_REPLACE_PARTITIONS ||
        (unsigned)options->schema_mode > LKS_SCHEMA_REPLACE)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the mode or the schema mode is unknown");
    if (options->replace_where && mode > LKS_WRITE_OVERWRITE)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a write that replaces the rows of a filter cannot also %s",
                    mode == LKS_WRITE_APPEND ? "be an append" : "replace partitions");
    target->replacing = options->replace_where                 ? REPLACING_MATCHES
                        : mode == LKS_WRITE_REPLACE_PARTITIONS ? REPLACING_PARTITIONS
                                                               : REPLACING_NOTHING;
    target->mode = target->replacing == REPLACING_NOTHING ? mode : LKS_WRITE_APPEND;
    return LKS_OK;
}

static lks_status read_filter(lks_writer *writer, const lks_write_options *options,
                              lks_error *error)
{
    removal *old = &writer->old_rows;
    const char *name = options->time_zone;
    old->clock = query_clock_now(NULL);
    if (name)
        TRY(time_zone_find((lks_str){name, strlen(name)}, &old->clock.zone, error));
    parse_options params = {options->replace_where_params,
                            .param_count = options->replace_where_param_count};
    if (!options->replace_where)
        return params.param_count == 0 ? LKS_OK
                                       : FAIL(error, LKS_ERROR_ARGUMENT,
                                              "there are parameters, but no filter for them");
    return filter_parse(options->replace_where, &params, &writer->memory, &old->filter, error);
}

lks_status writer_open_destination(lks_writer *writer, const char *uri,
                                   const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(uri, error);
    write_target target = {writer->context, options->store, uri,
                           .may_split = options->file_size > 0, .options = options};
    TRY(read_mode(options, &target, error));
    TRY(read_format(options->table_format, &target.format, error));
    TRY(read_filter(writer, options, error));
    target.is_folder = options->partition_by_count > 0 || target.mode == LKS_WRITE_APPEND ||
                       target.format == FORMAT_DELTA || target.may_split;
    store_location found = {0};
    if (!options->store) {
        TRY(store_resolve(&found, uri, options->storage_options, options->storage_option_count,
                          writer->context, error));
        target.store = found.store;
        target.path = found.path;
    }
    lks_status status = open_at(writer, target, uri, error);
    store_location_free(&found);
    return status;
}

static bool poll_writer(void *writer, const lks_stats *stats)
{
    (void)stats;
    return writer_poll(writer, NULL) == LKS_OK;
}

static lks_status bind_rules(lks_writer *writer, const lks_write_options *options, lks_error *error)
{
    const written_columns *columns = &writer->written;
    const removal *old = &writer->old_rows;
    if (columns->rule_count == 0 && !old->filter)
        return LKS_OK;
    TRY(rule_checker_init(&writer->rules, &writer->schema, columns->table_schema, writer->context,
                          error));
    for (size_t i = 0; i < columns->rule_count; i++)
        TRY(rule_checker_add(&writer->rules, columns->rules[i], old->clock, error));
    if (!old->filter)
        return LKS_OK;
    row_rule own = {arena_format(&writer->memory, "the filter of the rows that it replaces (%s)",
                                 options->replace_where),
                    old->filter};
    TRY_ALLOC(own.name, error);
    return rule_checker_add(&writer->rules, own, old->clock, error);
}

lks_status writer_prepare_removal(lks_writer *writer, const lks_write_options *options,
                                  lks_error *error)
{
    committer *place = writer->destination;
    removal *old = &writer->old_rows;
    if (place->target.replacing == REPLACING_PARTITIONS && writer->written.key_count == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s%s: it has no partitions to replace; name the columns to partition by, or "
                    "overwrite it, or replace the rows of a filter",
                    place->target.store->label, place->target.path);
    TRY(bind_rules(writer, options, error));
    writer->watch.on_progress = poll_writer;
    writer->watch.progress_argument = writer;
    old->destination = place;
    old->watch = &writer->watch;
    old->is_dry_run = options->dry_run;
    if (options->compression)
        TRY_ALLOC(old->compression = arena_string(&writer->memory, options->compression), error);
    old->is_active = removal_is_needed(place);
    return LKS_OK;
}

static lks_status follow_source(lks_writer *writer, const table_files *source, lks_error *error)
{
    committer *place = writer->destination;
    removal *old = &writer->old_rows;
    bool is_same = false;
    if (place->operations->note_source)
        TRY(place->operations->note_source(place, source->state, error));
    if (old->is_active && !old->has_committed && !writer->copies_itself)
        TRY(committer_is_source(place, source, &is_same, error));
    writer->copies_itself |= is_same;
    return is_same ? removal_choose_from(old, source->table, source->state, NULL, error) : LKS_OK;
}

lks_status writer_note_source(lks_writer *writer, const arrow_layout *layout, lks_error *error)
{
    if (!layout || !layout->attachment)
        return LKS_OK;
    provenance *link = CONTAINER_OF(layout->attachment, provenance, head);
    mutex_lock(&link->lock);
    lks_status status =
        link->origin.chosen ? follow_source(writer, link->origin.chosen, error) : LKS_OK;
    mutex_unlock(&link->lock);
    return status;
}

static lks_status take_old_rows(lks_writer *writer, lks_error *error)
{
    removal *old = &writer->old_rows;
    const partition_set *all = &writer->partitions;
    if (writer->destination->target.replacing != REPLACING_PARTITIONS)
        return removal_take_matches(old, all->count > 0, error);
    for (size_t i = 0; i < all->count; i++)
        TRY(removal_note_partition(old, all->items[i]->folder, error));
    return removal_take_partitions(old, error);
}

lks_status writer_commit(lks_writer *writer, bool is_last, lks_error *error)
{
    committer *place = writer->destination;
    removal *old = &writer->old_rows;
    bool has_rows = writer->partitions.count > 0;
    if (!is_last && !place->target.is_folder)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "one file can only be finished; to commit, end the destination with /");
    /* Old rows stay until there are new ones to replace them, or none will come. */
    bool would_replace = place->target.mode == LKS_WRITE_OVERWRITE || old->filter;
    bool lacks_log = committer_starts_log(place);
    if (!is_last && !has_rows && would_replace && !lacks_log)
        return LKS_OK;
    if (!has_rows && !place->has_data)
        TRY(partitions_add_empty_file(writer, error));
    TRY(partitions_flush(writer, true, error));
    TRY(pipeline_drain(writer->pipeline, error));
    monitor_claim(&writer->watch);
    if (old->is_active)
        TRY(take_old_rows(writer, error));
    partitions_clear(&writer->partitions);
    TRY(removal_commit(old, is_last, error));
    monitor_tell_warnings(&writer->watch, writer->on_warning, writer->warning_argument);
    if (is_last || !old->is_active)
        return LKS_OK;
    return error_prefix(error, removal_choose(old, error),
                        "the new rows are committed, but the writer cannot go on");
}
