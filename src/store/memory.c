/* A store of buffers. A folder exists for as long as it holds an object. */
#include "store/store.h"

#include "base/text.h"
#include "lakesift/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct memory_object {
    shared head;
    const uint8_t *data;
    void (*release)(void *);
    void *argument;
    lks_object_info info;
    atomic_bool is_gone;
    char path[];
} memory_object;

typedef struct memory_store {
    mutex lock;
    memory_object **objects; /* in order of path */
    size_t count, capacity;
    uint64_t last_version;
} memory_store;

typedef struct memory_upload {
    text_builder bytes;
    char path[];
} memory_upload;

static lks_status fail_missing(lks_error *error)
{
    return FAIL(error, LKS_ERROR_NOT_FOUND, "no such file or folder");
}

/* Orders `path` against the first `size` bytes of `prefix` followed by `next`, and takes all that
 * starts so as equal. */
static int compare_start(const char *path, const char *prefix, size_t size, char next)
{
    int order = strncmp(path, prefix, size);
    return order != 0 ? order : (uint8_t)path[size] - (uint8_t)next;
}

/* The first object that is not before such a start or, with `past`, that is after it. */
static size_t search(const memory_store *store, const char *prefix, size_t size, char next,
                     bool past)
{
    size_t low = 0;
    size_t high = store->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_start(store->objects[middle]->path, prefix, size, next) < (int)past)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static memory_object *find(const memory_store *store, const char *path, size_t *place)
{
    *place = search(store, path, strlen(path), '\0', false);
    bool is_found = *place < store->count && strcmp(store->objects[*place]->path, path) == 0;
    return is_found ? store->objects[*place] : NULL;
}

typedef struct folder_span {
    size_t first, end;
    size_t prefix_size; /* of the folder and its slash */
} folder_span;

static folder_span find_folder(const memory_store *store, const char *folder)
{
    size_t size = strlen(folder);
    if (size == 0)
        return (folder_span){0, store->count, 0};
    size -= folder[size - 1] == '/';
    return (folder_span){search(store, folder, size, '/', false),
                         search(store, folder, size, '/', true), size + 1};
}

/* A reference to the object, or NULL. */
static memory_object *acquire(memory_store *store, const char *path)
{
    size_t place;
    mutex_lock(&store->lock);
    memory_object *object = find(store, path, &place);
    if (object)
        shared_retain(&object->head);
    mutex_unlock(&store->lock);
    return object;
}

static lks_status memory_stat(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    memory_store *store = self;
    size_t place;
    mutex_lock(&store->lock);
    const memory_object *object = find(store, path, &place);
    folder_span folder = find_folder(store, path);
    *info = object ? object->info : (lks_object_info){.is_folder = true};
    mutex_unlock(&store->lock);
    return object || folder.first < folder.end || !*path ? LKS_OK : fail_missing(error);
}

typedef struct memory_entry {
    const char *name;
    lks_object_info info;
} memory_entry;

static lks_status copy_entries(const memory_store *store, const lks_list_request *request,
                               arena *memory, memory_entry **entries, size_t *count,
                               lks_error *error)
{
    folder_span folder = find_folder(store, request->folder);
    for (size_t i = folder.first; i < folder.end;) {
        const memory_object *object = store->objects[i];
        const char *name = object->path + folder.prefix_size;
        size_t size = request->recursive ? strlen(name) : strcspn(name, "/");
        memory_entry entry = {arena_copy(memory, name, size),
                              name[size] ? (lks_object_info){.is_folder = true} : object->info};
        TRY_ALLOC(entry.name, error);
        TRY_PUSH(memory, *entries, *count, entry, error);
        i = name[size] ? search(store, object->path, folder.prefix_size + size, '/', true) : i + 1;
    }
    return LKS_OK;
}

/* The callback runs unlocked, as it may use the store. */
static lks_status memory_list(void *self, const lks_list_request *request, lks_error *error)
{
    memory_store *store = self;
    arena memory = {0};
    memory_entry *entries = NULL;
    size_t count = 0;
    mutex_lock(&store->lock);
    lks_status status = copy_entries(store, request, &memory, &entries, &count, error);
    mutex_unlock(&store->lock);
    for (size_t i = 0; i < count && status == LKS_OK; i++)
        status = request->on_entry(request->argument, entries[i].name, &entries[i].info, error);
    arena_free(&memory);
    return status;
}

static lks_status memory_open(void *self, const char *path, lks_object_info *info, void **result,
                              lks_error *error)
{
    memory_object *object = acquire(self, path);
    if (!object)
        return fail_missing(error);
    *info = object->info;
    *result = object;
    return LKS_OK;
}

static lks_status copy_ranges(const memory_object *object, const lks_read_request *request)
{
    if (object->is_gone)
        return FAIL(request->error, LKS_ERROR_CHANGED,
                    "it was replaced or removed while it was being read");
    for (size_t i = 0; i < request->range_count; i++) {
        lks_range range = request->ranges[i];
        if (range.offset > object->info.size || range.size > object->info.size - range.offset)
            return FAIL(request->error, LKS_ERROR_ARGUMENT, "a range lies past its end");
        if (range.size > 0)
            memcpy(range.into, object->data + range.offset, range.size);
    }
    return LKS_OK;
}

static void memory_read(void *self, void *object, lks_read_request *request)
{
    (void)self;
    request->done(request, copy_ranges(object, request));
}

static void memory_close(void *self, void *object)
{
    (void)self;
    shared_release(&((memory_object *)object)->head);
}

static void destroy_object(shared *head)
{
    memory_object *object = CONTAINER_OF(head, memory_object, head);
    if (object->release)
        object->release(object->argument);
    free(object);
}

/* Drops the store's reference. Hold no lock, as this may call the caller's `release`. */
static void retire(memory_object *object)
{
    if (object) {
        object->is_gone = true;
        shared_release(&object->head);
    }
}

static lks_status open_gap(memory_store *store, size_t place, lks_error *error)
{
    if (store->count == store->capacity) {
        size_t capacity = MAX(2 * store->capacity, 8);
        memory_object **objects = realloc(store->objects, capacity * sizeof(memory_object *));
        TRY_ALLOC(objects, error);
        store->objects = objects;
        store->capacity = capacity;
    }
    memmove(store->objects + place + 1, store->objects + place,
            (store->count++ - place) * sizeof(memory_object *));
    return LKS_OK;
}

static lks_status put(memory_store *store, const char *path, lks_bytes bytes,
                      void (*release)(void *), void *argument, bool replace, lks_error *error)
{
    memory_object *object = calloc(1, sizeof *object + strlen(path) + 1);
    if (!object) {
        if (release)
            release(argument);
        return FAIL_MEMORY(error);
    }
    shared_init(&object->head, destroy_object);
    memcpy(object->path, path, strlen(path) + 1);
    object->data = bytes.data;
    object->release = release;
    object->argument = argument;
    object->info = (lks_object_info){.size = bytes.size, .modified_micros = os_wall_micros()};

    size_t place;
    mutex_lock(&store->lock);
    (void)snprintf(object->info.version, LKS_TOKEN_SIZE, "%" PRIx64 "-%" PRIx64,
                   (uint64_t)object->info.modified_micros, ++store->last_version);
    memory_object *old = find(store, path, &place);
    lks_status status = old ? LKS_OK : open_gap(store, place, error);
    if (old && !replace)
        status = FAIL(error, LKS_ERROR_EXISTS, "it exists already");
    if (status == LKS_OK)
        store->objects[place] = object;
    mutex_unlock(&store->lock);
    retire(status == LKS_OK ? old : object);
    return status;
}

static lks_status memory_create(void *self, const char *path, void **result, lks_error *error)
{
    (void)self;
    memory_upload *upload = calloc(1, sizeof *upload + strlen(path) + 1);
    TRY_ALLOC(upload, error);
    memcpy(upload->path, path, strlen(path) + 1);
    *result = upload;
    return LKS_OK;
}

static lks_status memory_append(void *self, void *target, const void *data, size_t size,
                                lks_error *error)
{
    (void)self;
    memory_upload *upload = target;
    text_add(&upload->bytes, data, size);
    return upload->bytes.failed ? FAIL_MEMORY(error) : LKS_OK;
}

static void memory_discard(void *self, void *target)
{
    (void)self;
    memory_upload *upload = target;
    text_free(&upload->bytes);
    free(upload);
}

static lks_status memory_publish(void *self, void *target, bool replace, lks_error *error)
{
    memory_upload *upload = target;
    size_t size = upload->bytes.size;
    char *data;
    lks_status status = text_finish(&upload->bytes, &data, error);
    if (status == LKS_OK)
        status =
            put(self, upload->path, (lks_bytes){(uint8_t *)data, size}, free, data, replace, error);
    free(upload);
    return status;
}

static lks_status memory_remove(void *self, const char *path, lks_error *error)
{
    memory_store *store = self;
    size_t place;
    mutex_lock(&store->lock);
    memory_object *object = find(store, path, &place);
    if (object)
        memmove(store->objects + place, store->objects + place + 1,
                (--store->count - place) * sizeof(memory_object *));
    mutex_unlock(&store->lock);
    if (!object)
        return fail_missing(error);
    retire(object);
    return LKS_OK;
}

static void memory_destroy(void *self)
{
    memory_store *store = self;
    for (size_t i = 0; i < store->count; i++)
        retire(store->objects[i]);
    mutex_destroy(&store->lock);
    free(store->objects);
    free(store);
}

lks_status lks_store_open_memory(lks_store **store, lks_error *error)
{
    TRY_GIVEN(store, error);
    static const lks_store_operations operations = {.stat = memory_stat,
                                                    .list = memory_list,
                                                    .open = memory_open,
                                                    .read = memory_read,
                                                    .close = memory_close,
                                                    .create = memory_create,
                                                    .append = memory_append,
                                                    .publish = memory_publish,
                                                    .discard = memory_discard,
                                                    .remove = memory_remove,
                                                    .destroy = memory_destroy};
    memory_store *self = calloc(1, sizeof *self);
    *store = NULL;
    TRY_ALLOC(self, error);
    mutex_init(&self->lock);
    return lks_store_open(store, &operations, self, error);
}

static lks_status check_is_memory(const lks_store *store, lks_error *error)
{
    if (!store || store->operations.destroy != memory_destroy)
        return FAIL(error, LKS_ERROR_ARGUMENT, "this is not a store from lks_store_open_memory");
    return LKS_OK;
}

lks_status lks_memory_store_put(lks_store *store, const char *path, const void *data, size_t size,
                                void (*release)(void *), void *argument, lks_error *error)
{
    lks_status status = check_is_memory(store, error);
    if (status == LKS_OK && (!path || (!data && size > 0)))
        status = FAIL(error, LKS_ERROR_ARGUMENT, "an object needs a path and its bytes");
    if (status == LKS_OK)
        return put(store->self, path, (lks_bytes){data, size}, release, argument, true, error);
    if (release)
        release(argument);
    return status;
}

lks_status lks_memory_store_get(lks_store *store, const char *path, const void **data, size_t *size,
                                lks_error *error)
{
    TRY_GIVEN(path, error);
    TRY_GIVEN(data, error);
    TRY_GIVEN(size, error);
    TRY(check_is_memory(store, error));
    memory_object *object = acquire(store->self, path);
    if (!object)
        return store_blame(store, path, fail_missing(error), error);
    *data = object->data;
    *size = object->info.size;
    shared_release(&object->head);
    return LKS_OK;
}
