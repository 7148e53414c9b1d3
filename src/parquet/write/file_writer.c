#include "parquet/write/file_writer.h"

#include "base/bytes.h"
#include "parquet/arrow_metadata.h"

#define SMALL_WRITE (64 * KIB)
#define MOST_PENDING MIB

static const lks_bytes magic = {(const uint8_t *)"PAR1", 4};

/* Where a chunk's shares of the three sinks end. */
typedef struct chunk_record {
    size_t metadata_end, column_index_end, offset_index_end;
} chunk_record;

typedef struct group_record {
    uint64_t row_count, offset, raw_size, stored_size;
    size_t sorted_keys;
} group_record;

void file_writer_init(file_writer *file, const write_plan *plan, byte_consumer consume,
                      void *argument)
{
    sink empty = {.memory = plan->context->memory};
    *file = (file_writer){.plan = plan, .consume = consume, .argument = argument};
    file->pending = file->chunk_metadata = file->column_indexes = file->offset_indexes = empty;
    file->chunk_records = file->group_records = empty;
}

void file_writer_free(file_writer *file)
{
    sink_free(&file->pending);
    sink_free(&file->chunk_metadata);
    sink_free(&file->column_indexes);
    sink_free(&file->offset_indexes);
    sink_free(&file->chunk_records);
    sink_free(&file->group_records);
}

static lks_status flush_pending(file_writer *file, lks_error *error)
{
    TRY(sink_check(&file->pending, error));
    lks_bytes bytes = sink_view(&file->pending);
    file->pending.size = 0;
    return bytes.size > 0 ? file->consume(file->argument, bytes, error) : LKS_OK;
}

static lks_status emit(file_writer *file, lks_bytes bytes, lks_error *error)
{
    file->size += bytes.size;
    if (bytes.size < SMALL_WRITE) {
        sink_add(&file->pending, bytes.data, bytes.size);
        return file->pending.size < MOST_PENDING ? LKS_OK : flush_pending(file, error);
    }
    TRY(flush_pending(file, error));
    return file->consume(file->argument, bytes, error);
}

static void put_path(thrift_writer *writer, int id, const leaf_plan *leaf)
{
    size_t count = leaf->depth;
    for (size_t i = 0; i < leaf->depth; i++)
        count += leaf->path[i]->type == TYPE_LIST;
    put_list(writer, id, THRIFT_BINARY, count);
    for (size_t i = 0; i < leaf->depth; i++) {
        put_string(writer, LIST_ITEM, field_stored_name(leaf->path[i]));
        if (leaf->path[i]->type == TYPE_LIST)
            put_string(writer, LIST_ITEM, "list");
    }
}

static void put_page_count(thrift_writer *writer, page_type type, encoding kind, size_t count)
{
    put_struct(writer, LIST_ITEM);
    put_i32(writer, 1, type);
    put_i32(writer, 2, kind);
    put_i32(writer, 3, (int64_t)count);
    put_end(writer);
}

typedef struct chunk_place {
    uint64_t offset, raw_size, stored_size, bloom_offset;
} chunk_place;

static size_t bloom_size(const encoded_chunk *chunk)
{
    return chunk->bloom_header.size + chunk->bloom_bitset.size;
}

static void encode_chunk_metadata(file_writer *file, const leaf_plan *leaf,
                                  const encoded_chunk *chunk, const chunk_place *place)
{
    bool is_coded = chunk->encoding == ENCODING_RLE_DICTIONARY;
    thrift_writer writer = {.out = &file->chunk_metadata};
    put_i32(&writer, 1, leaf->physical);
    put_list(&writer, 2, THRIFT_I32, 2 + is_coded);
    if (is_coded)
        put_i32(&writer, LIST_ITEM, ENCODING_PLAIN);
    put_i32(&writer, LIST_ITEM, ENCODING_RLE);
    put_i32(&writer, LIST_ITEM, chunk->encoding);
    put_path(&writer, 3, leaf);
    put_i32(&writer, 4, file->plan->codec);
    put_i64(&writer, 5, chunk->level_count);
    put_i64(&writer, 6, place->raw_size);
    put_i64(&writer, 7, place->stored_size);
    put_i64(&writer, 9, place->offset + chunk->dictionary_page.stored_size);
    if (is_coded)
        put_i64(&writer, 11, place->offset);
    put_encoded(&writer, 12, THRIFT_STRUCT, sink_view(&chunk->statistics));
    put_list(&writer, 13, THRIFT_STRUCT, 1 + is_coded);
    if (is_coded)
        put_page_count(&writer, PAGE_DICTIONARY, ENCODING_PLAIN, 1);
    put_page_count(&writer, PAGE_DATA, chunk->encoding, chunk->page_count);
    if (bloom_size(chunk) > 0) {
        put_i64(&writer, 14, place->bloom_offset);
        put_i32(&writer, 15, (int64_t)bloom_size(chunk));
    }
    if (leaf->physical == PHYSICAL_BYTE_ARRAY) {
        put_struct(&writer, 16);
        put_i64(&writer, 1, chunk->text_size);
        put_end(&writer);
    }
    put_end(&writer);
}

/* Also sums the chunk's sizes. */
static void encode_offset_index(file_writer *file, const encoded_chunk *chunk, chunk_place *place)
{
    place->raw_size = chunk->dictionary_page.raw_size;
    place->stored_size = chunk->dictionary_page.stored_size;
    thrift_writer writer = {.out = &file->offset_indexes};
    put_list(&writer, 1, THRIFT_STRUCT, chunk->page_count);
    for (const page_plan *page = chunk->pages; page < chunk->pages + chunk->page_count; page++) {
        put_struct(&writer, LIST_ITEM);
        put_i64(&writer, 1, place->offset + place->stored_size);
        put_i32(&writer, 2, (int64_t)page->stored_size);
        put_i64(&writer, 3, page->first_row);
        put_end(&writer);
        place->raw_size += page->raw_size;
        place->stored_size += page->stored_size;
    }
    put_end(&writer);
}

/* Notes a row group whose pages lie from `start` to the file's present end. */
static lks_status record_group(file_writer *file, const output_group *group, uint64_t start,
                               lks_error *error)
{
    group_record totals = {group->row_count, start, 0, 0, group->sorted_keys};
    chunk_place place = {.offset = start, .bloom_offset = file->size};
    for (size_t i = 0; i < file->plan->leaf_count; i++) {
        const encoded_chunk *chunk = &group->chunks[i];
        encode_offset_index(file, chunk, &place);
        encode_chunk_metadata(file, &file->plan->leaves[i], chunk, &place);
        sink_add(&file->column_indexes, chunk->column_index.bytes.data, chunk->column_index.size);
        chunk_record ends = {file->chunk_metadata.size, file->column_indexes.size,
                             file->offset_indexes.size};
        sink_add(&file->chunk_records, &ends, sizeof ends);
        totals.raw_size += place.raw_size;
        totals.stored_size += place.stored_size;
        place.offset += place.stored_size;
        place.bloom_offset += bloom_size(chunk);
    }
    sink_add(&file->group_records, &totals, sizeof totals);
    file->row_count += group->row_count;
    TRY(sink_check(&file->chunk_metadata, error));
    TRY(sink_check(&file->column_indexes, error));
    TRY(sink_check(&file->offset_indexes, error));
    TRY(sink_check(&file->chunk_records, error));
    return sink_check(&file->group_records, error);
}

bool file_writer_can_advance(const file_writer *file, const output_group *group)
{
    const encoded_chunk *chunk = &group->chunks[file->next_leaf];
    return file->next_leaf < file->plan->leaf_count && chunk->has_parts &&
           chunk->parts[file->next_part].is_encoded;
}

lks_status file_writer_advance(file_writer *file, output_group *group, lks_error *error)
{
    if (file->size == 0)
        TRY(emit(file, magic, error));
    while (file_writer_can_advance(file, group)) {
        encoded_chunk *chunk = &group->chunks[file->next_leaf];
        sink *part = &chunk->parts[file->next_part].bytes;
        TRY(emit(file, sink_view(part), error));
        file->group_size += part->size;
        sink_free(part);
        file->next_part = (file->next_part + 1) % chunk->part_count;
        file->next_leaf += file->next_part == 0;
    }
    return LKS_OK;
}

lks_status file_writer_add(file_writer *file, output_group *group, lks_error *error)
{
    TRY(file_writer_advance(file, group, error));
    uint64_t start = file->size - file->group_size;
    file->group_size = file->next_leaf = 0;
    TRY(record_group(file, group, start, error));
    const encoded_chunk *end = group->chunks + file->plan->leaf_count;
    for (const encoded_chunk *chunk = group->chunks; chunk < end; chunk++) {
        TRY(emit(file, sink_view(&chunk->bloom_header), error));
        TRY(emit(file, sink_view(&chunk->bloom_bitset), error));
    }
    /* Many files may be open, so each holds little between its row groups. */
    if (file->pending.size >= SMALL_WRITE) {
        TRY(flush_pending(file, error));
        sink_free(&file->pending);
    }
    return LKS_OK;
}

static void put_chunk(thrift_writer *writer, const file_writer *file, size_t index,
                      uint64_t page_index_start)
{
    const chunk_record *ends = (const chunk_record *)file->chunk_records.bytes.data + index;
    chunk_record starts = index > 0 ? ends[-1] : (chunk_record){0};
    put_struct(writer, LIST_ITEM);
    put_i64(writer, 2, 0);
    put_encoded(writer, 3, THRIFT_STRUCT,
                (lks_bytes){file->chunk_metadata.bytes.data + starts.metadata_end,
                            ends->metadata_end - starts.metadata_end});
    put_i64(writer, 4, page_index_start + file->column_indexes.size + starts.offset_index_end);
    put_i32(writer, 5, (int64_t)(ends->offset_index_end - starts.offset_index_end));
    if (ends->column_index_end > starts.column_index_end) {
        put_i64(writer, 6, page_index_start + starts.column_index_end);
        put_i32(writer, 7, (int64_t)(ends->column_index_end - starts.column_index_end));
    }
    put_end(writer);
}

static void put_sorting(thrift_writer *writer, int id, const sorting_key *keys, size_t count)
{
    put_list(writer, id, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        put_struct(writer, LIST_ITEM);
        put_i32(writer, 1, (int64_t)keys[i].leaf);
        put_bool(writer, 2, keys[i].descending);
        put_bool(writer, 3, keys[i].nulls_first);
        put_end(writer);
    }
}

static void put_row_groups(thrift_writer *writer, int id, const file_writer *file,
                           uint64_t page_index_start)
{
    const write_plan *plan = file->plan;
    const group_record *groups = (const group_record *)file->group_records.bytes.data;
    size_t count = file->group_records.size / sizeof *groups;
    put_list(writer, id, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        put_struct(writer, LIST_ITEM);
        put_list(writer, 1, THRIFT_STRUCT, plan->leaf_count);
        for (size_t leaf = 0; leaf < plan->leaf_count; leaf++)
            put_chunk(writer, file, i * plan->leaf_count + leaf, page_index_start);
        put_i64(writer, 2, groups[i].raw_size);
        put_i64(writer, 3, groups[i].row_count);
        if (groups[i].sorted_keys > 0)
            put_sorting(writer, 4, plan->sorted_by, groups[i].sorted_keys);
        put_i64(writer, 5, groups[i].offset);
        put_i64(writer, 6, groups[i].stored_size);
        put_end(writer);
    }
}

lks_status file_writer_finish(file_writer *file, lks_bytes metadata, lks_error *error)
{
    if (file->size == 0)
        TRY(emit(file, magic, error));
    uint64_t page_index_start = file->size;
    TRY(emit(file, sink_view(&file->column_indexes), error));
    TRY(emit(file, sink_view(&file->offset_indexes), error));

    size_t start = file->pending.size;
    thrift_writer writer = {.out = &file->pending};
    put_i32(&writer, 1, 1);
    put_schema(&writer, 2, file->plan);
    put_i64(&writer, 3, file->row_count);
    put_row_groups(&writer, 4, file, page_index_start);
    if (metadata.size > 0)
        put_encoded(&writer, 5, THRIFT_LIST, metadata);
    put_string(&writer, 6, "lakesift version " LKS_VERSION);
    put_list(&writer, 7, THRIFT_STRUCT, file->plan->leaf_count);
    for (size_t i = 0; i < file->plan->leaf_count; i++)
        put_choice(&writer, LIST_ITEM, 1);
    put_end(&writer);

    size_t size = file->pending.size - start;
    if (size > INT32_MAX)
        return FAIL(error, LKS_ERROR_LIMIT, "the footer would pass 2 GiB; use larger row groups");
    sink_add(&file->pending, &(uint32_t){(uint32_t)size}, 4);
    sink_add(&file->pending, magic.data, magic.size);
    file->size += file->pending.size - start;
    return flush_pending(file, error);
}

static void put_entry(thrift_writer *writer, metadata_entry entry)
{
    put_struct(writer, LIST_ITEM);
    put_binary(writer, 1, entry.key);
    put_binary(writer, 2, entry.value);
    put_end(writer);
}

lks_status file_metadata_encode(sink *out, const write_plan *plan, const arrow_layout *layout,
                                const metadata_entry *entries, size_t count, lks_error *error)
{
    /* pyarrow cannot read a dictionary array from the delta encodings. */
    bool allows_dictionaries = true;
    for (size_t i = 0; i < plan->leaf_count; i++)
        allows_dictionaries &=
            plan->leaves[i].width > 0 || plan->leaves[i].fallback == ENCODING_PLAIN;
    text_builder schema = {0};
    lks_status status = arrow_metadata_encode(&plan->stored, layout, allows_dictionaries, entries,
                                              count, &schema, error);
    bool has_schema = status == LKS_OK && schema.size > 0;
    thrift_writer writer = {.out = out};
    if (count > 0 || has_schema)
        put_list(&writer, LIST_ITEM, THRIFT_STRUCT, count + has_schema);
    for (size_t i = 0; i < count; i++)
        put_entry(&writer, entries[i]);
    if (has_schema)
        put_entry(&writer, (metadata_entry){bytes_of(ARROW_SCHEMA_KEY),
                                            {(const uint8_t *)schema.data, schema.size}});
    text_free(&schema);
    return status == LKS_OK ? sink_check(out, error) : status;
}
