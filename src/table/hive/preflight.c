/* Decides whether rows may go to a folder. An append looks at one data file, so that its cost does
 * not grow with the table, and at the rest only if that one leaves a doubt. */
#include "table/hive/commit.h"

#include "column/arrow/import.h"
#include "column/names.h"
#include "table/table.h"

#include <inttypes.h>
#include <xxhash.h>

enum { MOST_LEVELS_DOWN = 256, FIRST_FEW = 16 };

/* An acceptance of rows that gave a column of nulls another type. It outdates the earlier ones. */
#define JOURNAL_RETYPES JOURNAL_ACCEPTS "retyped-"

typedef struct untried_entry {
    const char *name;
    bool is_folder;
} untried_entry;

/* The search of one folder for a file. Paths start below the table's folder. */
typedef struct sample_search {
    hive_committer *self;
    const journal *writes;
    bool wants_any_file;
    const char *folder, *found;
    untried_entry *untried; /* entries that may hold data, or be data */
    size_t untried_count, most_untried;
} sample_search;

static const char *full_path(hive_committer *self, const char *name)
{
    return *name ? path_join(self->place.root, name, &self->base.memory) : self->place.root;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    sample_search *search = argument;
    arena *memory = &search->self->base.memory;
    lks_str text = {name, strlen(name)};
    if (name_is_hidden(text, info->is_folder) && !(info->is_folder && managed_may_be_marker(text)))
        return LKS_OK;
    const char *path = path_join(search->folder, name, memory);
    TRY_ALLOC(path, error);
    bool may_be_data =
        !info->is_folder && info->size > 0 && !journal_hides(search->writes, search->writes, path);
    if (!info->is_folder &&
        (search->wants_any_file || (may_be_data && file_kind_of(name) == FILE_PARQUET)))
        search->found = path;
    else if (info->is_folder || (may_be_data && file_kind_of(name) == FILE_UNSURE))
        TRY_PUSH(memory, search->untried, search->untried_count,
                 ((untried_entry){path, info->is_folder}), error);
    if (search->found || search->untried_count == search->most_untried)
        return FAIL(error, LKS_ERROR_CANCELLED, "the rest of the listing is not needed");
    return LKS_OK;
}

static lks_status search_folder(sample_search search, size_t level, const char **found,
                                lks_error *error);

static lks_status follow_lead(const sample_search *search, untried_entry next, size_t level,
                              const char **found, lks_error *error)
{
    const journal_place *place = &search->self->place;
    if (next.is_folder) {
        managed_check check = {place->context, place->store, MANAGED_FOR_WRITING, NULL};
        TRY(managed_check_entry(&check, place->root, next.name, true, error));
        sample_search below = {search->self, search->writes, search->wants_any_file, next.name,
                               .most_untried = FIRST_FEW};
        return search_folder(below, level + 1, found, error);
    }
    const char *path = full_path(search->self, next.name);
    TRY_ALLOC(path, error);
    file_kind kind = FILE_UNSURE;
    TRY(file_kind_settle(place->store, path, NULL, NULL, &kind, error));
    *found = kind == FILE_PARQUET ? next.name : NULL;
    return LKS_OK;
}

static lks_status search_folder(sample_search search, size_t level, const char **found,
                                lks_error *error)
{
    if (level > MOST_LEVELS_DOWN)
        return FAIL(error, LKS_ERROR_LIMIT, "folders are nested more than %d deep",
                    MOST_LEVELS_DOWN);
    lks_list_request request = {.folder = full_path(search.self, search.folder),
                                .on_entry = note_entry,
                                .argument = &search};
    TRY_ALLOC(request.folder, error);
    lks_status status = store_list(search.self->place.store, &request, NULL, error);
    bool was_cut = search.untried_count == search.most_untried;
    TRY(search.found || was_cut || status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    *found = search.found;
    for (size_t i = 0; i < search.untried_count && !*found; i++)
        TRY(follow_lead(&search, search.untried[i], level, found, error));
    if (*found || !was_cut)
        return LKS_OK;
    sample_search whole = {search.self, search.writes, search.wants_any_file, search.folder,
                           .most_untried = SIZE_MAX};
    return search_folder(whole, level, found, error);
}

static lks_status find_sample(hive_committer *self, journal *writes, bool wants_any_file,
                              lks_error *error)
{
    TRY(journal_load(writes, &self->place, &self->base.memory, error));
    sample_search search = {self, writes, wants_any_file, "", .most_untried = FIRST_FEW};
    return search_folder(search, 0, &self->sample, error);
}

/* The keys on the way to the sample, with the types that those values alone suggest. */
static lks_status find_keys_of_sample(hive_committer *self, const field **result, lks_error *error)
{
    arena *memory = &self->base.memory;
    field *keys = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(*result = keys, error);
    *keys = (field){.name = "", .type = TYPE_STRUCT};
    for (const char *at = self->sample, *slash; (slash = strchr(at, '/')); at = slash + 1) {
        partition_name name;
        TRY(partition_name_split((lks_str){at, (size_t)(slash - at)}, memory, &name, error));
        if (!name.key)
            continue;
        bool is_null = !name.text.data || partition_text_may_be_null(name.text);
        field key = {.name = name.key,
                     .type = is_null ? TYPE_NULL : partition_text_type(name.text)};
        TRY_PUSH(memory, keys->children, keys->child_count, key, error);
    }
    return LKS_OK;
}

lks_status preflight_folder(hive_committer *self, lks_error *error)
{
    TRY(find_sample(self, &self->first_journal, self->claims, error));
    const char *sample = self->sample;
    if (self->claims && sample) {
        bool is_unfinished = journal_hides(&self->first_journal, &self->first_journal, sample);
        return FAIL(error, LKS_ERROR_EXISTS,
                    "%s%s: it already holds %s%s; ask to overwrite or append",
                    self->place.store->label, self->place.root,
                    is_unfinished ? "part of an unfinished write, " : "", sample);
    }
    self->base.has_data = sample != NULL;
    self->base.keys = self->claims ? NULL : self->first_journal.keys;
    if (!sample)
        return LKS_OK;
    const char *path = full_path(self, sample);
    TRY_ALLOC(path, error);
    /* New rows in a private table are private. Elsewhere the umask decides. */
    store_access *access = &self->base.access;
    TRY(store_access_narrow(access, self->place.store, self->place.root, path, error));
    access->is_limited &= !(access->mode & READABLE_BY_OTHERS);
    return self->base.keys ? LKS_OK : find_keys_of_sample(self, &self->base.keys, error);
}

static void add_key_names(text_builder *text, const field *keys)
{
    for (size_t i = 0; i < keys->child_count; i++)
        text_format(text, "%s\"%s\"", i > 0 ? ", " : "", keys->children[i].name);
    if (keys->child_count == 0)
        text_add_string(text, "nothing");
}

static lks_status check_key_names(const field *table, const field *own, lks_error *error)
{
    bool is_same = table->child_count == own->child_count;
    for (size_t i = 0; is_same && i < own->child_count; i++)
        is_same = names_match_any_case(table->children[i].name, own->children[i].name);
    if (is_same)
        return LKS_OK;
    text_builder text = {0};
    add_key_names(&text, table);
    text_add_string(&text, ", and the new rows by ");
    add_key_names(&text, own);
    error_format(error, LKS_ERROR_SCHEMA, "cannot append: the table is partitioned by %s",
                 text_view(&text));
    text_free(&text);
    return LKS_ERROR_SCHEMA;
}

/* Without a record, a key's type is inferred from all of its values, so new ones must leave it so.
 */
static lks_status check_keys(const field *table, bool is_recorded, const field *own,
                             lks_error *error)
{
    TRY(check_key_names(table, own, error));
    for (size_t i = 0; i < own->child_count; i++) {
        const field *key = &table->children[i], *given = &own->children[i];
        type_id type = given->type;
        bool is_integer = type_is_signed(type) || (type_is_unsigned(type) && type != TYPE_UINT64);
        if (is_recorded ? !field_same_type(key, given)
                        : key->type != (is_integer ? TYPE_INT64 : type))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "cannot append: the folders of \"%s\" read as %s, but the new rows have "
                        "%s; convert that column",
                        key->name, field_type_name(key).text, field_type_name(given).text);
    }
    return LKS_OK;
}

lks_status preflight_check_recorded_keys(hive_committer *self, const field *recorded,
                                         lks_error *error)
{
    return check_keys(recorded, true, &self->keys, error);
}

static lks_status check_unrecorded_keys(hive_committer *self, const field *sampled,
                                        lks_error *error)
{
    if (check_keys(sampled, false, &self->keys, NULL) == LKS_OK)
        return LKS_OK;
    folder_tree *tree;
    field inferred;
    lks_status status = list_whole_folder(self, &tree, error);
    if (status == LKS_OK)
        status = hive_infer_keys(tree, NULL, &self->base.memory, &inferred, error);
    if (status == LKS_OK)
        status = check_keys(&inferred, false, &self->keys, error);
    shared_release(tree ? &tree->head : NULL);
    return status;
}

lks_status preflight_check_still_suits(hive_committer *self, lks_error *error)
{
    journal writes;
    const field *sampled;
    TRY(find_sample(self, &writes, false, error));
    if (!self->sample)
        return LKS_OK;
    TRY(find_keys_of_sample(self, &sampled, error));
    /* An appender that is racing with this one makes its record before its files. */
    TRY(journal_load(&writes, &self->place, &self->base.memory, error));
    self->needs_record = false;
    return writes.keys ? preflight_check_recorded_keys(self, writes.keys, error)
                       : check_unrecorded_keys(self, sampled, error);
}

/* NULL if it cannot be opened. */
static lks_table *open_table(hive_committer *self, const char *path)
{
    lks_table_options options = {.context = self->base.target.context, .store = self->place.store};
    lks_table *table = NULL;
    return path && lks_table_open(&table, path, &options, NULL) == LKS_OK ? table : NULL;
}

static bool read_schema(hive_committer *self, schema_union *all)
{
    lks_table *table = open_table(self, self->place.root);
    struct ArrowSchema exported;
    bool is_read = table && lks_table_schema(table, &exported, NULL) == LKS_OK;
    lks_table_close(table);
    if (!is_read)
        return false;
    field schema;
    is_read = arrow_import_schema(&exported, all->memory, &schema, NULL, NULL) == LKS_OK &&
              schema_union_add(all, &schema, "the table", NULL) == LKS_OK;
    exported.release(&exported);
    return is_read;
}

static bool read_stored_columns(hive_committer *self, const char *path, bool reads_no_pages,
                                stored_columns *result)
{
    *result = (stored_columns){.all.memory = &self->base.memory};
    lks_table *table = open_table(self, path);
    bool is_read = table && table_stored_columns(table, reads_no_pages, result, NULL) == LKS_OK;
    lks_table_close(table);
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

/* Each retyping changes all the names that follow it. NULL when out of memory. */
static const char *name_acceptance(hive_committer *self, const char *prefix, const field *columns)
{
    uint64_t retypings = 0;
    for (size_t i = 0; i < self->first_journal.entry_count; i++)
        retypings += text_after(self->first_journal.entries[i].name, JOURNAL_RETYPES) != NULL;
    text_builder text = {0};
    field_add_type_name(&text, columns);
    uint64_t hash = XXH3_64bits_withSeed(text.data, text.size, retypings);
    const char *name =
        text.failed ? NULL : arena_format(&self->base.memory, "%s%016" PRIx64, prefix, hash);
    text_free(&text);
    return name;
}

static lks_status check_union(schema_union *all, const field *added, lks_error *error)
{
    TRY(schema_union_add(all, added, "the new rows", error));
    return error_prefix(error, field_check_readable(&all->root, error), "cannot append");
}

/* The table's own type may be a writer's guess at a column of nulls. */
static lks_status check_against_table(hive_committer *self, schema_union *table, const field *added,
                                      lks_error *error)
{
    lks_status status = check_union(table, added, error);
    stored_columns stored;
    if (status != LKS_ERROR_SCHEMA ||
        !read_stored_columns(self, self->place.root, false, &stored) ||
        check_union(&stored.all, added, NULL) != LKS_OK)
        return status;
    TRY_ALLOC(self->accepted = name_acceptance(self, JOURNAL_RETYPES, added), error);
    return LKS_OK;
}

/* A type that cannot be reconciled would make the column unreadable, in the old rows too. Columns
 * that one file has already, with values, change nothing, which saves reading the other footers.
 * What cannot be read says nothing either way. */
static lks_status check_columns(hive_committer *self, const field *added, lks_error *error)
{
    stored_columns sample;
    bool has_sample = read_stored_columns(self, full_path(self, self->sample), true, &sample);
    if (has_sample && !sample.has_null_fields && has_columns(&sample.all.root, added))
        return LKS_OK;
    const char *acceptance = name_acceptance(self, JOURNAL_ACCEPTS, added);
    TRY_ALLOC(acceptance, error);
    schema_union table = {.memory = &self->base.memory};
    if (journal_find(&self->first_journal, acceptance) || !read_schema(self, &table))
        return has_sample ? check_union(&sample.all, added, error) : LKS_OK;
    self->accepted = acceptance;
    return check_against_table(self, &table, added, error);
}

static lks_status accept_append(hive_committer *self, const field *stored, lks_error *error)
{
    const field *keys = self->base.keys;
    self->needs_record = !keys && self->keys.child_count > 0;
    if (self->first_journal.keys)
        TRY(preflight_check_recorded_keys(self, keys, error));
    else if (keys && check_keys(keys, false, &self->keys, NULL) != LKS_OK)
        TRY(preflight_check_still_suits(self, error));
    return self->sample ? check_columns(self, stored, error) : LKS_OK;
}

lks_status preflight_accept(committer *base, written_columns *columns, lks_error *error)
{
    hive_committer *self = CONTAINER_OF(base, hive_committer, base);
    self->brings_rows = true;
    self->keys = (field){.name = "",
                         .type = TYPE_STRUCT,
                         .children = columns->keys,
                         .child_count = columns->key_count};
    const field *keys = base->keys ? base->keys : &(field){0};
    bool has_same_keys =
        check_keys(keys, self->first_journal.keys != NULL, &self->keys, NULL) == LKS_OK;
    self->repartitions = self->claims && !has_same_keys;
    /* New folders take the table's spelling of the keys, since other engines mind the case. */
    if (check_key_names(keys, &self->keys, NULL) == LKS_OK && (has_same_keys || !self->claims)) {
        for (size_t i = 0; i < keys->child_count; i++)
            columns->keys[i].name = keys->children[i].name;
    }
    if (self->claims)
        return LKS_OK;
    return store_blame(self->place.store, self->place.root,
                       accept_append(self, &columns->stored, error), error);
}
