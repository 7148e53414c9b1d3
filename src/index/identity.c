#include "index/identity.h"

#include "store/local.h"

#include <stdlib.h>

/* What was found by looking at a file. It holds for as long as the snapshot says the same. */
typedef struct cached_identity {
    shared head;
    digest listing, content;
    uint64_t schema, size;
    char version[LKS_TOKEN_SIZE];
    memory_pool *memory;
} cached_identity;

static void destroy_facts(shared *head)
{
    cached_identity *facts = CONTAINER_OF(head, cached_identity, head);
    memory_refund(facts->memory, sizeof *facts);
    free(facts);
}

/* The same however the table was named when it was opened. */
static const char *path_within_table(const index_scope *scope, const char *path)
{
    const char *root = scope->state->root;
    size_t size = root ? strlen(root) : 0;
    if (size > 0 && strncmp(path, root, size) == 0 && path[size] == '/')
        return path + size + 1;
    /* A local file's version names it on its disk, so its folder need not. */
    const char *slash =
        root || !store_is_local(scope->state->source.store) ? NULL : strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static digest content_of(const index_scope *scope, const scan_file *file)
{
    digest name = digest_add_text((digest){file->size, 0}, path_within_table(scope, file->path));
    return digest_add_text(name, file->version);
}

/* A log never names two contents alike, and asking a remote store about each costs more than
 * an index saves. */
static bool needs_version(const index_scope *scope, const scan_file *file)
{
    return !file->version && !(scope->state->files_are_immutable &&
                               scope->state->source.store->traits.pins_known_version);
}

/* A scan keeps to the remote object that a listing or a log described, or fails. Any other file it
 * reads as it is now, so an index may not answer for an earlier one. */
static bool is_read_as_it_is(const index_scope *scope, const scan_file *file)
{
    return !scope->state->source.store->traits.pins_known_version ||
           (needs_version(scope, file) && file->size == 0);
}

static lks_status take_version(scan_file *file, uint64_t size, const char *version, arena *memory,
                               lks_error *error)
{
    file->size = size;
    if (*version && (!file->version || strcmp(file->version, version) != 0))
        TRY_ALLOC(file->version = arena_string(memory, version), error);
    return LKS_OK;
}

static bool schema_from_segments(const segment_list *stored, file_identity *identity)
{
    for (size_t i = 0; stored && i < stored->count; i++) {
        const segment_file *entry = segment_find_file(stored->items[i], identity->content);
        if (entry && entry->schema) {
            identity->schema = entry->schema;
            return true;
        }
    }
    return false;
}

static lks_status recall(const index_scope *scope, const segment_list *stored, scan_file *file,
                         file_identity *identity, bool *is_known, lks_error *error)
{
    shared *cached = index_item_get(scope, ITEM_FILE_FACTS, identity->place);
    const cached_identity *facts = cached ? CONTAINER_OF(cached, cached_identity, head) : NULL;
    lks_status status = LKS_OK;
    *is_known = facts && digests_equal(facts->listing, identity->listing);
    if (*is_known) {
        identity->content = facts->content;
        identity->schema = facts->schema;
        status = take_version(file, facts->size, facts->version, scope->memory, error);
    } else if (!needs_version(scope, file)) {
        identity->content = content_of(scope, file);
        *is_known = scope->state->schema_is_complete || schema_from_segments(stored, identity);
    }
    shared_release(cached);
    return status;
}

static lks_status remember(const index_scope *scope, const scan_file *file,
                           const file_identity *identity, lks_error *error)
{
    memory_pool *memory = scope->table->source.context->memory;
    cached_identity *facts = calloc(1, sizeof *facts);
    TRY_ALLOC(facts, error);
    if (memory_charge(memory, sizeof *facts, NULL) != LKS_OK) {
        free(facts);
        return LKS_OK;
    }
    *facts = (cached_identity){.listing = identity->listing,
                               .content = identity->content,
                               .schema = identity->schema,
                               .size = file->size,
                               .memory = memory};
    shared_init(&facts->head, destroy_facts);
    if (file->version)
        memcpy(facts->version, file->version, strnlen(file->version, LKS_TOKEN_SIZE - 1));
    index_item_put(scope, ITEM_FILE_FACTS, identity->place, &facts->head, sizeof *facts);
    shared_release(&facts->head);
    return LKS_OK;
}

typedef struct identity_pass {
    const index_scope *scope;
    const known_files *files;
    const size_t *numbers;
    const segment_list *stored;
    arena *texts; /* one for each worker */
} identity_pass;

static lks_status note_object(const index_scope *scope, const lks_object_info *info, arena *texts,
                              scan_file *file, file_identity *identity, lks_error *error)
{
    /* A log's own word on a file's size stands, so that the scan can report a difference. */
    uint64_t size = scope->state->files_are_immutable && file->size ? file->size : info->size;
    TRY(take_version(file, size, info->version, texts, error));
    identity->content = content_of(scope, file);
    return LKS_OK;
}

/* The footer is read only when neither the table nor a stored index knows the schema. */
static lks_status look_at_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    identity_pass *pass = argument;
    const index_scope *scope = pass->scope;
    const file_source *source = &scope->state->source;
    scan_file *file = &pass->files->items[pass->numbers[index]];
    file_identity *identity = &pass->files->identities[pass->numbers[index]];
    bool has_schema = scope->state->schema_is_complete;
    file_schema own = {.info.size = file->size};
    if (has_schema || (pass->stored && pass->stored->count > 0)) {
        if (needs_version(scope, file) || !source->store->traits.pins_known_version)
            TRY(store_stat(source->store, file->path, &own.info, NULL, error));
        TRY(note_object(scope, &own.info, &pass->texts[worker], file, identity, error));
        has_schema = has_schema || schema_from_segments(pass->stored, identity);
    }
    if (!has_schema) {
        TRY(scan_file_schema(source, file, scope->watch, &own, error));
        identity->schema = digest_add_field((digest){0}, own.root).low | 1;
        shared_release(own.holder);
        TRY(note_object(scope, &own.info, &pass->texts[worker], file, identity, error));
    }
    identity->needs_check = false;
    return remember(scope, file, identity, error);
}

static lks_status run_identity_pass(identity_pass *pass, size_t count, lks_error *error)
{
    const file_source *source = &pass->scope->state->source;
    size_t width = store_parallelism(source->store, source->context);
    pass->texts = ARENA_NEW(pass->scope->memory, arena, width);
    TRY_ALLOC(pass->texts, error);
    lks_status status = parallel_for(source->context->threads, count, width, look_at_file, pass,
                                     pass->scope->watch, error);
    for (size_t i = 0; i < width; i++)
        arena_absorb(pass->scope->memory, &pass->texts[i]);
    return status;
}

lks_status identify_files(const index_scope *scope, file_list files, const segment_list *stored,
                          bool anew, known_files *result, lks_error *error)
{
    *result = (known_files){arena_copy(scope->memory, files.items, files.count * sizeof(scan_file)),
                            ARENA_NEW(scope->memory, file_identity, files.count), files.count};
    size_t *unknown = ARENA_NEW(scope->memory, size_t, files.count), unknown_count = 0;
    if (!result->items || !result->identities || !unknown)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < files.count; i++) {
        scan_file *file = &result->items[i];
        file_identity *identity = &result->identities[i];
        identity->place = digest_add_text((digest){0}, file->path);
        identity->listing = file->version ? digest_add_text((digest){0}, file->version)
                                          : (digest){(uint64_t)scope->epoch, file->size};
        identity->needs_check = is_read_as_it_is(scope, file);
        bool is_known = false;
        if (!anew)
            TRY(recall(scope, stored, file, identity, &is_known, error));
        if (!is_known)
            unknown[unknown_count++] = i;
    }
    return run_identity_pass(&(identity_pass){scope, result, unknown, .stored = stored},
                             unknown_count, error);
}

typedef struct file_check {
    lks_store *store;
    lks_status (*meanwhile)(void *argument, lks_error *error);
    void *argument;
    const char **paths, **versions;
    size_t count, files_per_task;
    bool has_run;
    atomic_bool changed;
} file_check;

static lks_status run_meanwhile_once(file_check *check, lks_error *error)
{
    if (check->has_run)
        return LKS_OK;
    check->has_run = true;
    return check->meanwhile(check->argument, error);
}

/* The first task is empty: it is usually the caller's, which then keeps no files waiting. */
static lks_status run_check_task(void *argument, size_t task, size_t worker, lks_error *error)
{
    file_check *check = argument;
    if (worker == 0)
        TRY(run_meanwhile_once(check, error));
    if (task == 0)
        return LKS_OK;
    size_t first = (task - 1) * check->files_per_task;
    bool is_unchanged;
    if (store_is_local(check->store)) {
        is_unchanged = local_files_are_unchanged(&check->paths[first], &check->versions[first],
                                                 MIN(check->files_per_task, check->count - first));
    } else {
        lks_object_info now;
        TRY(store_stat(check->store, check->paths[first], &now, NULL, error));
        is_unchanged = strcmp(now.version, check->versions[first]) == 0;
    }
    if (!is_unchanged)
        check->changed = true;
    return LKS_OK;
}

lks_status check_files(const index_scope *scope, const known_files *files,
                       lks_status (*meanwhile)(void *argument, lks_error *error), void *argument,
                       bool *changed, lks_error *error)
{
    const file_source *source = &scope->state->source;
    file_check check = {source->store,
                        meanwhile,
                        argument,
                        ARENA_NEW(scope->memory, const char *, files->count),
                        ARENA_NEW(scope->memory, const char *, files->count),
                        .files_per_task = store_is_local(source->store) ? LOCAL_BATCH : 1};
    if (!check.paths || !check.versions)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < files->count; i++) {
        check.paths[check.count] = files->items[i].path;
        check.versions[check.count] = files->items[i].version;
        check.count += files->identities[i].needs_check && files->items[i].version;
    }
    /* One batch is checked before a worker could wake. */
    bool is_small = !source->store->costs.has_latency && check.count <= LOCAL_BATCH;
    TRY(parallel_for(source->context->threads, 1 + divide_up(check.count, check.files_per_task),
                     is_small ? 1 : store_parallelism(source->store, source->context),
                     run_check_task, &check, scope->watch, error));
    *changed = check.changed;
    return run_meanwhile_once(&check, error);
}

static lks_status schema_of_samples(const index_scope *scope, file_list samples,
                                    table_files *chosen, const field **schema, bool *changed,
                                    lks_error *error)
{
    file_list all = chosen->files;
    scan_file *seen = arena_copy(scope->memory, samples.items, samples.count * sizeof *seen);
    TRY_ALLOC(seen, error);
    chosen->files = (file_list){seen, samples.count};
    lks_status status =
        table_files_schema(chosen, SCHEMA_OF_CHOSEN, scope->watch, scope->memory, schema, error);
    chosen->files = all;
    *changed = false;
    for (size_t i = 0; i < samples.count; i++)
        *changed |= seen[i].version != samples.items[i].version;
    return status;
}

lks_status known_files_schema(const index_scope *scope, const known_files *files,
                              table_files *chosen, const field **schema, bool *changed,
                              lks_error *error)
{
    enum { RECENT_SCHEMAS = 8 };
    uint64_t recent[RECENT_SCHEMAS] = {0};
    file_list samples = {0};
    for (size_t i = 0; i < files->count; i++) {
        size_t at = 0;
        while (at < RECENT_SCHEMAS && recent[at] != files->identities[i].schema)
            at++;
        if (at < RECENT_SCHEMAS)
            continue;
        recent[samples.count % RECENT_SCHEMAS] = files->identities[i].schema;
        TRY_PUSH(scope->memory, samples.items, samples.count, files->items[i], error);
    }
    TRY(schema_of_samples(scope, samples, chosen, schema, changed, error));
    /* One file cannot stand for others where it matters which have values. */
    if (!chosen->has_disputed_types || samples.count == files->count)
        return LKS_OK;
    return schema_of_samples(scope, (file_list){files->items, files->count}, chosen, schema,
                             changed, error);
}
