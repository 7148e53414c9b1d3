/* Deciding whether a write may go to its destination, from what is there. */
#include "writer/destination.h"

#include "column/arrow_import.h"
#include "column/merge.h"
#include "column/names.h"
#include "store/local.h"
#include "store/local_system.h"
#include "table/folder_tree.h"
#include "table/journal.h"
#include "table/table.h"

#include <stdlib.h>

enum { MOST_LEVELS_DOWN = 256 };

static lks_status fail_delta(const destination *place, const char *folder, lks_error *error)
{
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "%s%s is a Delta table, whose files only its log may add or remove; write to "
                "another folder",
                place->store->label, *folder ? folder : ".");
}

static bool name_is_hidden(const char *name, bool is_folder)
{
    return (name[0] == '_' || name[0] == '.') && !(is_folder && strchr(name, '='));
}

/* Where a local path leads once its links are followed, or NULL if it is not there. */
static lks_status follow_links(destination *place, const char *path, const char **real,
                               lks_error *error)
{
    char *found = NULL;
    *real = NULL;
    lks_status status = store_is_local(place->store)
                            ? path_resolve_links(*path ? path : ".", &found, error)
                            : LKS_ERROR_NOT_FOUND;
    if (status != LKS_OK)
        return status == LKS_ERROR_MEMORY ? status : LKS_OK;
    *real = arena_string(&place->memory, found);
    free(found);
    return *real ? LKS_OK : FAIL_MEMORY(error);
}

static const char *folder_of(destination *place, const char *path)
{
    const char *slash = strrchr(path, '/');
    return arena_copy(&place->memory, path, slash ? (size_t)(slash - path) + (slash == path) : 0);
}

/* Delta leaves hidden folders alone, so they count as a top too, as do a drive and a share. */
static bool is_top(const char *folder)
{
    const char *slash = strrchr(folder, '/');
    const char *name = slash ? slash + 1 : folder;
    bool is_drive = !slash && strlen(name) == 2 && name[1] == ':';
    bool is_share = strncmp(folder, "//", 2) == 0 && strchr(folder + 2, '/') == slash;
    return !*name || name_is_hidden(name, true) || is_drive || is_share;
}

/* Goes up the path as it is written, and with `follows_links` also from where it really leads. */
static lks_status refuse_delta_above(destination *place, const char *folder, bool follows_links,
                                     lks_error *error)
{
    for (;; folder = folder_of(place, folder)) {
        const char *log = folder ? path_join(folder, DELTA_LOG_FOLDER, &place->memory) : NULL;
        TRY_ALLOC(log, error);
        lks_object_info info;
        lks_status status = store_stat(place->store, log, &info, NULL, error);
        if (status == LKS_OK)
            return fail_delta(place, folder, error);
        /* Credentials often reach no higher than the destination. */
        if (status != LKS_ERROR_NOT_FOUND && status != LKS_ERROR_DENIED)
            return status;
        const char *real = NULL;
        if (follows_links)
            TRY(follow_links(place, folder, &real, error));
        if (real) {
            TRY(refuse_delta_above(place, real, false, error));
            follows_links = false;
        }
        if (is_top(folder))
            return LKS_OK;
    }
}

static const char *full_path(destination *place, const char *name)
{
    return *name ? path_join(place->path, name, &place->memory) : place->path;
}

typedef struct folder_walk {
    destination *place;
    journal writes;
    const char *folder; /* being listed; like the rest, it starts below the destination */
    path_list folders, unnamed;
    const char *first_data, *first_other;
} folder_walk;

static lks_status note_data_file(folder_walk *walk, const char *path, lks_error *error)
{
    destination *place = walk->place;
    if (!walk->first_data && !journal_hides(&walk->writes, path))
        walk->first_data = path;
    if (place->mode == LKS_WRITE_OVERWRITE)
        TRY_PUSH(&place->memory, place->old_files.items, place->old_files.count, path, error);
    return LKS_OK;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    folder_walk *walk = argument;
    arena *memory = &walk->place->memory;
    if (strcmp(name, DELTA_LOG_FOLDER) == 0) {
        const char *folder = full_path(walk->place, walk->folder);
        return folder ? fail_delta(walk->place, folder, error) : FAIL_MEMORY(error);
    }
    if (name_is_hidden(name, info->is_folder) ||
        (walk->first_data && walk->place->mode != LKS_WRITE_OVERWRITE))
        return LKS_OK;
    const char *path = path_join(walk->folder, name, memory);
    TRY_ALLOC(path, error);
    if (info->is_folder) {
        TRY_PUSH(memory, walk->folders.items, walk->folders.count, path, error);
        return LKS_OK;
    }
    walk->first_other = walk->first_other ? walk->first_other : path;
    if (info->size > 0 && file_kind_of(name) == FILE_PARQUET)
        return note_data_file(walk, path, error);
    if (info->size >= 4 && file_kind_of(name) == FILE_UNSURE)
        TRY_PUSH(memory, walk->unnamed.items, walk->unnamed.count, path, error);
    return LKS_OK;
}

/* A file with no extension is data if it starts as Parquet does. */
static lks_status note_unnamed_file(folder_walk *walk, const char *name, lks_error *error)
{
    destination *place = walk->place;
    const char *path = full_path(place, name);
    TRY_ALLOC(path, error);
    store_object object;
    char magic[4];
    TRY(store_object_open(&object, place->store, path, NULL, NULL, error));
    lks_status status =
        store_object_read(&object, &(lks_range){0, sizeof magic, magic}, 1, NULL, error);
    store_object_close(&object);
    TRY(store_blame(place->store, path, status, error));
    bool is_data = memcmp(magic, "PAR1", 4) == 0 || memcmp(magic, "PARE", 4) == 0;
    return is_data ? note_data_file(walk, name, error) : LKS_OK;
}

/* An overwrite removes one table. Files in a folder that is no partition, or that a link leads out
 * to, may well be another's. */
static lks_status check_may_remove(destination *place, const char *folder, const char *file,
                                   lks_error *error)
{
    const char *path = full_path(place, folder);
    TRY_ALLOC(path, error);
    const char *root;
    const char *real;
    TRY(follow_links(place, place->path, &root, error));
    TRY(follow_links(place, path, &real, error));
    size_t size = root ? strlen(root) : 0;
    bool leads_out = root && real && (strncmp(real, root, size) != 0 || real[size] != '/');
    bool is_partition = true;
    for (const char *name = folder; name; name = strchr(name + 1, '/'))
        is_partition &= memchr(name, '=', strcspn(name + 1, "/") + 1) != NULL;
    if (is_partition && !leads_out)
        return LKS_OK;
    return store_blame(place->store, place->path,
                       FAIL(error, LKS_ERROR_EXISTS,
                            "%s is %s, so an overwrite will not remove it; write to another "
                            "folder, or move it away first",
                            file,
                            leads_out ? "reached through a link that leads out of the table"
                                      : "in a folder that is no key=value partition"),
                       error);
}

/* Only an overwrite needs more than the first data file. */
static lks_status walk_folder(folder_walk *walk, const char *folder, size_t level, lks_error *error)
{
    destination *place = walk->place;
    if (level > MOST_LEVELS_DOWN)
        return FAIL(error, LKS_ERROR_LIMIT, "folders are nested more than %d deep",
                    MOST_LEVELS_DOWN);
    size_t known = place->old_files.count;
    walk->folder = folder;
    walk->folders = walk->unnamed = (path_list){0};
    lks_list_request request = {
        .folder = full_path(place, folder), .on_entry = note_entry, .argument = walk};
    TRY_ALLOC(request.folder, error);
    lks_status status = store_list(place->store, &request, NULL, error);
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);

    path_list folders = walk->folders;
    bool wants_all = place->mode == LKS_WRITE_OVERWRITE;
    for (size_t i = 0; i < walk->unnamed.count && (wants_all || !walk->first_data); i++)
        TRY(note_unnamed_file(walk, walk->unnamed.items[i], error));
    if (level > 0 && place->old_files.count > known)
        TRY(check_may_remove(place, folder, place->old_files.items[known], error));
    for (size_t i = 0; i < folders.count && (wants_all || !walk->first_data); i++)
        TRY(walk_folder(walk, folders.items[i], level + 1, error));
    return LKS_OK;
}

static lks_status open_existing(const destination *place, const char *path, lks_table **table,
                                lks_error *error)
{
    return lks_table_open(
        table, path, &(lks_table_options){.context = place->context, .store = place->store}, error);
}

static bool read_schema(destination *place, const char *path, field *schema)
{
    lks_table *table = NULL;
    struct ArrowSchema exported;
    bool is_read = open_existing(place, path, &table, NULL) == LKS_OK &&
                   lks_table_schema(table, &exported, NULL) == LKS_OK;
    lks_table_close(table);
    if (!is_read)
        return false;
    is_read = arrow_import_schema(&exported, &place->memory, schema, NULL, NULL) == LKS_OK;
    exported.release(&exported);
    return is_read;
}

static bool has_columns(const field *schema, const field *wanted)
{
    for (size_t i = 0; i < wanted->child_count; i++) {
        const field *column = &wanted->children[i];
        const field *found = NULL;
        if (field_find_child(schema, column->name, &found, NULL) != LKS_OK || !found ||
            !field_same_type(found, column))
            return false;
    }
    return true;
}

/* A type that cannot be reconciled would make the column unreadable, in the old rows too. Columns
 * that one file has already change nothing, which saves reading the other footers. What cannot be
 * read says nothing either way. */
static lks_status check_columns(destination *place, const char *name, const file_plan *plan,
                                lks_error *error)
{
    const char *path = full_path(place, name);
    TRY_ALLOC(path, error);
    field added = {.name = "", .type = TYPE_STRUCT, .child_count = plan->column_count};
    TRY_ALLOC(added.children = ARENA_NEW(&place->memory, field, added.child_count), error);
    for (size_t i = 0; i < added.child_count; i++)
        added.children[i] = plan->stored.children[plan->columns[i].index];

    field first;
    field whole;
    bool has_first = read_schema(place, path, &first);
    if (has_first && has_columns(&first, &added))
        return LKS_OK;
    bool has_whole = read_schema(place, place->path, &whole);
    if (!has_whole && !has_first)
        return LKS_OK;
    schema_union both = {.memory = &place->memory};
    TRY(schema_union_add(&both, has_whole ? &whole : &first, has_whole ? "the table" : name,
                         error));
    TRY(schema_union_add(&both, &added, "the new rows", error));
    return error_prefix(error, field_check_readable(&both.root, error), "cannot append");
}

static void add_key_names(text_builder *text, const field *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_format(text, "%s\"%s\"", i > 0 ? ", " : "", keys[i].name);
    if (count == 0)
        text_add_string(text, "nothing");
}

/* The new folders take the table's spelling of the keys, since other engines mind the case. */
static lks_status adopt_key_names(destination *place, const field *keys, size_t count,
                                  lks_error *error)
{
    bool is_same = count == place->key_count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = names_match_any_case(keys[i].name, place->keys[i].name);
    for (size_t i = 0; is_same && i < count; i++)
        TRY_ALLOC(place->keys[i].name = arena_string(&place->memory, keys[i].name), error);
    if (is_same)
        return LKS_OK;
    text_builder text = {0};
    add_key_names(&text, keys, count);
    text_add_string(&text, ", and the new rows by ");
    add_key_names(&text, place->keys, place->key_count);
    error_format(error, LKS_ERROR_SCHEMA, "cannot append: the table is partitioned by %s",
                 text_view(&text));
    text_free(&text);
    return LKS_ERROR_SCHEMA;
}

/* Without a record, a key's type is inferred from all of its values, so new ones must leave it so.
 */
static lks_status check_inferred_keys(destination *place, const field *schema, lks_error *error)
{
    size_t first = 0;
    while (first < schema->child_count && schema->children[first].origin != ORIGIN_PARTITION)
        first++;
    const field *keys = schema->children + first;
    TRY(adopt_key_names(place, keys, schema->child_count - first, error));
    for (size_t i = 0; i < place->key_count; i++) {
        type_id type = place->keys[i].type;
        bool is_integer = type_is_signed(type) || (type_is_unsigned(type) && type != TYPE_UINT64);
        if (keys[i].type != (is_integer ? TYPE_INT64 : type))
            return FAIL(
                error, LKS_ERROR_SCHEMA,
                "cannot append: the folders of \"%s\" read as %s, but the new rows have %s; "
                "convert that column",
                keys[i].name, field_type_name(&keys[i]).text,
                field_type_name(&place->keys[i]).text);
    }
    return LKS_OK;
}

static lks_status check_unrecorded_keys(destination *place, const char *first_data,
                                        lks_error *error)
{
    if (place->key_count == 0 && !strchr(first_data, '='))
        return LKS_OK;
    lks_table *table;
    TRY(open_existing(place, place->path, &table, error));
    table_files chosen = {0};
    const field *schema;
    lks_status status =
        table_choose_files(table, &(table_request){0}, &place->memory, &chosen, error);
    chosen.files.count = MIN(chosen.files.count, 1);
    if (status == LKS_OK)
        status =
            table_files_schema(&chosen, SCHEMA_OF_CHOSEN, NULL, &place->memory, &schema, error);
    if (status == LKS_OK)
        status = check_inferred_keys(place, schema, error);
    table_files_release(&chosen);
    lks_table_close(table);
    return status;
}

static lks_status check_append(destination *place, const char *first_data, const file_plan *plan,
                               lks_error *error)
{
    const field *record = place->old_record;
    if (record)
        TRY(adopt_key_names(place, record->children, record->child_count, error));
    else if (first_data)
        TRY(check_unrecorded_keys(place, first_data, error));
    place->needs_record = place->key_count > 0 && (record || !first_data);
    return first_data ? check_columns(place, first_data, plan, error) : LKS_OK;
}

static lks_status plan_overwrite(destination *place, const journal *writes, lks_error *error)
{
    for (size_t i = 0; i < writes->entry_count; i++) {
        const char *name = path_join(LAKESIFT_FOLDER, writes->entries[i], &place->memory);
        const char *path = name ? full_path(place, name) : NULL;
        TRY_ALLOC(path, error);
        TRY_PUSH(&place->memory, place->old_journal.items, place->old_journal.count, path, error);
    }
    return LKS_OK;
}

static lks_status survey_folder(destination *place, const file_plan *plan, lks_error *error)
{
    folder_walk walk = {.place = place};
    TRY(journal_load(&walk.writes, place->context, place->store, place->path, NULL, &place->memory,
                     error));
    TRY(walk_folder(&walk, "", 0, error));
    /* After the files: an appender that is racing with this one writes its record before them. */
    TRY(partition_record_read(place->context, place->store, place->path, NULL, &place->memory,
                              &place->old_record, error));
    place->needs_record = place->key_count > 0 || place->old_record;
    if (place->mode == LKS_WRITE_OVERWRITE)
        return plan_overwrite(place, &walk.writes, error);

    place->has_data = walk.first_data != NULL;
    lks_status status = LKS_OK;
    if (place->mode == LKS_WRITE_APPEND)
        status = check_append(place, walk.first_data, plan, error);
    else if (walk.first_other)
        status = FAIL(
            error, LKS_ERROR_EXISTS, "it already holds %s%s; ask to overwrite or append",
            journal_hides(&walk.writes, walk.first_other) ? "part of an unfinished write, " : "",
            walk.first_other);
    return store_blame(place->store, place->path, status, error);
}

static lks_status check_existing_file(const destination *place, lks_error *error)
{
    if (place->mode == LKS_WRITE_APPEND)
        return FAIL(error, LKS_ERROR_EXISTS,
                    "it is a file, and rows can be appended only to a folder; to make one, end the "
                    "destination with /");
    if (place->is_folder)
        return FAIL(error, LKS_ERROR_EXISTS, "it is a file, which a folder will not replace");
    if (place->mode == LKS_WRITE_CREATE)
        return FAIL(error, LKS_ERROR_EXISTS, "it already exists; ask to overwrite it");
    return LKS_OK;
}

lks_status destination_survey(destination *place, const file_plan *plan, lks_error *error)
{
    const lks_store_operations *can = &place->store->operations;
    if (!can->create || !can->append || !can->publish || !can->discard || !can->remove)
        return store_blame(place->store, place->path,
                           FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to"),
                           error);
    lks_object_info info = {0};
    lks_status status = store_stat(place->store, place->path, &info, NULL, error);
    bool exists = status == LKS_OK;
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    place->was_absent = !exists;
    place->is_folder |= exists && info.is_folder;
    const char *folder = place->is_folder ? place->path : folder_of(place, place->path);
    TRY(refuse_delta_above(place, folder, true, error));
    if (exists && !info.is_folder)
        return store_blame(place->store, place->path, check_existing_file(place, error), error);
    place->needs_record = place->key_count > 0;
    return exists ? survey_folder(place, plan, error) : LKS_OK;
}
