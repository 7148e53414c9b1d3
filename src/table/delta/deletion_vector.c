#include "table/delta/deletion_vector.h"

#include "table/listed/path.h"
#include "table/listed/roaring.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <xxhash.h>

enum { STORED_INLINE = 'i', STORED_BY_UUID = 'u', STORED_BY_PATH = 'p' };
enum { UUID_LETTERS = 20, FILE_FORMAT = 1, NO_OFFSET = -1 };

typedef struct deletion_vector {
    deletions head;
    const lks_table *table;
    lks_str text; /* the bytes, the UUID or the path */
    int64_t offset;
    uint32_t size;
    char storage;
} deletion_vector;

/* Four bytes for each five letters. */
static bool z85_decode(lks_str text, uint8_t *bytes)
{
    static const char LETTERS[] = "0123456789abcdefghijklmnopqrstuvwxyz"
                                  "ABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    if (text.size % 5 != 0)
        return false;
    for (size_t group = 0; group < text.size / 5; group++) {
        uint64_t number = 0;
        for (size_t i = 0; i < 5; i++) {
            const char *letter = memchr(LETTERS, text.data[5 * group + i], sizeof LETTERS - 1);
            if (!letter)
                return false;
            number = number * 85 + (uint64_t)(letter - LETTERS);
        }
        if (number > UINT32_MAX)
            return false;
        store_u32(bytes + 4 * group, __builtin_bswap32((uint32_t)number));
    }
    return true;
}

static lks_status load_inline(const deletion_vector *source, arena *memory, row_ranges *rows,
                              lks_error *error)
{
    size_t padded_size = source->text.size / 5 * 4;
    uint8_t *bytes = arena_array(memory, padded_size, 1);
    TRY_ALLOC(bytes, error);
    if (source->size > padded_size || !z85_decode(source->text, bytes))
        return FAIL(error, LKS_ERROR_CORRUPT, "its deletion vector in the log is damaged");
    return roaring_decode((lks_bytes){bytes, source->size}, source->head.count, memory, rows,
                          error);
}

/* `<prefix><uuid in Z85>` stands for `<prefix>/deletion_vector_<uuid>.bin`. */
static lks_status name_from_uuid(lks_str text, arena *memory, lks_str *name, lks_error *error)
{
    uint8_t uuid[16];
    size_t prefix_size = text.size - UUID_LETTERS;
    if (text.size < UUID_LETTERS || text.size > MAX_LISTED_PATH ||
        !z85_decode((lks_str){text.data + prefix_size, UUID_LETTERS}, uuid))
        return FAIL(error, LKS_ERROR_CORRUPT, "\"%.*s\" does not name a deletion vector",
                    STR_SHOWN(text));
    uint64_t high = __builtin_bswap64(load_u64(uuid)), low = __builtin_bswap64(load_u64(uuid + 8));
    name->data = arena_format(
        memory, "%.*s%sdeletion_vector_%08x-%04x-%04x-%04x-%012" PRIx64 ".bin", (int)prefix_size,
        text.data, prefix_size ? "/" : "", (unsigned)(high >> 32), (uint16_t)(high >> 16),
        (uint16_t)high, (uint16_t)(low >> 48), low & 0xffffffffffff);
    TRY_ALLOC(name->data, error);
    name->size = strlen(name->data);
    return LKS_OK;
}

static lks_status find_file(const deletion_vector *source, arena *memory, const char **path,
                            lks_error *error)
{
    lks_str name = source->text;
    if (source->storage == STORED_BY_UUID)
        TRY(name_from_uuid(source->text, memory, &name, error));
    uri_spelling spelling = source->storage == STORED_BY_PATH ? URI_ENCODED : URI_AS_TYPED;
    lks_status status = path_resolve(source->table->source.store, source->table->path, name,
                                     spelling, memory, path, error);
    return error_prefix(error, status, "its deletion vector");
}

static uint64_t record_offset(const deletion_vector *source)
{
    return (uint64_t)MAX(source->offset, 1);
}

/* A file is a format byte and then records: a size, that many bytes, and their checksum. */
static lks_status read_record(const deletion_vector *source, const store_object *file,
                              buffer *record, monitor *watch, lks_error *error)
{
    uint64_t offset = record_offset(source);
    size_t size = (size_t)source->size + 8;
    if (offset > file->info.size || size > file->info.size - offset)
        return FAIL(error, LKS_ERROR_CORRUPT, "the file of deletion vectors is cut short");
    TRY(buffer_reserve(record, source->table->source.context->memory, size, 0, error));
    uint8_t format = 0;
    lks_range ranges[] = {{0, 1, &format}, {offset, size, record->data}};
    TRY(store_object_read(file, ranges, COUNT_OF(ranges), watch, error));
    if (format != FILE_FORMAT)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "deletion vector format %d is unknown", format);
    if (__builtin_bswap32(load_u32(record->data)) != source->size)
        return FAIL(error, LKS_ERROR_CORRUPT, "the deletion vector's size differs from the log's");
    uint32_t checksum = __builtin_bswap32(load_u32(record->data + 4 + source->size));
    if (libdeflate_crc32(0, record->data + 4, source->size) != checksum)
        return FAIL(error, LKS_ERROR_CORRUPT, "the deletion vector fails its checksum");
    return LKS_OK;
}

typedef struct known_file {
    shared head;
    lks_object_info info;
} known_file;

static void free_known_file(shared *head)
{
    free(CONTAINER_OF(head, known_file, head));
}

/* One file holds the vectors of many data files, and the log does not give its size. So what a
 * remote store says of it is kept, which saves a request for each of the others. */
static lks_status open_file(const file_source *source, const char *path, monitor *watch,
                            store_object *file, lks_error *error)
{
    bool is_kept = source->store->traits.pins_known_version && source->cache_owner;
    cache_key key = {source->cache_owner, CACHE_DELETIONS, path, strlen(path)};
    shared *held = is_kept ? cache_get(source->context->cache, key) : NULL;
    known_file *known = held ? CONTAINER_OF(held, known_file, head) : NULL;
    lks_status status =
        store_object_open(file, source->store, path, known ? &known->info : NULL, watch, error);
    if (status == LKS_OK && is_kept && !known && (known = malloc(sizeof *known))) {
        shared_init(held = &known->head, free_known_file);
        known->info = file->info;
        cache_put(source->context->cache, key, held, sizeof *known);
    }
    shared_release(held);
    return status;
}

static lks_status load_stored(const deletion_vector *source, arena *memory, monitor *watch,
                              row_ranges *rows, lks_error *error)
{
    lks_store *store = source->table->source.store;
    const char *path = NULL;
    store_object file;
    TRY(find_file(source, memory, &path, error));
    TRY(open_file(&source->table->source, path, watch, &file, error));
    buffer record = {0};
    lks_status status = read_record(source, &file, &record, watch, error);
    store_object_close(&file);
    if (status == LKS_OK)
        status = roaring_decode((lks_bytes){record.data + 4, source->size}, source->head.count,
                                memory, rows, error);
    buffer_free(&record);
    return store_blame(store, path, status, error);
}

static lks_status load(const deletions *self, arena *memory, monitor *watch, row_ranges *rows,
                       lks_error *error)
{
    const deletion_vector *source = CONTAINER_OF(self, const deletion_vector, head);
    if (source->storage == STORED_INLINE)
        return load_inline(source, memory, rows, error);
    return load_stored(source, memory, watch, rows, error);
}

lks_status deletion_vector_parse(const json *descriptor, const lks_table *table, arena *memory,
                                 const deletions **result, lks_error *error)
{
    lks_str storage = json_get_string(descriptor, "storageType");
    lks_str text = json_get_string(descriptor, "pathOrInlineDv");
    const json *given_offset = json_get(descriptor, "offset");
    int64_t offset = NO_OFFSET, size = -1, count = -1;
    json_to_integer(json_get(descriptor, "sizeInBytes"), &size);
    json_to_integer(json_get(descriptor, "cardinality"), &count);
    json_to_integer(given_offset, &offset);
    if (!storage.data || !text.data || size < 0 || size > INT32_MAX || count < 0 ||
        (given_offset && offset < 0))
        return FAIL(error, LKS_ERROR_CORRUPT, "a deletion vector's descriptor is damaged");
    if (!str_is(storage, "i") && !str_is(storage, "u") && !str_is(storage, "p"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "deletion vector storage \"%.*s\" is unknown",
                    STR_SHOWN(storage));
    XXH128_hash_t hash = XXH3_128bits_withSeed(text.data, text.size, (uint64_t)offset);
    deletion_vector parsed = {{(uint64_t)count, load, {hash.low64, hash.high64}},
                              table,
                              text,
                              offset,
                              (uint32_t)size,
                              storage.data[0]};
    return deletion_vector_copy(&parsed.head, memory, result, error);
}

lks_status deletion_vector_copy(const deletions *from, arena *memory, const deletions **result,
                                lks_error *error)
{
    *result = NULL;
    if (!from)
        return LKS_OK;
    deletion_vector *copy = ARENA_NEW(memory, deletion_vector, 1);
    TRY_ALLOC(copy, error);
    *copy = *CONTAINER_OF(from, const deletion_vector, head);
    copy->text.data = arena_copy(memory, copy->text.data, copy->text.size);
    TRY_ALLOC(copy->text.data, error);
    *result = &copy->head;
    return LKS_OK;
}

lks_status deletion_vector_file(const deletions *deleted, path_speller *speller, arena *memory,
                                const char **path, lks_error *error)
{
    const deletion_vector *source = CONTAINER_OF(deleted, const deletion_vector, head);
    *path = NULL;
    if (source->storage == STORED_INLINE)
        return LKS_OK;
    lks_status status = find_file(source, memory, path, NULL);
    if (status == LKS_OK)
        return path_respell(speller, source->table, memory, path, error);
    *path = NULL;
    return status == LKS_ERROR_MEMORY ? FAIL_MEMORY(error) : LKS_OK;
}

lks_status deletion_vector_same(const deletions *a, const deletions *b, path_speller *speller,
                                bool *is_same, lks_error *error)
{
    *is_same = a == b;
    if (!a || !b)
        return LKS_OK;
    const deletion_vector *left = CONTAINER_OF(a, const deletion_vector, head);
    const deletion_vector *right = CONTAINER_OF(b, const deletion_vector, head);
    if (record_offset(left) != record_offset(right))
        return LKS_OK;
    *is_same = left->storage == right->storage && str_equal(left->text, right->text);
    if (*is_same || (left->storage != STORED_BY_PATH && right->storage != STORED_BY_PATH) ||
        left->storage == STORED_INLINE || right->storage == STORED_INLINE)
        return LKS_OK;
    arena memory = {0};
    const char *first = NULL, *second = NULL;
    lks_status status = deletion_vector_file(a, speller, &memory, &first, error);
    if (status == LKS_OK)
        status = deletion_vector_file(b, speller, &memory, &second, error);
    *is_same = first && second && strcmp(first, second) == 0;
    arena_free(&memory);
    return status;
}
