#include "writer/state.h"

#include <stdlib.h>

lks_status metadata_set(metadata_list *list, metadata_entry entry, lks_error *error)
{
    list->is_encoded = false;
    return footer_keys_set(&list->known.keys, entry, error);
}

void metadata_free(metadata_list *list)
{
    traits_free(&list->known.traits);
    footer_keys_free(&list->known.keys);
    shared_release(list->latest_provenance);
    sink_free(&list->encoded);
}

static lks_status add_keys(lks_writer *writer, const metadata_entry *entries, size_t count,
                           source_kind kind, lks_error *error)
{
    const field *stored = &writer->plan.stored;
    column_map map = {stored, (const char **)calloc(stored->child_count, sizeof *map.names),
                      writer->plan.column_count == stored->child_count};
    TRY_ALLOC(map.names, error);
    for (size_t i = 0; i < stored->child_count; i++)
        map.names[i] = stored->children[i].name;
    lks_status status =
        footer_keys_add_source(&writer->metadata.known.keys, kind, entries, count, &map, error);
    free((void *)map.names);
    return status;
}

lks_status metadata_carry(lks_writer *writer, const metadata_entry *entries, size_t count,
                          lks_error *error)
{
    return add_keys(writer, entries, count, SOURCE_SCHEMA, error);
}

static lks_status add_schema_keys(lks_writer *writer, const arrow_layout *layout, source_kind kind,
                                  lks_error *error)
{
    size_t count = 0;
    metadata_entry entry;
    for (size_t position = 0; arrow_metadata_next(layout->metadata, &position, &entry);)
        count++;
    metadata_entry *entries = calloc(count + 1, sizeof *entries);
    TRY_ALLOC(entries, error);
    for (size_t i = 0, position = 0; i < count; i++)
        arrow_metadata_next(layout->metadata, &position, &entries[i]);
    lks_status status = add_keys(writer, entries, count, kind, error);
    free(entries);
    return status;
}

/* Takes in what the files say, if the schema is a query's whose stream is still open. */
static lks_status follow_provenance(lks_writer *writer, const arrow_layout *layout,
                                    lks_error *error)
{
    metadata_list *list = &writer->metadata;
    shared_release(list->latest_provenance);
    list->latest_provenance = layout->attachment;
    if (!layout->attachment)
        return LKS_OK;
    shared_retain(layout->attachment);
    provenance *link = CONTAINER_OF(layout->attachment, provenance, head);
    lks_status status = LKS_OK;
    mutex_lock(&link->lock);
    if (link->origin.chosen && link->origin.column_count == writer->schema.child_count)
        status =
            inherit_from_files(&list->known, &link->origin, &writer->plan, &writer->memory, error);
    mutex_unlock(&link->lock);
    return status;
}

static lks_status apply_traits(lks_writer *writer, lks_error *error)
{
    metadata_list *list = &writer->metadata;
    if (writer->stats.rows > 0)
        return traits_check_applied(&list->known.traits, &writer->plan.stored, error);
    return traits_apply(&list->known.traits, &writer->plan, writer->layout, &writer->memory,
                        &list->declared, error);
}

lks_status metadata_start(lks_writer *writer, lks_error *error)
{
    if (!writer->layout)
        return LKS_OK;
    TRY(traits_init(&writer->metadata.known.traits, &writer->schema, &writer->memory, error));
    TRY(add_schema_keys(writer, writer->layout, SOURCE_SCHEMA, error));
    TRY(follow_provenance(writer, writer->layout, error));
    return apply_traits(writer, error);
}

lks_status metadata_note_stream(lks_writer *writer, const arrow_layout *layout, lks_error *error)
{
    metadata_list *list = &writer->metadata;
    if (!writer->layout)
        return LKS_OK;
    list->is_encoded = false;
    if (!layout->attachment)
        return writer->stats.rows > 0 ? add_schema_keys(writer, layout, SOURCE_LATER_SCHEMA, error)
                                      : LKS_OK;
    if (layout->attachment == list->latest_provenance)
        return LKS_OK;
    TRY(follow_provenance(writer, layout, error));
    return apply_traits(writer, error);
}

lks_status metadata_note_array(lks_writer *writer, const arrow_layout *layout,
                               const struct ArrowArray *rows, lks_error *error)
{
    if (!writer->layout)
        return LKS_OK;
    writer->metadata.rows_given += (uint64_t)rows->length;
    return traits_add_dictionaries(&writer->metadata.known.traits, &writer->schema, layout, rows,
                                   writer->context, error);
}

static file_facts facts_of_file(const lks_writer *writer, bool has_one_group)
{
    const metadata_list *list = &writer->metadata;
    const inheritance *known = &list->known;
    bool is_whole = writer->layout && writer->plan.column_count == writer->schema.child_count &&
                    list->files_ended == 0 && known->keys.source_count == 1 &&
                    (known->keys.file_count == 0 || known->file_rows == list->rows_given);
    return (file_facts){.row_count = list->rows_given,
                        .is_whole = is_whole,
                        .is_in_order = is_whole && !known->has_reordering,
                        .has_one_group = has_one_group,
                        .stored = &writer->plan.stored,
                        .traits = writer->layout ? &known->traits : NULL};
}

static lks_status encode_using(lks_writer *writer, file_facts facts, json_editor *editor,
                               lks_error *error)
{
    metadata_list *list = &writer->metadata;
    metadata_entry *entries;
    size_t count;
    TRY(footer_keys_list(&list->known.keys, facts, editor, &entries, &count, error));
    list->encoded.memory = writer->context->memory;
    list->encoded.size = 0;
    return file_metadata_encode(&list->encoded, &writer->plan, list->declared, entries, count,
                                error);
}

lks_status writer_encode_metadata(lks_writer *writer, bool has_one_group, lks_bytes *encoded,
                                  lks_error *error)
{
    metadata_list *list = &writer->metadata;
    if (!list->is_encoded || list->is_for_one_group != has_one_group) {
        list->is_for_one_group = has_one_group;
        file_facts facts = facts_of_file(writer, has_one_group);
        json_editor editor = {0};
        lks_status status = encode_using(writer, facts, &editor, error);
        json_edit_free(&editor);
        TRY(status);
        list->is_encoded = !facts.is_whole; /* which holds for one file at most */
    }
    list->files_ended++;
    *encoded = sink_view(&list->encoded);
    return LKS_OK;
}
