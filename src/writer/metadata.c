/* The keys and values that a writer puts in its footers. */
#include "writer/state.h"

#include "parquet/arrow_metadata.h"

#include <stdlib.h>

static bool same_bytes(lks_bytes a, lks_bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* An entry's key and value share one allocation, which starts at the key. */
lks_status metadata_set(metadata_list *list, metadata_entry entry, lks_error *error)
{
    /* A schema that came from another file may still carry that file's. */
    if (same_bytes(entry.key,
                   (lks_bytes){(const uint8_t *)ARROW_SCHEMA_KEY, strlen(ARROW_SCHEMA_KEY)}))
        return LKS_OK;
    metadata_entry *items = realloc(list->items, (list->count + 1) * sizeof *items);
    TRY_ALLOC(items, error);
    list->items = items;
    uint8_t *bytes = malloc(entry.key.size + entry.value.size + 1);
    TRY_ALLOC(bytes, error);
    memcpy(bytes, entry.key.data, entry.key.size);
    memcpy(bytes + entry.key.size, entry.value.data, entry.value.size);

    size_t index = 0;
    while (index < list->count && !same_bytes(items[index].key, entry.key))
        index++;
    if (index < list->count)
        free((void *)items[index].key.data);
    else
        list->count++;
    items[index] =
        (metadata_entry){{bytes, entry.key.size}, {bytes + entry.key.size, entry.value.size}};
    list->is_encoded = false;
    return LKS_OK;
}

void metadata_free(metadata_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->items[i].key.data);
    free(list->items);
    sink_free(&list->encoded);
}

lks_status writer_encode_metadata(lks_writer *writer, lks_bytes *encoded, lks_error *error)
{
    metadata_list *list = &writer->metadata;
    if (!list->is_encoded) {
        list->encoded.memory = writer->context->memory;
        list->encoded.size = 0;
        TRY(file_metadata_encode(&list->encoded, &writer->plan, writer->layout, list->items,
                                 list->count, error));
        list->is_encoded = true;
    }
    *encoded = sink_view(&list->encoded);
    return LKS_OK;
}

/* pyarrow reads these back as dictionary arrays, which it cannot make from the delta encodings. */
static void spare_dictionary_columns(lks_writer *writer)
{
    for (size_t i = 0; writer->layout && i < writer->plan.column_count; i++) {
        const column_plan *column = &writer->plan.columns[i];
        leaf_plan *leaf = &writer->plan.leaves[column->first_leaf];
        if (writer->layout->children[column->index].kind == LAYOUT_DICTIONARY && leaf->width == 0)
            leaf->rival = leaf->fallback;
    }
}

lks_status metadata_start(lks_writer *writer, lks_error *error)
{
    spare_dictionary_columns(writer);
    metadata_entry entry;
    for (size_t at = 0;
         writer->layout && arrow_metadata_next(writer->layout->metadata, &at, &entry);)
        TRY(metadata_set(&writer->metadata, entry, error));
    return LKS_OK;
}

lks_status metadata_note_stream(lks_writer *writer, const arrow_layout *layout, lks_error *error)
{
    (void)writer, (void)layout, (void)error;
    return LKS_OK;
}

lks_status metadata_note_array(lks_writer *writer, const arrow_layout *layout,
                               const struct ArrowArray *rows, lks_error *error)
{
    (void)writer, (void)layout, (void)rows, (void)error;
    return LKS_OK;
}
