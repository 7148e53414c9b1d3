/* A copy already works out what the files' `pandas` key says of a query's columns, and reads their
 * categories. This asks the same of a plan that writes nothing. */
#include "query/pandas_metadata.h"

#include "query/plan.h"
#include "query/string_layout.h"
#include "scan/footers.h"
#include "text/utf8.h"
#include "writer/metadata/inherit.h"

typedef struct pandas_lookup {
    query_run *run;
    monitor watch; /* takes the warnings, which are about copies */
    inheritance known;
    json_editor editor;
    write_plan plan;
} pandas_lookup;

/* pandas itself goes by the first file, and other writers' tables are spared the rest. */
static lks_status first_file_has_key(pandas_lookup *self, bool *has_key, lks_error *error)
{
    const table_files *chosen = &self->run->chosen;
    file_list files = chosen->files;
    if (files.count == 0)
        TRY(table_first_file(chosen, &self->editor.memory, &files, error));
    if (files.count == 0)
        return LKS_OK;
    store_object object;
    parquet_footer *footer;
    TRY(footer_find(&chosen->state->source, files.items, &self->watch, &object, &footer, error));
    store_object_close(&object);
    for (size_t i = 0; i < footer->entry_count; i++)
        *has_key |= bytes_are(footer->entries[i].key, pandas_key.name);
    shared_release(&footer->head);
    return LKS_OK;
}

/* Adds the member `categories` to a column's entry, unless one of them is not text. */
static lks_status add_categories(json *entry, const category_list *list, bool is_ordered,
                                 arena *memory, lks_error *error)
{
    size_t count = list->entries.count;
    json *array = ARENA_NEW(memory, json, count + 1);
    TRY_ALLOC(array, error);
    const char *key = is_ordered ? "ordered_categories" : "categories";
    *array = (json){JSON_ARRAY, {key, strlen(key)}, .first = count ? array + 1 : NULL};
    for (size_t i = 0; i < count; i++) {
        lks_bytes name = leaf_bytes(&list->entries, (span){i, 1});
        if (utf8_valid_prefix(name) != name.size)
            return LKS_OK;
        array[i + 1] = (json){JSON_STRING, .text = {(const char *)name.data, name.size},
                              .next = i + 1 < count ? array + i + 2 : NULL};
    }
    *json_end(entry) = array;
    return LKS_OK;
}

static lks_status complete_document(pandas_lookup *self, json *document, lks_error *error)
{
    const field *result = &self->plan.stored;
    json_cursor entries = json_cursor_over(json_member(document, "columns"), "field_name");
    for (size_t i = 0; i < result->child_count; i++) {
        const column_traits *traits = &self->known.traits.children[i];
        const category_list *list =
            traits->categories ? traits->categories : traits->unordered_categories;
        json *entry = list && result->children[i].type == TYPE_STRING
                          ? json_cursor_find(&entries, result->children[i].name)
                          : NULL;
        if (entry)
            TRY(add_categories(entry, list, list == traits->categories, &self->editor.memory,
                               error));
    }
    if (self->run->shape.is_grouped)
        json_set_empty_array(json_member(document, "index_columns"));
    return LKS_OK;
}

static lks_status find_document(pandas_lookup *self, json **document, lks_error *error)
{
    query_run *run = self->run;
    inheritance *known = &self->known;
    row_origin origin = origin_of_result(run);
    origin.watch = &self->watch;
    TRY(traits_init(&known->traits, &self->plan.stored, &run->memory, error));
    TRY(inherit_from_files(known, &origin, &self->plan, &run->memory, error));
    for (size_t i = 0; i < known->traits.child_count; i++) {
        column_traits *column = &known->traits.children[i];
        column->declared_index = column->categories ? TYPE_INT32 : TYPE_NULL;
    }
    file_facts facts = {.row_count = known->file_rows,
                        .is_in_order = known->keys.file_count == 1 && !known->has_reordering,
                        .has_one_group = true,
                        .stored = &self->plan.stored,
                        .traits = &known->traits};
    metadata_entry *entries;
    size_t count;
    TRY(footer_keys_list(&known->keys, facts, &self->editor, &entries, &count, error));
    for (size_t i = 0; i < count; i++) {
        if (bytes_are(entries[i].key, pandas_key.name))
            *document = json_edit_parse(&self->editor, entries[i].value);
    }
    return self->editor.failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status inquire(pandas_lookup *self, char **text, lks_error *error)
{
    bool has_key = false;
    json *document = NULL;
    TRY(first_file_has_key(self, &has_key, error));
    if (has_key)
        TRY(find_document(self, &document, error));
    if (!document)
        return LKS_OK;
    lks_bytes printed;
    TRY(complete_document(self, document, error));
    TRY(json_edit_print(&self->editor, document, &printed, error));
    text_builder copy = {0};
    text_add(&copy, printed.data, printed.size);
    return text_finish(&copy, text, error);
}

lks_status pandas_metadata_of_run(query_run *run, char **text, lks_error *error)
{
    pandas_lookup self = {run,
                          .plan = {.context = run->setting.context, .stored = run->shape.result}};
    monitor_init(&self.watch);
    self.watch.outer = run->setting.watch;
    lks_status status = inquire(&self, text, error);
    lks_stats spent;
    monitor_read(&self.watch, &spent);
    monitor_count_io(run->setting.watch, spent.requests, spent.bytes_read, 0);
    monitor_destroy(&self.watch);
    traits_free(&self.known.traits);
    footer_keys_free(&self.known.keys);
    json_edit_free(&self.editor);
    return status;
}
