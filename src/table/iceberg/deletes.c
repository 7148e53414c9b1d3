#include "table/iceberg/deletes.h"

#include "base/arena_cleanup.h"
#include "table/iceberg/delete_files.h"

#include <stdlib.h>
#include <xxhash.h>

enum { CANCEL_POLL_MS = 20 };

/* Delete files that are loaded together, and once for all the data files that they apply to: one
 * file of positions, or a scope's equality deletes on the same columns. */
typedef struct delete_group {
    const manifest_entry **entries; /* the oldest first */
    uint128 *hashes;                /* of each with all those after it */
    size_t count;
    const file_bounds *paths; /* in a file of positions */
    delete_set *loaded;       /* a reference; it and the next are guarded by the index's lock */
    bool is_loading;
    struct delete_group *next_in_scope, *next_of_all;
} delete_group;

typedef struct scope_map {
    text_index keys;
    delete_group **groups; /* the first of each key's */
    size_t count;
} scope_map;

struct delete_index {
    delete_reader reader;
    lks_context *context; /* a reference, as the query's memory may outlive its table */
    arena memory;
    scope_map by_path, by_partition;
    delete_group *global, *all;
    manifest **manifests;
    size_t manifest_count;
    mutex lock;
    condition changed;
};

enum { SCOPE_FILE, SCOPE_PARTITION, SCOPE_TABLE, SCOPE_COUNT };

typedef struct file_deletes {
    deletions head;
    delete_index *index;
    scan_file data;
    lks_str recorded_path;
    int64_t sequence;
    delete_group *scopes[SCOPE_COUNT];
    const delete_group *vector;
} file_deletes;

static void destroy(void *argument)
{
    delete_index *self = argument;
    for (const delete_group *group = self->all; group; group = group->next_of_all)
        shared_release(group->loaded ? &group->loaded->head : NULL);
    for (size_t i = 0; i < self->manifest_count; i++)
        shared_release(&self->manifests[i]->head);
    text_index_free(&self->by_path.keys);
    text_index_free(&self->by_partition.keys);
    arena_free(&self->memory);
    mutex_destroy(&self->lock);
    condition_destroy(&self->changed);
    lks_context_close(self->context);
}

lks_status delete_index_new(const iceberg_snapshot *table, unsigned disabled_stages, arena *memory,
                            delete_index **result, lks_error *error)
{
    delete_index *self = ARENA_NEW(memory, delete_index, 1);
    if (!self || !arena_add_cleanup(memory, destroy, self))
        return FAIL_MEMORY(error);
    self->reader = (delete_reader){table, disabled_stages};
    self->context = context_retain(table->state.source.context);
    mutex_init(&self->lock);
    condition_init(&self->changed);
    *result = self;
    return LKS_OK;
}

static lks_status open_scope(delete_index *self, scope_map *scopes, lks_str key,
                             delete_group ***first, lks_error *error)
{
    uint32_t number = 0;
    TRY(text_index_add(&scopes->keys, key, NULL, &number, error));
    if (number == scopes->count)
        TRY_PUSH(&self->memory, scopes->groups, scopes->count, NULL, error);
    *first = &scopes->groups[number];
    return LKS_OK;
}

static delete_group *find_scope(const scope_map *scopes, lks_str key)
{
    uint32_t number = text_index_find(&scopes->keys, key);
    return number == TEXT_NOT_FOUND ? NULL : scopes->groups[number];
}

static file_content content_of(const delete_group *group)
{
    return group->entries[0]->content;
}

static bool can_join(const delete_group *group, const manifest_entry *entry)
{
    const delete_details *a = group->entries[0]->deletes, *b = entry->deletes;
    return content_of(group) == CONTENT_EQUALITY && a->equality_count == b->equality_count &&
           memcmp(a->equality_ids, b->equality_ids, a->equality_count * sizeof(int32_t)) == 0;
}

static lks_status add_to_scope(delete_index *self, delete_group **first,
                               const manifest_entry *entry, const file_bounds *paths,
                               lks_error *error)
{
    delete_group *group = entry->content == CONTENT_EQUALITY ? *first : NULL;
    while (group && !can_join(group, entry))
        group = group->next_in_scope;
    if (!group) {
        TRY_ALLOC(group = ARENA_NEW(&self->memory, delete_group, 1), error);
        *group = (delete_group){.paths = paths, .next_in_scope = *first, .next_of_all = self->all};
        *first = self->all = group;
    }
    size_t count = group->count;
    TRY_PUSH(&self->memory, group->hashes, count, 0, error);
    TRY_PUSH(&self->memory, group->entries, group->count, entry, error);
    return LKS_OK;
}

lks_status delete_index_add(delete_index *self, const partition_spec *spec, manifest *list,
                            lks_error *error)
{
    TRY_PUSH(&self->memory, self->manifests, self->manifest_count, list, error);
    shared_retain(&list->head);
    for (size_t i = 0; i < list->count; i++) {
        const manifest_entry *entry = manifest_entry_at(list, i);
        const char *target = entry->deletes->target;
        delete_group **first = &self->global;
        if (target)
            TRY(open_scope(self, &self->by_path, (lks_str){target, strlen(target)}, &first, error));
        else if (entry->content != CONTENT_EQUALITY || spec_is_partitioned(spec))
            TRY(open_scope(self, &self->by_partition, list->partitions.texts[entry->partition],
                           &first, error));
        TRY(add_to_scope(self, first, entry, manifest_cells(list, i), error));
    }
    return LKS_OK;
}

static int by_sequence(const void *left, const void *right)
{
    const manifest_entry *a = *(const manifest_entry *const *)left;
    const manifest_entry *b = *(const manifest_entry *const *)right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static uint128 hash_of(const manifest_entry *entry)
{
    const delete_details *details = entry->deletes;
    int64_t traits[] = {entry->sequence, entry->content, details->offset, (int64_t)entry->size};
    uint64_t seed =
        XXH3_64bits_withSeed(details->equality_ids, details->equality_count * sizeof(int32_t),
                             XXH3_64bits(traits, sizeof traits));
    XXH128_hash_t hash = XXH3_128bits_withSeed(entry->path, strlen(entry->path), seed);
    return (uint128)hash.high64 << 64 | hash.low64;
}

void delete_index_finish(delete_index *self)
{
    for (delete_group *group = self->all; group; group = group->next_of_all) {
        qsort((void *)group->entries, group->count, sizeof(void *), by_sequence);
        uint128 sum = 0;
        for (size_t i = group->count; i-- > 0;)
            group->hashes[i] = sum += hash_of(group->entries[i]);
    }
}

/* The place of the group's oldest file that applies, or its count if none does. */
static size_t first_applying(const file_deletes *file, const delete_group *group)
{
    if (content_of(group) != CONTENT_EQUALITY) {
        const file_bounds *paths = group->paths;
        value own = {VALUE_BYTES, .bytes = {(const uint8_t *)file->recorded_path.data,
                                            file->recorded_path.size}};
        bool is_outside =
            !group->entries[0]->deletes->target &&
            ((paths->has_min &&
              value_compare(&own, &(value){VALUE_BYTES, .bytes = paths->min.bytes}) < 0) ||
             (paths->has_max &&
              value_compare(&own, &(value){VALUE_BYTES, .bytes = paths->max.bytes}) > 0));
        return is_outside || group->entries[0]->sequence < file->sequence ||
               (file->vector && content_of(group) == CONTENT_POSITIONS);
    }
    size_t low = 0, high = group->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (group->entries[middle]->sequence <= file->sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static lks_status find_or_read(delete_index *self, const delete_group *group, monitor *watch,
                               delete_set **result, lks_error *error)
{
    const iceberg_snapshot *table = self->reader.table;
    uint128 name[] = {group->hashes[0], table->layout};
    cache_key key = {table->state.source.cache_owner, CACHE_DELETE_FILES, name, sizeof name};
    shared *cached = cache_get(self->context->cache, key);
    if (cached) {
        *result = CONTAINER_OF(cached, delete_set, head);
        return LKS_OK;
    }
    TRY(delete_set_read(&self->reader, group->entries, group->count, watch, result, error));
    cache_put(self->context->cache, key, &(*result)->head, (*result)->charged);
    return LKS_OK;
}

/* Of threads that ask at once, one reads. The group keeps the result. */
static lks_status load_once(delete_index *self, delete_group *group, monitor *watch,
                            const delete_set **result, lks_error *error)
{
    for (bool has_turn = false; !has_turn;) {
        mutex_lock(&self->lock);
        if (group->is_loading)
            condition_wait_for(&self->changed, &self->lock, CANCEL_POLL_MS);
        *result = group->loaded;
        has_turn = !*result && !group->is_loading;
        group->is_loading |= has_turn;
        mutex_unlock(&self->lock);
        if (*result)
            return LKS_OK;
        if (!has_turn)
            TRY(monitor_check(watch, error));
    }
    delete_set *loaded = NULL;
    lks_status status = find_or_read(self, group, watch, &loaded, error);
    mutex_lock(&self->lock);
    *result = group->loaded = loaded;
    group->is_loading = false;
    condition_broadcast(&self->changed);
    mutex_unlock(&self->lock);
    return status;
}

/* Adds to `rows` in no order. */
static lks_status add_rows(const file_deletes *file, delete_group *group, arena *memory,
                           monitor *watch, row_ranges *rows, lks_error *error)
{
    const delete_reader *reader = &file->index->reader;
    if (content_of(group) == CONTENT_VECTOR)
        return puffin_add_rows(reader, group->entries[0], memory, watch, rows, error);
    const delete_set *set = NULL;
    if (!group->entries[0]->deletes->target) {
        TRY(load_once(file->index, group, watch, &set, error));
        return content_of(group) == CONTENT_EQUALITY
                   ? equality_add_rows(reader, set, &file->data, file->sequence, memory, watch,
                                       rows, error)
                   : positions_add_rows(set, file->recorded_path, memory, rows, error);
    }
    delete_set *own = NULL; /* no other file needs it */
    TRY(find_or_read(file->index, group, watch, &own, error));
    lks_status status = positions_add_rows(own, file->recorded_path, memory, rows, error);
    shared_release(&own->head);
    return status;
}

static lks_status load(const deletions *head, arena *memory, monitor *watch, row_ranges *rows,
                       lks_error *error)
{
    const file_deletes *file = CONTAINER_OF(head, const file_deletes, head);
    *rows = (row_ranges){0};
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        for (delete_group *group = file->scopes[scope]; group; group = group->next_in_scope) {
            if (first_applying(file, group) < group->count)
                TRY(add_rows(file, group, memory, watch, rows, error));
        }
    }
    row_ranges_normalize(rows);
    return LKS_OK;
}

static lks_status find_vector(file_deletes *file, lks_error *error)
{
    for (const delete_group *group = file->scopes[SCOPE_FILE]; group;
         group = group->next_in_scope) {
        if (content_of(group) != CONTENT_VECTOR || first_applying(file, group) > 0)
            continue;
        if (file->vector)
            return FAIL(error, LKS_ERROR_CORRUPT, "%s: the file %s has two deletion vectors",
                        file->index->reader.table->origin, file->recorded_path.data);
        file->vector = group;
    }
    return LKS_OK;
}

lks_status delete_index_apply(delete_index *self, const manifest_entry *entry, lks_str partition,
                              arena *memory, scan_file *file, lks_error *error)
{
    lks_str path = {entry->path, strlen(entry->path)};
    file_deletes own = {
        .index = self,
        .data = {file->path, file->size, .row_count = COUNT_UNKNOWN, .constants = file->constants},
        .recorded_path = path,
        .sequence = entry->sequence,
        .scopes = {find_scope(&self->by_path, path), find_scope(&self->by_partition, partition),
                   self->global}};
    TRY(find_vector(&own, error));
    uint128 identity = 0;
    size_t applying = 0;
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        for (const delete_group *group = own.scopes[scope]; group; group = group->next_in_scope) {
            size_t first = first_applying(&own, group);
            identity += first < group->count ? group->hashes[first] : 0;
            applying += first < group->count;
        }
    }
    if (applying == 0)
        return LKS_OK;
    /* Other deletes may repeat one another, or match nothing. */
    bool is_counted = own.vector && applying == 1;
    own.head =
        (deletions){is_counted ? (uint64_t)own.vector->entries[0]->row_count : DELETIONS_UNCOUNTED,
                    load,
                    {(uint64_t)identity, (uint64_t)(identity >> 64)}};
    TRY_ALLOC(own.recorded_path.data = arena_copy(memory, path.data, path.size), error);
    file_deletes *kept = arena_copy(memory, &own, sizeof own);
    TRY_ALLOC(kept, error);
    file->deleted = &kept->head;
    return LKS_OK;
}
