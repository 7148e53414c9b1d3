#include "table/managed.h"

#include "base/bytes.h"
#include "base/text_index.h"
#include "base/threads.h"
#include "table/glob.h"
#include "table/iceberg/pointer.h"
#include "table/paths.h"

typedef struct table_format {
    const char *marker;
    const char *description;
    /* For a marker with an everyday name: patterns, of which a file in it must match one. */
    const char **evidence;
} table_format;

/* Table metadata, the pointer to it, manifest lists and manifests. */
static const char *ICEBERG_FILES[] = {"[0-9]*.metadata.json*", "v[0-9]*.metadata.json*",
                                      "version-hint.text",     "snap-*.avro",
                                      "*-m[0-9]*.avro",        NULL};

/* A table may keep several logs of the same files. Delta is first, as it needs no catalog. */
static const table_format FORMATS[] = {
    {DELTA_LOG_FOLDER, "a Delta table", NULL},
    {ICEBERG_FOLDER, "an Iceberg table", ICEBERG_FILES},
    {".hoodie", "a Hudi table", NULL},
    {"_spark_metadata", "the output of a Spark streaming query", NULL}};
static const table_format *const DELTA = &FORMATS[0], *const ICEBERG = &FORMATS[1];

/* The evidence is most of what a marker holds, so one page of a listing is enough to look at. */
enum { FORMAT_COUNT = COUNT_OF(FORMATS), MOST_ENTRIES_EXAMINED = 999 };

static const table_format *format_of_marker(lks_str name)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (str_is(name, FORMATS[i].marker))
            return &FORMATS[i];
    }
    return NULL;
}

bool managed_may_be_marker(lks_str name)
{
    return format_of_marker(name) != NULL;
}

/* Whether a marker that holds `name` is the format's. */
static bool is_evidence(const table_format *format, const char *name)
{
    for (const char **part = format->evidence; part && *part; part++) {
        glob_pattern pattern = {part, 1};
        lks_str text = {name, strlen(name)};
        if (glob_is_match(&pattern, glob_step(&pattern, glob_start(&pattern), text, false)))
            return !strchr(name, '/');
    }
    return !format->evidence;
}

/* Whether the search for a marker goes no higher than a folder of this name. Delta's change data is
 * hidden, as most markers are, and yet the log's. */
static bool is_left_to_others(lks_str name)
{
    bool is_hidden = name.size > 0 && (name.data[0] == '_' || name.data[0] == '.') &&
                     !memchr(name.data, '=', name.size);
    return is_hidden && !format_of_marker(name) && !str_is(name, "_change_data");
}

typedef struct marker_probe {
    const table_format *format;
    size_t entry_count;
    bool is_found;
} marker_probe;

static lks_status examine_entry(void *argument, const char *name, const lks_object_info *info,
                                lks_error *error)
{
    (void)info;
    marker_probe *probe = argument;
    probe->is_found |= is_evidence(probe->format, name);
    if (probe->is_found || ++probe->entry_count >= MOST_ENTRIES_EXAMINED)
        return FAIL(error, LKS_ERROR_CANCELLED, "the rest of the listing is not needed");
    return LKS_OK;
}

/* A remote folder is only the objects in it. Listing those is one request, and a stat two. */
static lks_status look_for_marker(const managed_check *check, const char *path,
                                  const table_format *format, bool *is_found, lks_error *error)
{
    marker_probe probe = {.format = format};
    lks_object_info info = {.is_folder = true};
    lks_status status = LKS_OK;
    bool has_folders = check->store->traits.has_folders;
    if (has_folders)
        status = store_stat(check->store, path, &info, check->watch, error);
    if (status == LKS_OK && info.is_folder) {
        lks_list_request request = {.folder = path, .on_entry = examine_entry, .argument = &probe};
        probe.is_found = has_folders && !format->evidence;
        if (!probe.is_found)
            status = store_list(check->store, &request, check->watch, error);
    }
    *is_found = probe.is_found;
    bool has_seen_enough = probe.is_found || probe.entry_count >= MOST_ENTRIES_EXAMINED;
    /* Credentials often reach no higher than the table, and a web server cannot be listed. */
    bool is_out_of_reach = status == LKS_ERROR_DENIED || status == LKS_ERROR_UNSUPPORTED;
    return has_seen_enough || is_out_of_reach || status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

lks_status managed_refuse(const managed_check *check, const managed_table *found, lks_error *error)
{
    if (!found->format)
        return LKS_OK;
    const char *label = check->store->label, *root = *found->root || *label ? found->root : ".";
    if (check->use == MANAGED_FOR_WRITING)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s%s is %s, whose files only its log may add or remove; write to %sanother "
                    "folder",
                    label, root, found->format->description,
                    found->format == DELTA ? "the table itself, in its own format, or to " : "");
    if (found->format == DELTA)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s%s is a Delta table; open it by itself, or the folder of one partition, as "
                    "only its log knows which files are current",
                    label, root);
    if (found->format == ICEBERG)
        return iceberg_refuse_folder(check->store, root, check->watch, error);
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "%s%s is %s: only its log, in %s/, knows which files are current, and lakesift "
                "cannot read that; get the current files from a tool that can, and open those as a "
                "list",
                label, root, found->format->description, found->format->marker);
}

/* `marker` is the part of `name` that has the name of the format's marker. */
static lks_status check_marker(const managed_check *check, const char *folder, const char *name,
                               lks_str marker, arena *scratch, lks_error *error)
{
    const table_format *format = format_of_marker(marker);
    size_t depth = (size_t)(marker.data - name);
    const char *between = arena_copy(scratch, name, depth - (depth > 0));
    TRY_ALLOC(between, error);
    const char *root = depth > 0 ? path_join(folder, between, scratch) : folder;
    TRY_ALLOC(root, error);
    const char *within = marker.data + marker.size + (marker.data[marker.size] == '/');
    bool is_found = is_evidence(format, within);
    if (!is_found && !*within) {
        const char *path = path_join(root, format->marker, scratch);
        TRY_ALLOC(path, error);
        TRY(look_for_marker(check, path, format, &is_found, error));
    }
    return managed_refuse(check, &(managed_table){is_found ? format : NULL, root, ""}, error);
}

lks_status managed_check_entry(const managed_check *check, const char *folder, const char *name,
                               bool is_folder, lks_error *error)
{
    for (const char *at = name; *at;) {
        lks_str part = {at, strcspn(at, "/")};
        bool is_last = at[part.size] == '\0';
        if ((is_last && !is_folder) || is_left_to_others(part))
            break;
        if (format_of_marker(part)) {
            arena scratch = {0};
            lks_status status = check_marker(check, folder, name, part, &scratch, error);
            arena_free(&scratch);
            TRY(status);
        }
        at += part.size + !is_last;
    }
    return LKS_OK;
}

/* The folders to look in, each once, and the nearest first. */
typedef struct marker_search {
    const managed_check *check;
    arena *memory;
    bool includes_start;
    text_index seen;
    managed_table *places;
    size_t count;
    const char **markers; /* FORMAT_COUNT paths for each place */
    bool *is_found;       /* by marker */
} marker_search;

/* Leaves `*parent` NULL at the top: a root, a drive, a share, or a folder that is left to others.
 */
static lks_status find_parent(const char *folder, arena *memory, const char **parent,
                              lks_error *error)
{
    const char *slash = strrchr(folder, '/');
    const char *name = slash ? slash + 1 : folder;
    bool is_drive = !slash && strlen(name) == 2 && name[1] == ':';
    bool is_share = strncmp(folder, "//", 2) == 0 && strchr(folder + 2, '/') == slash;
    *parent = NULL;
    if (!*name || is_drive || is_share || is_left_to_others((lks_str){name, strlen(name)}))
        return LKS_OK;
    size_t size = slash ? (size_t)(slash - folder) : 0;
    while (size > 0 && folder[size - 1] == '/')
        size--;
    TRY_ALLOC(*parent = arena_copy(memory, folder, slash ? MAX(size, 1) : 0), error);
    return LKS_OK;
}

static lks_status add_places(marker_search *self, const char *start, lks_error *error)
{
    const char *folder = start;
    if (!self->includes_start)
        TRY(find_parent(start, self->memory, &folder, error));
    while (folder) {
        size_t size = strlen(folder);
        uint32_t number;
        TRY(text_index_add(&self->seen, (lks_str){folder, size}, NULL, &number, error));
        if (number < self->count)
            break;
        managed_table place = {.root = folder, .below = start + size + strspn(start + size, "/")};
        TRY_PUSH(self->memory, self->places, self->count, place, error);
        TRY(find_parent(folder, self->memory, &folder, error));
    }
    return LKS_OK;
}

static lks_status look_at_place(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const marker_search *self = argument;
    return look_for_marker(self->check, self->markers[index], &FORMATS[index % FORMAT_COUNT],
                           &self->is_found[index], error);
}

static lks_status run_search(marker_search *self, const char *const *folders, size_t folder_count,
                             managed_table *found, lks_error *error)
{
    const managed_check *check = self->check;
    for (size_t i = 0; i < folder_count; i++) {
        size_t size = strlen(folders[i]);
        while (size > 1 && folders[i][size - 1] == '/' && folders[i][size - 2] != ':')
            size--;
        const char *folder = arena_copy(self->memory, folders[i], size);
        TRY_ALLOC(folder, error);
        TRY(add_places(self, folder, error));
        TRY_ALLOC(folder = path_real(check->store, folder, self->memory), error);
        TRY(add_places(self, folder, error));
    }
    size_t count = self->count * FORMAT_COUNT;
    TRY_ALLOC(self->markers = ARENA_NEW(self->memory, const char *, count), error);
    TRY_ALLOC(self->is_found = ARENA_NEW(self->memory, bool, count), error);
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(self->markers[i] = path_join(self->places[i / FORMAT_COUNT].root,
                                               FORMATS[i % FORMAT_COUNT].marker, self->memory),
                  error);
    size_t width = store_lookup_parallelism(check->store, check->context);
    lks_status status = parallel_for(check->context->threads, count, width, look_at_place, self,
                                     check->watch, error);
    if (status != LKS_OK)
        return error_prefix(error, status, "cannot tell whether a log manages %s%s",
                            check->store->label, folders[0]);
    for (size_t i = 0; i < count && !found->format; i++) {
        *found = self->places[i / FORMAT_COUNT];
        found->format = self->is_found[i] ? &FORMATS[i % FORMAT_COUNT] : NULL;
    }
    return LKS_OK;
}

lks_status managed_find_above(const managed_check *check, const char *const *folders, size_t count,
                              arena *memory, managed_table *found, lks_error *error)
{
    *found = (managed_table){0};
    marker_search upwards = {.check = check, .memory = memory};
    lks_status status = run_search(&upwards, folders, count, found, error);
    text_index_free(&upwards.seen);
    return status;
}

lks_status managed_find(const managed_check *check, const char *folder, arena *memory,
                        managed_table *found, lks_error *error)
{
    *found = (managed_table){0};
    marker_search upwards = {.check = check, .memory = memory, .includes_start = true};
    lks_status status = run_search(&upwards, &folder, 1, found, error);
    text_index_free(&upwards.seen);
    return status;
}

lks_status managed_check_folder(const managed_check *check, const char *folder, lks_error *error)
{
    arena scratch = {0};
    managed_table found;
    lks_status status = managed_find(check, folder, &scratch, &found, error);
    if (status == LKS_OK)
        status = managed_refuse(check, &found, error);
    arena_free(&scratch);
    return status;
}

bool managed_is_delta_table(const managed_table *found)
{
    return found->format == DELTA && !*found->below;
}

bool managed_is_delta_partition(const managed_table *found)
{
    return found->format == DELTA && path_is_all_partitions(found->below);
}
