#include "table/hive/journal.h"

#include "store/local.h"
#include "table/partition.h"

#include <inttypes.h>
#include <stdlib.h>

#define FILE_PREFIX "part-"
#define HEADER_1 "lakesift journal 1\n"
#define LARGEST_RECORD MIB

enum { TIME_DIGITS = 16, MOST_ATTEMPTS = 8 };

/* The key in text that starts `TIME-KEY`, or NULL. */
static const char *key_after_time(const char *text)
{
    if (!text || strspn(text, "0123456789") != TIME_DIGITS || text[TIME_DIGITS] != '-')
        return NULL;
    const char *key = text + TIME_DIGITS + 1;
    return strspn(key, "0123456789abcdef") == OWNER_RANDOM_DIGITS ? key : NULL;
}

static void parse_pending(journal_entry *entry, const char *id)
{
    entry->key = key_after_time(id);
    if (entry->key || strlen(id) < OWNER_ID_DIGITS)
        return;
    entry->key = id;
    entry->replaces_some = strcmp(id + OWNER_ID_DIGITS, JOURNAL_REPLACES) == 0;
    const char *generation = text_after(id + OWNER_ID_DIGITS, JOURNAL_REPARTITIONS);
    entry->repartitions = generation != NULL;
    generation = generation ? generation : text_after(id + OWNER_ID_DIGITS, JOURNAL_CLAIMS);
    entry->number = generation ? strtoull(generation, NULL, 10) : 0;
}

lks_status journal_add_entry(journal *self, const char *name, const lks_object_info *info,
                             arena *memory, lks_error *error)
{
    static const char *const prefixes[] = {
        [ENTRY_PENDING] = JOURNAL_PENDING,       [ENTRY_CLOCK] = JOURNAL_CLOCK,
        [ENTRY_COMMIT] = JOURNAL_COMMIT,         [ENTRY_RECORD] = JOURNAL_RECORD_1,
        [ENTRY_REPLACED_1] = JOURNAL_REPLACED_1, [ENTRY_DONE] = JOURNAL_DONE};
    if (info->is_folder || !*name || strchr(name, '/'))
        return LKS_OK;
    if (text_after(name, JOURNAL_RECORD) && !text_after(name, JOURNAL_RECORD_1))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "its record of partition types was written by a newer lakesift");
    journal_entry entry = {.size = info->size, .modified_micros = info->modified_micros};
    TRY_ALLOC(entry.name = arena_string(memory, name), error);
    for (journal_entry_kind kind = ENTRY_PENDING; kind < COUNT_OF(prefixes); kind++) {
        const char *rest = text_after(entry.name, prefixes[kind]);
        if (!rest)
            continue;
        entry.kind = kind;
        if (kind == ENTRY_PENDING) {
            parse_pending(&entry, rest);
        } else {
            entry.number = strtoull(rest, NULL, 10);
            entry.key = key_after_time(rest);
        }
    }
    TRY_PUSH(memory, self->entries, self->entry_count, entry, error);
    return LKS_OK;
}

typedef struct journal_listing {
    journal *result;
    arena *memory;
} journal_listing;

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    const journal_listing *listing = argument;
    return journal_add_entry(listing->result, name, info, listing->memory, error);
}

static lks_status list_entries(journal *result, const journal_place *place, arena *memory,
                               lks_error *error)
{
    *result = (journal){0};
    lks_list_request request = {.folder = path_join(place->root, LAKESIFT_FOLDER, memory),
                                .on_entry = note_entry,
                                .argument = &(journal_listing){result, memory}};
    TRY_ALLOC(request.folder, error);
    lks_status status =
        store_is_local(place->store)
            ? store_blame(place->store, request.folder, local_list_at_once(&request, error), error)
            : store_list(place->store, &request, place->watch, error);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

static const journal_entry *latest_of_kind(const journal *self, journal_entry_kind kind)
{
    const journal_entry *latest = NULL;
    for (size_t i = 0; i < self->entry_count; i++) {
        const journal_entry *entry = &self->entries[i];
        if (entry->kind == kind && (!latest || entry->number > latest->number))
            latest = entry;
    }
    return latest;
}

const journal_entry *journal_find(const journal *self, const char *name)
{
    for (size_t i = 0; i < self->entry_count; i++) {
        if (strcmp(self->entries[i].name, name) == 0)
            return &self->entries[i];
    }
    return NULL;
}

bool journal_is_unfinished(const journal *self, const journal_entry *entry)
{
    return entry->kind == ENTRY_PENDING &&
           !(self->is_unsettled && strcmp(entry->name, self->winner) == 0);
}

static const journal_entry *find_unfinished(const journal *self, const char *key)
{
    for (size_t i = 0; key && i < self->entry_count; i++) {
        const journal_entry *entry = &self->entries[i];
        if (journal_is_unfinished(self, entry) && entry->key &&
            memcmp(entry->key, key, OWNER_RANDOM_DIGITS) == 0)
            return entry;
    }
    return NULL;
}

/* The content of an entry, followed by a NUL. */
typedef struct entry_content {
    const char *path, *start, *end;
} entry_content;

/* Fails with LKS_ERROR_CHANGED if the entry has gone. */
static lks_status read_entry(const journal_place *place, const journal_entry *entry, arena *memory,
                             entry_content *content, lks_error *error)
{
    const char *name = path_join(LAKESIFT_FOLDER, entry->name, memory);
    TRY_ALLOC(content->path = name ? path_join(place->root, name, memory) : NULL, error);
    buffer bytes = {0};
    size_t size = 0;
    lks_status status =
        entry->size == 0 ? LKS_OK
                         : store_read_all(place->store, content->path, NULL, place->context->memory,
                                          &bytes, &size, place->watch, error);
    content->start = status == LKS_OK ? arena_copy(memory, bytes.data, size) : NULL;
    buffer_free(&bytes);
    if (status == LKS_ERROR_NOT_FOUND)
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: it was written to while it was being listed",
                    place->store->label, place->root);
    TRY(status);
    TRY_ALLOC(content->start, error);
    content->end = content->start + size;
    return LKS_OK;
}

static lks_status fail_damaged(const journal_place *place, const entry_content *content,
                               lks_error *error)
{
    return FAIL(error, LKS_ERROR_UNSUPPORTED, "%s%s: it is damaged, or from a later lakesift",
                place->store->label, content->path);
}

/* Settling removes what these paths name, so none may lead out of the table. */
static bool stays_within(const char *path)
{
    size_t size = strlen(path);
    return size > 0 && path[0] != '/' && !text_after(path, "../") && !strstr(path, "/../") &&
           strcmp(path_name(path), "..") != 0 && !strstr(path, "..\\");
}

static lks_status add_replaced(journal *self, const journal_place *place,
                               const entry_content *content, const char *path, arena *memory,
                               lks_error *error)
{
    if (!path || path > content->end)
        return fail_damaged(place, content, error);
    for (; path < content->end; path += strlen(path) + 1)
        TRY(stays_within(path) ? path_list_add(&self->replaced, path, memory, error)
                               : fail_damaged(place, content, error));
    return LKS_OK;
}

static lks_status parse_keys(journal *self, const journal_place *place, const char *path,
                             const char *list, arena *memory, lks_error *error)
{
    TRY_ALLOC(list, error);
    lks_error cause;
    lks_status status = partition_types_parse(list, memory, &self->keys, &cause);
    if (status == LKS_OK && self->keys->child_count == 0)
        self->keys = NULL;
    if (status == LKS_OK)
        return LKS_OK;
    status = lks_error_set(error, status == LKS_ERROR_ARGUMENT ? LKS_ERROR_CORRUPT : status,
                           cause.message);
    return store_blame(place->store, path, status, error);
}

/* The list is in the record's name, and what does not fit there is its content. */
static lks_status read_record(journal *self, const journal_place *place,
                              const journal_entry *record, arena *memory, lks_error *error)
{
    partition_name name;
    entry_content rest;
    TRY(partition_name_split((lks_str){record->name, strlen(record->name)}, memory, &name, error));
    TRY(read_entry(place, record, memory, &rest, error));
    const char *list = arena_format(memory, "%s%.*s", name.text.data ? name.text.data : "?",
                                    (int)LARGEST_RECORD, rest.start);
    self->generation = record->number;
    return parse_keys(self, place, rest.path, list, memory, error);
}

/* Settling frees the name of a commit, which a write that has lost may then take. So what was read
 * is the winner's only if there is still no record afterwards. */
static lks_status read_commit(journal *self, const journal_place *place,
                              const journal_entry *commit, arena *memory, lks_error *error)
{
    entry_content content;
    journal again;
    TRY(read_entry(place, commit, memory, &content, error));
    TRY(list_entries(&again, place, memory, error));
    const journal_entry *record = latest_of_kind(&again, ENTRY_RECORD);
    if (!journal_find(&again, commit->name) || (record && record->number >= commit->number))
        return FAIL(error, LKS_ERROR_CHANGED, "%s%s: it was written to while it was being listed",
                    place->store->label, place->root);

    const char *winner = text_after(content.start, JOURNAL_HEADER);
    const char *keys = winner ? winner + strlen(winner) + 1 : content.end;
    if (keys >= content.end)
        return fail_damaged(place, &content, error);
    self->generation = commit->number;
    self->is_unsettled = true;
    self->winner = winner;
    TRY(parse_keys(self, place, content.path, keys, memory, error));
    return add_replaced(self, place, &content, keys + strlen(keys) + 1, memory, error);
}

static lks_status note_ended_appends(journal *self, arena *memory, lks_error *error)
{
    path_list owners = {0};
    for (size_t i = 0; i < self->entry_count; i++) {
        if (self->entries[i].kind == ENTRY_DONE)
            TRY(path_list_add(&owners, text_after(self->entries[i].name, JOURNAL_DONE), memory,
                              error));
    }
    path_list_sort(owners);
    for (size_t i = 0; i < self->entry_count; i++) {
        journal_entry *entry = &self->entries[i];
        if (entry->kind == ENTRY_PENDING &&
            path_list_has(owners, text_after(entry->name, JOURNAL_PENDING)))
            entry->kind = ENTRY_ENDED;
    }
    return LKS_OK;
}

static lks_status read_entries(journal *self, const journal_place *place, arena *memory,
                               lks_error *error)
{
    const journal_entry *record = latest_of_kind(self, ENTRY_RECORD);
    const journal_entry *commit = latest_of_kind(self, ENTRY_COMMIT);
    if (commit && (!record || commit->number > record->number))
        TRY(read_commit(self, place, commit, memory, error));
    else if (record)
        TRY(read_record(self, place, record, memory, error));

    TRY(note_ended_appends(self, memory, error));
    for (size_t i = self->entry_count; i-- > 0;) { /* the latest tick is usually the last */
        const journal_entry *entry = &self->entries[i];
        if (entry->kind == ENTRY_CLOCK && entry->number > self->clock &&
            !find_unfinished(self, entry->key))
            self->clock = entry->number;
        if (entry->kind == ENTRY_REPLACED_1 && !find_unfinished(self, entry->key)) {
            entry_content list;
            TRY(read_entry(place, entry, memory, &list, error));
            TRY(add_replaced(self, place, &list, text_after(list.start, HEADER_1), memory, error));
        }
    }
    path_list_sort(self->replaced);
    return LKS_OK;
}

lks_status journal_complete(journal *self, const journal_place *place, arena *memory,
                            lks_error *error)
{
    lks_status status = read_entries(self, place, memory, error);
    for (int attempt = 1; attempt < MOST_ATTEMPTS && status == LKS_ERROR_CHANGED; attempt++) {
        TRY(list_entries(self, place, memory, error));
        status = read_entries(self, place, memory, error);
    }
    return status;
}

lks_status journal_load(journal *result, const journal_place *place, arena *memory,
                        lks_error *error)
{
    TRY(list_entries(result, place, memory, error));
    return journal_complete(result, place, memory, error);
}

bool journal_is_empty(const journal *self)
{
    for (size_t i = 0; i < self->entry_count; i++) {
        if (self->entries[i].kind != ENTRY_OTHER)
            return false;
    }
    return true;
}

char *journal_name_file(written_file_kind kind, uint64_t micros, const owner_id *owner,
                        size_t number, arena *memory)
{
    char part[32] = "";
    if (kind != FILE_ALONE)
        (void)snprintf(part, sizeof part, "-%s%07zu", kind == FILE_OF_APPEND ? "a" : "", number);
    return arena_format(memory, FILE_PREFIX "%016" PRIu64 "-%.*s%s.parquet", micros,
                        OWNER_RANDOM_DIGITS, owner->text, part);
}

/* NULL unless the file is one of several. */
static const char *key_of_file(const char *path)
{
    const char *key = key_after_time(text_after(path_name(path), FILE_PREFIX));
    return key && key[OWNER_RANDOM_DIGITS] == '-' ? key : NULL;
}

bool journal_names_claim(const char *path)
{
    const char *key = key_of_file(path);
    return key && !text_after(key + OWNER_RANDOM_DIGITS, "-a");
}

bool journal_may_hide(const char *path)
{
    return key_of_file(path) != NULL;
}

const journal_entry *journal_find_writer(const journal *self, const char *path)
{
    return find_unfinished(self, key_of_file(path));
}

bool journal_hides(const journal *before, const journal *after, const char *path)
{
    if (path_list_has(before->replaced, path))
        return true;
    const char *key = key_of_file(path);
    if (find_unfinished(before, key) || find_unfinished(after, key))
        return true;
    return key && after->clock != before->clock && text_after(key + OWNER_RANDOM_DIGITS, "-a") &&
           strtoull(key - 1 - TIME_DIGITS, NULL, 10) > before->clock;
}
