#include "table/hive/generation.h"

#include "store/upload.h"
#include "table/partition.h"
#include "text/utf8.h"

#include <inttypes.h>

enum { LONGEST_NAME = 200 };

/* With `content` it publishes the entry, and without it removes it. */
static lks_status change_entry(const journal_place *place, const char *name,
                               const lks_bytes *content, lks_error *error)
{
    TRY_ALLOC(name, error);
    arena scratch = {0};
    const char *within = path_join(LAKESIFT_FOLDER, name, &scratch);
    const char *path = within ? path_join(place->root, within, &scratch) : NULL;
    lks_status status = !path ? FAIL_MEMORY(error)
                        : content
                            ? store_write_all(place->store, path, *content, false, NULL, error)
                            : store_remove(place->store, path, error);
    arena_free(&scratch);
    return content && status == LKS_ERROR_EXISTS ? LKS_OK : status;
}

lks_status journal_put(const journal_place *place, const char *name, lks_error *error)
{
    return change_entry(place, name, &(lks_bytes){0}, error);
}

lks_status journal_remove(const journal_place *place, const char *name, lks_error *error)
{
    return change_entry(place, name, NULL, error);
}

static void add_string_and_end(text_builder *text, const char *string)
{
    text_add(text, string, strlen(string) + 1);
}

lks_status generation_offer(const journal_place *place, const journal *base, const generation *next,
                            lks_error *error)
{
    text_builder text = {0};
    text_add_string(&text, JOURNAL_HEADER);
    add_string_and_end(&text, next->winner);
    partition_types_add(&text, next->keys, ",");
    add_string_and_end(&text, "");
    for (size_t i = 0; i < next->replaced.count; i++)
        add_string_and_end(&text, next->replaced.items[i]);
    char name[sizeof JOURNAL_COMMIT + 20];
    (void)snprintf(name, sizeof name, JOURNAL_COMMIT "%" PRIu64, base->generation + 1);
    lks_bytes content = {(const uint8_t *)text.data, text.size};
    lks_status status = change_entry(place, text.failed ? NULL : name, &content, error);
    text_free(&text);
    return status;
}

/* As much of the list as fits goes into the name, so that the record is empty as a rule: Polars
 * refuses a folder with any other file that is not Parquet. */
static lks_status write_record(const journal_place *place, const journal *self, lks_error *error)
{
    char prefix[sizeof JOURNAL_RECORD_1 + 20];
    (void)snprintf(prefix, sizeof prefix, JOURNAL_RECORD_1 "%" PRIu64, self->generation);
    text_builder list = {0}, name = {0};
    partition_types_add(&list, self->keys, ",");
    const uint8_t *text = (const uint8_t *)text_view(&list);
    size_t size = MIN(list.size, (size_t)LONGEST_NAME) + 1;
    do {
        size--;
        name.size = 0;
        partition_add_folder_name(&name, &(field){.name = prefix, .type = TYPE_STRING},
                                  &(value){.kind = VALUE_BYTES, .bytes = {text, size}});
    } while (!name.failed && (name.size > LONGEST_NAME || utf8_continues(text[size])));
    lks_status status = change_entry(place, list.failed || name.failed ? NULL : name.data,
                                     &(lks_bytes){text + size, list.size - size}, error);
    text_free(&list);
    text_free(&name);
    return status;
}

static bool is_journal_entry(const char *path)
{
    return text_after(path, LAKESIFT_FOLDER "/") || strstr(path, "/" LAKESIFT_FOLDER "/");
}

/* An entry goes only after the files that it hides. */
static lks_status remove_replaced(const journal_place *place, path_list replaced, arena *scratch,
                                  lks_error *error)
{
    path_list files = {0}, entries = {0};
    for (size_t i = 0; i < replaced.count; i++)
        TRY(path_list_add(is_journal_entry(replaced.items[i]) ? &entries : &files,
                          replaced.items[i], scratch, error));
    TRY(remove_files_below(place->context, place->store, place->root, files, error));
    return remove_files_below(place->context, place->store, place->root, entries, error);
}

static bool is_superseded(const journal *self, const journal_entry *entry)
{
    if (entry->kind == ENTRY_COMMIT)
        return true;
    if (entry->kind == ENTRY_RECORD)
        return entry->number < self->generation;
    return self->is_unsettled && text_after(entry->name, JOURNAL_ACCEPTS);
}

lks_status generation_settle(const journal_place *place, const journal *self, lks_error *error)
{
    if (self->is_unsettled) {
        arena scratch = {0};
        lks_status status = remove_replaced(place, self->replaced, &scratch, error);
        arena_free(&scratch);
        TRY(status);
        if (*self->winner)
            TRY(journal_remove(place, self->winner, error));
        TRY(write_record(place, self, error));
    }
    for (size_t i = 0; i < self->entry_count; i++) {
        if (is_superseded(self, &self->entries[i]))
            TRY(journal_remove(place, self->entries[i].name, error));
    }
    return LKS_OK;
}
