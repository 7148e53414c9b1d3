#include "parquet/metadata.h"

#include "parquet/thrift_shape.h"
#include "parquet/type_hints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum { MAGIC_SIZE = 4, TRAILER_SIZE = 8, SNIFF_SIZE = 256 };
enum { MANY_ROW_GROUPS = 12, MOST_SHAPES = 16384 };
#define LOCAL_WHOLE_FILE (8 * KIB - 2 * BUFFER_SLACK)
#define REMOTE_TAIL (64 * KIB)
#define MAX_ROWS ((uint64_t)1 << 60)

typedef struct footer_parser {
    parquet_footer *footer;
    memory_pool *memory;
    thrift in;
    schema_parts parts;
    size_t chunk_count;
    buffer shapes; /* one for each column, when there are many row groups */
    size_t shape_count;
    lks_error *error;
} footer_parser;

static bool looks_like_text(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\r' && bytes[i] != '\t')
            return false;
    }
    return true;
}

/* Says what a file that does not end as Parquet seems to be. */
static lks_status fail_not_parquet(const store_object *object, monitor *watch, lks_error *error)
{
    uint8_t head[SNIFF_SIZE + 1] = {0};
    size_t size = MIN(object->info.size, (uint64_t)SNIFF_SIZE);
    const char *text = (const char *)head;
    TRY(store_object_read(object, &(lks_range){0, size, head}, 1, watch, error));
    if (size == 0)
        return FAIL_CORRUPT(error, "it is empty, so not a Parquet file");
    if (memcmp(head, "PAR1", MAGIC_SIZE) == 0)
        return FAIL_CORRUPT(
            error,
            "it starts as Parquet but has no footer: it is cut short, or still being written");
    if (strstr(text, "git-lfs"))
        return FAIL_CORRUPT(error, "not a Parquet file, but a Git LFS pointer; run `git lfs pull`");
    if (head[0] == 0x1f && head[1] == 0x8b)
        return FAIL_CORRUPT(error, "not a Parquet file, but a gzip archive; unpack it first");
    bool is_utf16 = head[0] == 0xff && head[1] == 0xfe;
    if (is_utf16 || (looks_like_text(head, size) && !strchr("{[<", text[0])))
        return FAIL_CORRUPT(error,
                            "not a Parquet file; it looks like CSV or other text. To convert CSV: "
                            "duckdb -c \"COPY (FROM 'data.csv') TO 'data.parquet'\"");
    return FAIL_CORRUPT(error, "not a Parquet file");
}

static lks_status check_trailer(const store_object *object, const uint8_t *trailer, monitor *watch,
                                lks_error *error)
{
    uint32_t size = load_u32(trailer);
    if (memcmp(trailer + 4, "PARE", MAGIC_SIZE) == 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "it is encrypted, which is not supported");
    if (memcmp(trailer + 4, "PAR1", MAGIC_SIZE) != 0)
        return fail_not_parquet(object, watch, error);
    if (size > object->info.size - TRAILER_SIZE - MAGIC_SIZE)
        return FAIL_CORRUPT(error,
                            "it claims a footer of %" PRIu32 " bytes, but has only %" PRIu64
                            "; it is damaged or cut short",
                            size, object->info.size);
    if (size > MAX_FOOTER_SIZE)
        return FAIL(error, LKS_ERROR_LIMIT, "its footer has %" PRIu32 " bytes; the limit is 1 GiB",
                    size);
    return LKS_OK;
}

/* A remote file's tail usually holds the whole footer. A small file is cheapest read whole. */
static size_t first_read_size(const store_object *object)
{
    uint64_t size = object->info.size;
    const store_costs *costs = &object->store->costs;
    if (!costs->has_latency)
        return size <= LOCAL_WHOLE_FILE ? size : TRAILER_SIZE;
    return size <= costs->request_size ? size
                                       : MIN(MAX(REMOTE_TAIL, size / 256), costs->request_size);
}

static lks_status fetch_footer(parquet_footer *footer, const store_object *object,
                               memory_pool *memory, monitor *watch, lks_error *error)
{
    uint64_t file_size = object->info.size;
    if (file_size < TRAILER_SIZE + MAGIC_SIZE)
        return fail_not_parquet(object, watch, error);
    size_t held = first_read_size(object);
    buffer *storage = &footer->storage;
    TRY(buffer_reserve(storage, memory, held, 0, error));
    TRY(store_object_read(object, &(lks_range){file_size - held, held, storage->data}, 1, watch,
                          error));
    TRY(check_trailer(object, storage->data + held - TRAILER_SIZE, watch, error));

    size_t size = load_u32(storage->data + held - TRAILER_SIZE);
    size_t missing = size + TRAILER_SIZE - MIN(size + TRAILER_SIZE, held);
    footer->data_end = file_size - TRAILER_SIZE - size;
    if (missing > 0) {
        TRY(buffer_reserve(storage, memory, missing + held, held, error));
        memmove(storage->data + missing, storage->data, held);
        TRY(store_object_read(object, &(lks_range){footer->data_end, missing, storage->data}, 1,
                              watch, error));
    }
    footer->tail = (lks_bytes){storage->data, missing + held - TRAILER_SIZE - size};
    footer->bytes = (lks_bytes){storage->data + footer->tail.size, size};
    return LKS_OK;
}

static lks_bytes skipped_list(thrift *in, thrift_type type)
{
    const uint8_t *start = in->at;
    if (type != THRIFT_LIST)
        thrift_fail(in);
    thrift_skip(in, type);
    return (lks_bytes){start, (size_t)(in->at - start)};
}

/* They only save time, so it is no failure to go without. */
static void make_shapes(footer_parser *parser, size_t count)
{
    if (buffer_reserve(&parser->shapes, parser->memory, count * sizeof(thrift_shape), 0, NULL) !=
        LKS_OK)
        count = 0;
    for (size_t i = 0; i < count; i++)
        memset((thrift_shape *)parser->shapes.data + i, 0, offsetof(thrift_shape, mask));
    parser->shape_count = count;
}

static lks_status note_chunks(footer_parser *parser, thrift_type type, size_t groups_left)
{
    thrift *in = &parser->in;
    buffer *offsets = &parser->footer->chunk_offsets;
    size_t count = thrift_struct_list(in, type);
    size_t expected = MIN(count * groups_left, (size_t)(in->end - in->at));
    TRY(buffer_reserve(offsets, parser->memory, (parser->chunk_count + expected) * sizeof(uint32_t),
                       parser->chunk_count * sizeof(uint32_t), parser->error));
    if (parser->chunk_count == 0 && groups_left >= MANY_ROW_GROUPS && count <= MOST_SHAPES)
        make_shapes(parser, count);
    for (size_t i = 0; i < count; i++) {
        ((uint32_t *)offsets->data)[parser->chunk_count++] =
            (uint32_t)(in->at - parser->footer->bytes.data);
        if (i < parser->shape_count)
            thrift_skip_shaped(in, (thrift_shape *)parser->shapes.data + i);
        else
            thrift_skip(in, THRIFT_STRUCT);
    }
    return LKS_OK;
}

static lks_status read_row_groups(footer_parser *parser, thrift_type type)
{
    enum { SMALLEST_ROW_GROUP = 5 };
    parquet_footer *footer = parser->footer;
    thrift *in = &parser->in;
    size_t count = thrift_struct_list(in, type);
    if (count > (size_t)(in->end - in->at) / SMALLEST_ROW_GROUP || footer->row_groups) {
        thrift_fail(in);
        return LKS_OK;
    }
    row_group *groups = ARENA_NEW(&footer->memory, row_group, count);
    TRY_ALLOC(groups, parser->error);
    for (size_t i = 0; i < count; i++) {
        groups[i] = (row_group){footer->row_count, UINT64_MAX, parser->chunk_count};
        for (thrift_field member = {0}; thrift_next_field(in, &member);) {
            if (member.id == 1)
                TRY(note_chunks(parser, member.type, count - i));
            else if (member.id == 3)
                groups[i].row_count = thrift_count(in, member.type, MAX_ROWS - footer->row_count);
            else
                thrift_skip(in, member.type);
        }
        if (groups[i].row_count == UINT64_MAX) {
            thrift_fail(in);
            break;
        }
        footer->row_count += groups[i].row_count;
    }
    footer->row_groups = groups;
    footer->row_group_count = count;
    return LKS_OK;
}

static lks_status read_entries(footer_parser *parser, thrift_type type)
{
    thrift *in = &parser->in;
    metadata_entry *entries = NULL;
    size_t kept = 0;
    for (size_t left = thrift_struct_list(in, type); left > 0 && !in->failed; left--) {
        metadata_entry entry = {{in->at, 0}, {in->at, 0}};
        for (thrift_field member = {0}; thrift_next_field(in, &member);) {
            if ((member.id == 1 || member.id == 2) && member.type == THRIFT_BINARY)
                *(member.id == 1 ? &entry.key : &entry.value) = thrift_binary(in, member.type);
            else
                thrift_skip(in, member.type);
        }
        if (entry.key.size + entry.value.size > 0)
            TRY_PUSH(&parser->footer->memory, entries, kept, entry, parser->error);
    }
    parser->footer->entries = entries;
    parser->footer->entry_count = kept;
    return LKS_OK;
}

static lks_status read_member(footer_parser *parser, thrift_field member)
{
    parquet_footer *footer = parser->footer;
    thrift *in = &parser->in;
    if (member.id == 4)
        return read_row_groups(parser, member.type);
    if (member.id == 5 && thrift_is_struct_list(in, member.type))
        return read_entries(parser, member.type);
    if (member.id == 2) {
        parser->parts.elements = skipped_list(in, member.type);
    } else if (member.id == 7 && thrift_is_struct_list(in, member.type)) {
        parser->parts.column_orders = skipped_list(in, member.type);
    } else if (member.id == 6 && member.type == THRIFT_BINARY) {
        lks_bytes writer = thrift_binary(in, member.type);
        TRY_ALLOC(footer->created_by = arena_copy(&footer->memory, writer.data, writer.size),
                  parser->error);
    } else {
        thrift_skip(in, member.type);
    }
    return LKS_OK;
}

static lks_status find_schema(footer_parser *parser, cache *items, uint64_t owner)
{
    const schema_parts *parts = &parser->parts;
    XXH128_hash_t hashes[] = {XXH3_128bits(parts->elements.data, parts->elements.size),
                              XXH3_128bits(parts->column_orders.data, parts->column_orders.size),
                              XXH3_128bits(parts->arrow_schema.data, parts->arrow_schema.size),
                              XXH3_128bits(parts->pandas.data, parts->pandas.size),
                              XXH3_128bits(&parts->times, sizeof parts->times)};
    cache_key key = {owner, CACHE_SCHEMA, hashes, sizeof hashes};
    parquet_schema **schema = &parser->footer->schema;
    shared *known = owner ? cache_get(items, key) : NULL;
    if (known) {
        *schema = CONTAINER_OF(known, parquet_schema, head);
        return LKS_OK;
    }
    TRY(parquet_schema_parse(parts, parser->memory, schema, parser->error));
    if (owner)
        cache_put(items, key, &(*schema)->head, (*schema)->memory.size);
    return LKS_OK;
}

static lks_status parse_footer(parquet_footer *footer, lks_context *context, footer_options options,
                               lks_error *error)
{
    footer_parser parser = {.footer = footer,
                            .memory = context->memory,
                            .in = thrift_over(footer->bytes),
                            .parts.times.int96_nanoseconds = options.int96_nanoseconds,
                            .error = error};
    lks_status status = LKS_OK;
    for (thrift_field member = {0}; status == LKS_OK && thrift_next_field(&parser.in, &member);)
        status = read_member(&parser, member);
    buffer_free(&parser.shapes);
    TRY(status);
    if (parser.in.failed || !parser.parts.elements.data || !footer->row_groups)
        return FAIL_CORRUPT(error, "its footer is damaged");
    type_hints_find(footer->entries, footer->entry_count, &parser.parts);
    TRY(find_schema(&parser, context->cache, options.cache_owner));
    for (size_t i = 0; i < footer->row_group_count; i++) {
        const row_group *group = &footer->row_groups[i];
        size_t end = i + 1 < footer->row_group_count ? group[1].first_chunk : parser.chunk_count;
        size_t count = end - group->first_chunk;
        if (count != footer->schema->leaf_count)
            return FAIL_CORRUPT(error, "row group %zu has %zu columns, but the schema has %zu", i,
                                count, footer->schema->leaf_count);
    }
    return LKS_OK;
}

static void destroy_footer(shared *head)
{
    parquet_footer *footer = CONTAINER_OF(head, parquet_footer, head);
    if (footer->schema)
        shared_release(&footer->schema->head);
    buffer_free(&footer->storage);
    buffer_free(&footer->chunk_offsets);
    arena_free(&footer->memory);
    free(footer);
}

lks_status parquet_footer_read(const store_object *object, lks_context *context,
                               footer_options options, monitor *watch, parquet_footer **result,
                               lks_error *error)
{
    parquet_footer *footer = calloc(1, sizeof *footer);
    TRY_ALLOC(footer, error);
    shared_init(&footer->head, destroy_footer);
    footer->info = object->info;
    footer->created_by = "";
    lks_status status = fetch_footer(footer, object, context->memory, watch, error);
    if (status == LKS_OK)
        status = parse_footer(footer, context, options, error);
    if (status == LKS_OK)
        *result = footer;
    else
        destroy_footer(&footer->head);
    return status;
}

size_t parquet_footer_size(const parquet_footer *footer)
{
    return sizeof *footer + footer->storage.capacity + footer->chunk_offsets.capacity +
           footer->memory.size;
}
